#include "support/text.h"

#include "support/containers.h"

#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <charconv>
#include <cmath>
#include <locale>

namespace pinncheck::inline support {
namespace {

/// An edit distance costs the product of the two lengths, and a longer word is no mistyped name.
constexpr int max_suggested_length = 100;
/// A word may have one typing mistake, and another for each so many letters. This is a matter of taste: with
/// fewer letters, unrelated words are suggested.
constexpr int letters_per_further_mistake = 4;

/// The number of insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`: the
/// restricted Damerau-Levenshtein distance.
int edit_distance(const std::string& a, const std::string& b) {
  // distance[i][j] is that between the first i letters of a and the first j of b.
  std::vector<std::vector<int>> distance(a.size() + 1, std::vector<int>(b.size() + 1));
  for (int i = 0; i <= count(a); ++i)
    for (int j = 0; j <= count(b); ++j) {
      if (i == 0 || j == 0) {
        distance[i][j] = i + j;
        continue;
      }
      const int by_replacing = distance[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      distance[i][j] = std::min({distance[i - 1][j] + 1, distance[i][j - 1] + 1, by_replacing});
      const bool ends_in_swap = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (ends_in_swap)
        distance[i][j] = std::min(distance[i][j], distance[i - 2][j - 2] + 1);
    }
  return distance.back().back();
}

} // namespace

std::string_view trimmed(std::string_view text) {
  return boost::trim_copy_if(text, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
}

std::string lower_case(std::string_view text) {
  // boost::to_lower would look this facet up for every character, and mesh readers convert many words.
  static const auto& ascii = std::use_facet<std::ctype<char>>(std::locale::classic());
  std::string result(text);
  ascii.tolower(result.data(), result.data() + result.size());
  return result;
}

std::string valid_utf8(std::string_view text) {
  using nlohmann::json;
  return json::parse(json(text).dump(-1, ' ', /*ensure_ascii=*/false, json::error_handler_t::replace));
}

std::string joined(const std::vector<std::string>& words, std::string_view separator) {
  return fmt::to_string(fmt::join(words, separator));
}

std::vector<std::string> split_at(char separator, std::string_view text) {
  std::vector<std::string> pieces;
  boost::split(pieces, text, [&](char c) { return c == separator; });
  return pieces;
}

std::string counted(long long number, std::string_view noun) {
  return fmt::format("{} {}{}", number, noun, number == 1 ? "" : "s");
}

std::optional<double> parse_number(std::string_view text) {
  // std::from_chars takes no plus sign.
  if (text.starts_with('+') && !text.starts_with("+-"))
    text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value))
    return std::nullopt;
  return value;
}

std::string suggestion(std::string_view word, const std::vector<std::string>& known_words) {
  if (count(word) > max_suggested_length)
    return "";
  // At least one letter must stay, or a word of one letter would be near to every other.
  int max_distance = std::min(count(word) - 1, 1 + count(word) / letters_per_further_mistake);
  std::string nearest;
  for (const std::string& known : known_words) {
    if (count(known) > max_suggested_length)
      continue;
    const int distance = edit_distance(lower_case(word), lower_case(known));
    if (distance <= max_distance) {
      nearest = known;
      max_distance = distance - 1;
    }
  }
  return nearest.empty() ? "" : fmt::format(" Did you mean '{}'?", nearest);
}

} // namespace pinncheck::inline support
