#include "io/meshes/words.h"

#include "support/text.h"

#include <fmt/format.h>

#include <climits>
#include <cmath>

namespace pinncheck::io {

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(white_space)));
  const std::string_view word = text.substr(0, text.find_first_of(white_space));
  text.remove_prefix(word.size());
  return word;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty())
    lines.push_back(take_line(text));
  return lines;
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  text = trimmed(text);
  while (!text.empty())
    words.push_back(take_word(text));
  return words;
}

std::optional<double> fortran_number(std::string_view word) {
  const std::size_t exponent = word.find_first_of("dD");
  if (exponent == std::string_view::npos)
    return parse_number(word);
  std::string copy(word);
  copy[exponent] = 'e';
  return parse_number(copy);
}

std::vector<double> numbers_of(std::string_view text) {
  std::vector<double> values;
  text = trimmed(text);
  while (!text.empty())
    values.push_back(parse_number(take_word(text)).value_or(NAN));
  return values;
}

int to_integer(double value) {
  const bool is_integer = std::abs(value) <= INT_MAX && value == std::round(value);
  return is_integer ? static_cast<int>(value) : -1;
}

std::vector<long long> to_integers(std::span<const double> values) {
  std::vector<long long> integers(values.size());
  std::ranges::transform(values, integers.begin(), to_integer);
  return integers;
}

std::string not_a_number(std::string_view word) {
  return fmt::format("'{:.30}' stands where a number should", word);
}

} // namespace pinncheck::io
