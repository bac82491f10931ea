#include "support/csv.h"

#include "support/files.h"
#include "support/text.h"

#include "support/errors.h"

#include <boost/algorithm/string/replace.hpp>
#include <boost/tokenizer.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <sstream>

namespace pinncheck {
namespace {

struct Line {
  int number = 0;
  std::string text;
};

/// A spreadsheet's error starts with '#' too, and its row must not go missing.
bool is_comment(std::string_view line) {
  constexpr std::array errors{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"};
  return line[0] == '%' ||
         (line[0] == '#' && std::none_of(errors.begin(), errors.end(),
                                         [&](const char* error) { return line.starts_with(error); }));
}

std::vector<Line> content_lines(const std::string& text) {
  std::vector<Line> lines;
  std::istringstream stream(text);
  int number = 0;
  for (std::string line; std::getline(stream, line);) {
    ++number;
    const auto first = line.find_first_not_of(" \t,;\"");
    if (first != std::string::npos && !is_comment(std::string_view(line).substr(first)))
      lines.push_back({number, line});
  }
  return lines;
}

std::vector<std::string> cells_of(const std::string& line, char separator) {
  const boost::escaped_list_separator<char> rule("", separator == ' ' ? " \t" : std::string(1, separator),
                                                 "\"");
  std::vector<std::string> cells;
  for (const std::string& cell : boost::tokenizer(line, rule))
    if (separator != ' ' || !cell.empty())
      cells.emplace_back(trimmed(cell));
  return cells;
}

std::optional<double> number_in(std::string cell) {
  boost::replace_all(cell, "\u2212", "-");
  boost::replace_first(cell, ",", ".");
  return parse_number(cell);
}

bool is_data(const std::vector<std::string>& cells, int columns) {
  return count(cells) >= columns && std::all_of(cells.begin(), cells.begin() + columns,
                                                [](const auto& cell) { return number_in(cell).has_value(); });
}

/// The separator with which the most rows are rows of numbers. The comma comes late, as it may be a decimal
/// mark; it wins over spaces only where it reads more, as in "0.5, 1".
char separator_of(const std::vector<Line>& lines, int columns) {
  char best = ',';
  long most = 0;
  const auto sample = lines.end() - std::min(count(lines), 50);
  for (const char separator : {';', '\t', ',', ' '}) {
    const long rows = std::count_if(sample, lines.end(), [&](const Line& line) {
      const auto cells = cells_of(line.text, separator);
      return (separator == ',' || cells.size() > 1) && is_data(cells, columns);
    });
    if (rows > most) {
      most = rows;
      best = separator;
    }
  }
  return best;
}

/// If a header names the coordinates elsewhere than first: their columns, then those of the other names.
std::vector<int> column_order(const std::vector<std::string>& header, int columns) {
  std::vector<int> order;
  for (int i = 0; i < columns; ++i) {
    const auto found = std::find_if(header.begin(), header.end(), [&](const std::string& cell) {
      return i < 3 && lower_case(cell) == std::string(1, "xyz"[i]);
    });
    if (found == header.end())
      return {};
    order.push_back(static_cast<int>(found - header.begin()));
  }
  if (std::is_sorted(order.begin(), order.end()) && order.back() == columns - 1)
    return {};
  for (int k = 0; k < count(header); ++k)
    if (!header[k].empty() && !contains(order, k))
      order.push_back(k);
  return order;
}

std::vector<std::string> reordered(const std::vector<std::string>& cells, const std::vector<int>& order) {
  std::vector<std::string> result;
  for (const int k : order)
    result.push_back(k < count(cells) ? cells[k] : "");
  return order.empty() ? cells : result;
}

/// Rows such as "0,5" in a table of one coordinate are 0.5, or 0 and a further column.
void check_commas(const std::string& place, const std::vector<std::string>& cells, int columns, int named) {
  const bool whole_numbers = std::all_of(cells.begin(), cells.end(), [](const std::string& cell) {
    return !cell.empty() && cell.find_first_not_of("+-0123456789") == std::string::npos;
  });
  if (whole_numbers && count(cells) > columns && count(cells) <= 2 * columns && count(cells) != named)
    throw InputError(fmt::format("{}: these commas could be decimal marks or separators. Write decimal "
                                 "points, or add a header that names every column.",
                                 place));
}

/// Where the values stand in rows of `width` cells. DeepXDE writes the true values, if it has any, before its
/// own.
std::vector<int> value_columns(const std::string& place, const std::vector<std::string>& header, int width,
                               int columns, const std::vector<std::string>& names, bool is_deepxde) {
  const auto plain = [](const std::string& name) {
    std::string word = lower_case(name);
    std::erase_if(word, [](char c) { return c == '[' || c == ']' || c == '_'; });
    return word;
  };
  std::vector<int> predicted;
  std::vector<int> named;
  for (int k = columns; k < count(header); ++k)
    if (plain(header[k]).find("pred") != std::string::npos)
      predicted.push_back(k);
  for (const std::string& name : names)
    for (int k = columns; k < count(header); ++k)
      if (plain(header[k]) == plain(name))
        named.push_back(k);
  if (predicted.size() == names.size() || named.size() == names.size())
    return predicted.size() == names.size() ? predicted : named;
  if (width != columns + count(names) && !(is_deepxde && width == columns + 2 * count(names)))
    throw InputError(
        fmt::format("{}: this row has {}. Write {} and then {}, or add a header with those names.", place,
                    counted(width, "column"), counted(columns, "coordinate"), joined(names)));
  std::vector<int> last(names.size());
  std::iota(last.begin(), last.end(), width - count(names));
  return last;
}

double number_at(const std::string& place, const std::vector<std::string>& cells, int column) {
  const auto value = column < count(cells) ? number_in(cells[column]) : std::nullopt;
  if (!value)
    throw InputError(
        fmt::format("{}: column {} holds '{}', which is not a finite number. Mend or remove the row.", place,
                    column + 1, column < count(cells) ? cells[column] : ""));
  return *value;
}

} // namespace

std::vector<PointRow> read_points(const std::filesystem::path& path, int columns,
                                  const std::vector<std::string>& values) {
  const std::string text = read_text_file(path, "table");
  const std::vector<Line> lines = content_lines(text);
  const char separator = separator_of(lines, columns + count(values));
  const bool has_points = std::any_of(
      lines.begin(), lines.end(), [](const Line& line) { return line.text.find('.') != std::string::npos; });
  std::vector<PointRow> rows;
  std::vector<std::string> header;
  std::vector<int> order;
  std::vector<int> chosen;
  for (const Line& line : lines) {
    const std::string place = fmt::format("{}:{}", path.string(), line.number);
    const std::vector<std::string> cells = reordered(cells_of(line.text, separator), order);
    const auto leading_end = cells.begin() + std::min(columns, count(cells));
    const bool words = std::none_of(cells.begin(), leading_end, [](const std::string& cell) {
      const std::string word = lower_case(cell);
      return number_in(cell) || word.starts_with('#') || word == "nan" || word == "inf" || word == "-inf";
    });
    if (rows.empty() && words) {
      order = column_order(cells_of(line.text, separator), columns);
      header = reordered(cells_of(line.text, separator), order);
      continue;
    }
    if (count(cells) < columns)
      throw InputError(fmt::format("{}: this row has {}, but a point needs {}.", place,
                                   counted(count(cells), "column"), counted(columns, "coordinate")));
    if (separator == ',' && !has_points)
      check_commas(place, cells, columns + count(values), count(header));
    if (rows.empty() && !values.empty())
      chosen = value_columns(place, header, count(cells), columns, values,
                             text.find("y_true, y_pred") != std::string::npos);
    rows.push_back({line.number, {}});
    for (int i = 0; i < columns; ++i)
      rows.back().coordinates.push_back(number_at(place, cells, i));
    for (const int column : chosen)
      rows.back().values.push_back(number_at(place, cells, column));
  }
  if (rows.empty())
    throw InputError(fmt::format("{}: there is no row of numbers. Write one point a row, with {} first.",
                                 path.string(), counted(columns, "coordinate")));
  return rows;
}

} // namespace pinncheck
