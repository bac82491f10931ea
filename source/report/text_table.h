#pragma once

#include <optional>
#include <string>
#include <vector>

namespace pinncheck::report {

/// Rows of cells, the heading first.
using Rows = std::vector<std::vector<std::string>>;

/// A part of a report: a title, a table or none, and lines below it.
struct Section {
  std::string title;
  Rows rows = {};
  std::vector<std::string> notes = {};
};

/// Sections for a terminal, with aligned columns.
std::string to_text(const std::vector<Section>& sections);

/// A number with some significant digits, or "-" if there is none.
std::string figure(const std::optional<double>& value, int digits = 4);

std::string percent(const std::optional<double>& share);

/// A user's text on one line, without control characters, and cut short if it is long.
std::string one_line(const std::string& text);

} // namespace pinncheck::report
