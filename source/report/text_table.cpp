#include "report/text_table.h"

#include "support/containers.h"
#include "support/printable.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::report {
namespace {

bool starts_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U;
}

int width_of(const std::string& text) {
  return static_cast<int>(std::count_if(text.begin(), text.end(), starts_character));
}

std::string aligned(Rows rows) {
  for (auto& row : rows)
    std::transform(row.begin(), row.end(), row.begin(), printable);
  std::vector<int> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (int k = 0; k < count(row); ++k)
      widths[k] = std::max(widths[k], width_of(row[k]));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (int k = 0; k < count(row); ++k)
      line += fmt::format("  {}{:{}}", row[k], "", widths[k] - width_of(row[k]));
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

} // namespace

std::string to_text(const std::vector<Section>& sections) {
  std::vector<std::string> parts;
  for (const Section& section : sections) {
    parts.push_back(printable(section.title) + "\n" + aligned(section.rows));
    for (const std::string& note : section.notes)
      parts.back() += "  " + printable(note) + "\n";
  }
  return joined(parts, "\n");
}

std::string figure(const std::optional<double>& value, int digits) {
  return !value ? "-" : *value == 0 ? "0" : fmt::format("{:.{}e}", *value, digits - 1);
}

std::string percent(const std::optional<double>& share) {
  return share ? fmt::format("{:.{}g}%", 100 * *share, *share < 9.99 ? 3 : 4) : "-";
}

std::string one_line(const std::string& text) {
  constexpr int longest = 48;
  std::string line;
  for (const char byte : trimmed(text)) {
    if (width_of(line) == longest && starts_character(byte))
      return line + "...";
    line += static_cast<unsigned char>(byte) < ' ' ? ' ' : byte;
  }
  return line;
}

} // namespace pinncheck::report
