#include "plotting/csv.h"

#include "support/text.h"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include <cmath>

namespace pinncheck::plotting {

std::string csv_text(const std::string& text) {
  const bool looks_like_formula = trimmed(text).find_first_of("=+-@") == 0;
  std::string cell = (looks_like_formula ? "'" : "") + valid_utf8(text);
  // In some languages, a spreadsheet splits at semicolons or tabs.
  if (cell.find_first_of(",;\t\"\r\n") == std::string::npos)
    return cell;
  return '"' + boost::replace_all_copy(cell, "\"", "\"\"") + '"';
}

std::string csv_number(double value, int digits) {
  // Adding zero turns -0 into 0.
  return std::isfinite(value) ? fmt::format("{:.{}g}", value + 0.0, digits) : "";
}

std::string csv_row(const std::vector<std::string>& cells) {
  return joined(cells, ",") + "\n";
}

} // namespace pinncheck::plotting
