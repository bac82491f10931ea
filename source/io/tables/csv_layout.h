#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

/// The first stage of reading a table: from text to lines, cells and numbers. In this folder a cell is one
/// entry of a row, as in a spreadsheet.
namespace pinncheck::io::csv {

using Cells = std::vector<std::string>;

/// In order of preference, where several fit equally. The comma comes late, as it may be a decimal mark. It
/// comes before the space, for rows such as "0.5, 1". The space stands for any run of spaces and tabs.
constexpr std::array separators{';', '\t', ',', ' '};

struct Line {
  /// From 1.
  int number = 0;
  /// That of a comment lacks its leading '#' or '%'.
  std::string text;
  bool is_comment = false;
};

/// The lines that hold more than separators and quotes.
std::vector<Line> content_lines(const std::string& text);

/// The cells of a line, trimmed and without their double quotes. A separator within quotes does not split.
Cells split_cells(const std::string& line, char separator);

/// The same for a header: brackets stay whole and with their name, as in "u(x, y)" and "T [deg C]".
/// Empty names at the end are dropped.
Cells split_names(const std::string& line, char separator);

/// The finite number in a cell. It may have a decimal comma, Unicode's minus sign, or Fortran's exponent 'D'.
std::optional<double> number_in(std::string cell);

/// Whether a cell holds a number, or what programs write in place of one, such as "NaN" or "#N/A".
/// A row with such a cell is data, and must be refused rather than passed over as a title.
bool is_numeric(const std::string& cell);

/// The number of cells up to the last numeric one. Remarks and empty cells at the end of a row do not count.
int numeric_width(const Cells& cells);

struct Layout {
  char separator = ',';
  /// The most common `numeric_width` of the rows.
  int width = 0;
  /// Whether a '.' occurs outside the comments. If so, commas are unlikely to be decimal marks.
  bool has_decimal_points = false;
};

/// Guesses the layout of a table whose rows should hold at least `n_wanted` numbers each.
Layout detect_layout(const std::vector<Line>& lines, int n_wanted);

} // namespace pinncheck::io::csv
