#include "io/meshes/words.h"

#include "support/text.h"

#include <climits>
#include <cmath>

namespace pinncheck::io {

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    lines.push_back(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), end + 1));
  }
  return lines;
}

std::vector<std::string_view> words_of(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  std::vector<std::string_view> words;
  for (std::size_t start = text.find_first_not_of(spaces); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(spaces, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(spaces, end);
  }
  return words;
}

std::optional<double> fortran_number(std::string_view word) {
  const std::size_t mark = word.find_first_of("dD");
  if (mark == std::string_view::npos)
    return parse_number(word);
  std::string copy(word);
  copy[mark] = 'e';
  return parse_number(copy);
}

long long whole(double value) {
  return std::abs(value) <= INT_MAX && value == std::round(value) ? std::llround(value) : -1;
}

} // namespace pinncheck::io
