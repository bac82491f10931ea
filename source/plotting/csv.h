#pragma once

#include <string>
#include <vector>

/// The cells and rows of the CSV files that pinncheck writes, by RFC 4180 but with plain line feeds.
namespace pinncheck::plotting {

/// It is quoted where it needs that. A text that a spreadsheet would take for a formula gets an apostrophe in
/// front.
std::string csv_text(const std::string& text);

/// With so many significant digits. The cell is empty if the number is not finite.
std::string csv_number(double value, int digits);

/// One line of finished cells.
std::string csv_row(const std::vector<std::string>& cells);

} // namespace pinncheck::plotting
