#include "report/text_table.h"

#include "support/containers.h"
#include "support/printable.h"
#include "support/text.h"

#include <fmt/format.h>

#include <cmath>

namespace pinncheck::report {
namespace {

/// In UTF-8, the further bytes of a character start with the bits 10.
bool starts_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U;
}

/// In columns of a terminal, if each character takes one.
int width_of(const std::string& text) {
  return static_cast<int>(std::ranges::count_if(text, starts_character));
}

/// The lines of a table. Each column is aligned to the left, after two spaces.
std::string aligned_table(Rows rows) {
  std::vector<int> widths;
  for (std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (int k = 0; k < count(row); ++k) {
      row[k] = printable(row[k]);
      widths[k] = std::max(widths[k], width_of(row[k]));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (int k = 0; k < count(row); ++k)
      line += "  " + row[k] + std::string(widths[k] - width_of(row[k]), ' ');
    line.erase(line.find_last_not_of(' ') + 1);
    text += line + "\n";
  }
  return text;
}

} // namespace

std::string to_text(const std::vector<Section>& sections) {
  std::vector<std::string> texts;
  for (const Section& section : sections) {
    std::string& text = texts.emplace_back(printable(section.title) + "\n" + aligned_table(section.rows));
    for (const std::string& note : section.notes)
      text += "  " + printable(note) + "\n";
  }
  return joined(texts, "\n");
}

std::string figure(const std::optional<double>& value, int digits) {
  if (!value)
    return "-";
  return *value == 0 ? "0" : fmt::format("{:.{}e}", *value, digits - 1);
}

std::string percent(const std::optional<double>& fraction) {
  if (!fraction)
    return "-";
  // With three digits, what rounds to 1000% would be printed as 1e+03%.
  constexpr double three_digit_limit = 9.99;
  return fmt::format("{:.{}g}%", 100 * *fraction, *fraction < three_digit_limit ? 3 : 4);
}

int digits_for(double coordinate, double extent, int digits) {
  constexpr int all_digits = 15;
  const double further =
      std::abs(coordinate) > 2 * extent ? std::ceil(std::log10(std::abs(coordinate) / extent)) : 0;
  return static_cast<int>(std::min<double>(digits + further, all_digits));
}

std::string position_text(double coordinate, double extent, int digits) {
  // A coordinate that is so small beside the extent is the rounding of a zero.
  constexpr double relative_zero = 1e-9;
  return fmt::format("{:.{}g}", std::abs(coordinate) < relative_zero * extent ? 0 : coordinate,
                     digits_for(coordinate, extent, digits));
}

std::string one_line(const std::string& text) {
  // It leaves room for a few columns of numbers beside it in a terminal.
  constexpr int max_width = 48;
  std::string line;
  for (const char byte : trimmed(text)) {
    if (width_of(line) == max_width && starts_character(byte))
      return line + "...";
    line += static_cast<unsigned char>(byte) < ' ' ? ' ' : byte;
  }
  return line;
}

} // namespace pinncheck::report
