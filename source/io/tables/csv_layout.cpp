#include "io/tables/csv_layout.h"

#include "support/containers.h"
#include "support/text.h"

#include <boost/algorithm/string/replace.hpp>
#include <boost/range/adaptor/reversed.hpp>
#include <boost/tokenizer.hpp>

#include <map>
#include <sstream>

namespace pinncheck::io::csv {
namespace {

/// The layout is judged by this many rows at the end of the table, where titles and headers are least likely.
/// It is enough to outvote a few damaged rows, and keeps the cost independent of the table's length.
constexpr int n_judged_rows = 50;

/// These start with '#' as a comment does, but their rows must not go missing.
bool is_spreadsheet_error(std::string_view text) {
  constexpr std::array errors{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"};
  return std::ranges::any_of(errors, [&](const char* error) { return text.starts_with(error); });
}

bool opens_bracket(char c) {
  return c == '(' || c == '[';
}
bool closes_bracket(char c) {
  return c == ')' || c == ']';
}

/// How well a separator makes a row of numbers of a line. The values are scores, which add up over the lines.
enum class Fit { none = 0, starts_with_two_numbers = 1, has_enough_numbers = 2, starts_with_enough = 3 };

Fit fit_of(const std::string& line, char separator, int n_wanted) {
  const Cells cells = split_cells(line, separator);
  // A single column fits every separator. It is left to the comma, with which "0,5" is checked for ambiguity.
  if (separator != ',' && cells.size() < 2)
    return Fit::none;
  const auto n_leading_numbers = std::ranges::find_if_not(cells, is_numeric) - cells.begin();
  if (n_leading_numbers >= n_wanted)
    return Fit::starts_with_enough;
  if (std::ranges::count_if(cells, is_numeric) >= n_wanted)
    return Fit::has_enough_numbers;
  return n_leading_numbers >= 2 ? Fit::starts_with_two_numbers : Fit::none;
}

char best_separator(const std::vector<std::string>& rows, int n_wanted) {
  char best = ',';
  int best_score = 0;
  for (const char separator : separators) {
    int score = 0;
    for (const std::string& row : rows)
      score += static_cast<int>(fit_of(row, separator, n_wanted));
    if (score > best_score) {
      best = separator;
      best_score = score;
    }
  }
  return best;
}

/// Of equally common widths, the largest. Zero if no row has a number.
int most_common_width(const std::vector<std::string>& rows, char separator) {
  std::map<int, int> n_rows_by_width;
  for (const std::string& row : rows)
    ++n_rows_by_width[numeric_width(split_cells(row, separator))];
  n_rows_by_width[0] = 0; // Lines without a number have no vote.
  int best = 0;
  for (const auto& [width, n_rows] : n_rows_by_width)
    if (n_rows >= n_rows_by_width.at(best))
      best = width;
  return best;
}

} // namespace

std::vector<Line> content_lines(const std::string& text) {
  std::vector<Line> lines;
  std::istringstream stream(text);
  std::string line;
  int number = 0;
  while (std::getline(stream, line)) {
    ++number;
    const std::size_t start = line.find_first_not_of(" \t,;\"");
    if (start == std::string::npos)
      continue;
    const bool is_comment =
        line[start] == '%' || (line[start] == '#' && !is_spreadsheet_error(line.substr(start)));
    if (is_comment)
      line.erase(start, line.find_first_not_of("#%", start) - start);
    lines.push_back({.number = number, .text = line, .is_comment = is_comment});
  }
  return lines;
}

Cells split_cells(const std::string& line, char separator) {
  const bool splits_at_blanks = separator == ' ';
  const std::string delimiters = splits_at_blanks ? " \t" : std::string(1, separator);
  // There is no escape character, since a header may hold LaTeX.
  const boost::escaped_list_separator<char> syntax("", delimiters, "\"");
  Cells cells;
  for (const std::string& cell : boost::tokenizer(line, syntax))
    if (!splits_at_blanks || !cell.empty())
      cells.emplace_back(trimmed(cell));
  return cells;
}

Cells split_names(const std::string& line, char separator) {
  Cells names;
  long n_open_brackets = 0;
  for (const std::string& cell : split_cells(line, separator)) {
    const bool is_unit = separator == ' ' && !names.empty() && opens_bracket(cell[0]);
    if (n_open_brackets > 0 || is_unit)
      names.back() += separator + cell;
    else
      names.push_back(cell);
    n_open_brackets +=
        std::ranges::count_if(cell, opens_bracket) - std::ranges::count_if(cell, closes_bracket);
  }
  while (!names.empty() && names.back().empty())
    names.pop_back();
  return names;
}

std::optional<double> number_in(std::string cell) {
  if (const std::optional<double> number = parse_number(cell))
    return number;
  boost::replace_all(cell, "\u2212", "-");
  boost::replace_first(cell, ",", ".");
  boost::replace_first(cell, "D+", "e+");
  boost::replace_first(cell, "D-", "e-");
  return parse_number(cell);
}

bool is_numeric(const std::string& cell) {
  constexpr std::array placeholders{"nan", "-nan", "inf", "-inf", "na", "n/a", "null", "none"};
  return number_in(cell) || is_spreadsheet_error(cell) || contains(placeholders, lower_case(cell));
}

int numeric_width(const Cells& cells) {
  return static_cast<int>(cells.rend() - std::find_if(cells.rbegin(), cells.rend(), is_numeric));
}

Layout detect_layout(const std::vector<Line>& lines, int n_wanted) {
  std::vector<std::string> last_rows;
  for (const Line& line : boost::adaptors::reverse(lines))
    if (!line.is_comment && count(last_rows) < n_judged_rows)
      last_rows.push_back(line.text);
  const char separator = best_separator(last_rows, n_wanted);
  const auto has_decimal_point = [](const Line& line) {
    return !line.is_comment && contains(line.text, '.');
  };
  return {.separator = separator,
          .width = most_common_width(last_rows, separator),
          .has_decimal_points = std::ranges::any_of(lines, has_decimal_point)};
}

} // namespace pinncheck::io::csv
