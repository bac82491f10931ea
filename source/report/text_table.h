#pragma once

#include <optional>
#include <string>
#include <vector>

/// The tables of a report, their layout in a terminal, and the formats of their numbers. html.h shows the
/// same sections on a page.
namespace pinncheck::report {

/// Rows of cells, the heading first. They may differ in length.
using Rows = std::vector<std::vector<std::string>>;

/// A part of a report: a title, a table or none, and lines of text below it.
struct Section {
  std::string title;
  Rows rows = {};
  std::vector<std::string> notes = {};
};

/// Sections for a terminal, with aligned columns and an empty line between them. Control characters are
/// spelled out.
std::string to_text(const std::vector<Section>& sections);

/// A number with so many significant digits, as in "1.234e-05". Zero is "0", and no number is "-".
std::string figure(const std::optional<double>& value, int digits = 4);

/// A fraction as a percentage with three significant digits: 0.01234 is "1.23%". No number is "-".
std::string percent(const std::optional<double>& fraction);

/// How many significant digits a coordinate needs to be told to `digits` of the domain's `extent`. Far from
/// the origin, as in a year or on a map, that is more than `digits`.
int digits_for(double coordinate, double extent, int digits);
/// The coordinate with so many.
std::string position_text(double coordinate, double extent, int digits = 4);

/// A user's text for a cell or a title: trimmed, with spaces for control characters, and cut short with "..."
/// if it is long.
std::string one_line(const std::string& text);

} // namespace pinncheck::report
