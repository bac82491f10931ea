#include "support/printable.h"

#include <boost/locale/utf.hpp>
#include <fmt/format.h>

namespace pinncheck::inline support {
namespace {

namespace utf = boost::locale::utf;

/// C0, DEL and C1, and Unicode's overrides of the direction of writing, which reorder the rest of a line.
bool is_control(utf::code_point code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x202A && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string spelled(std::string_view text, bool keeps_line_breaks) {
  std::string result;
  while (!text.empty()) {
    const char* next = text.data();
    const utf::code_point code = utf::utf_traits<char>::decode(next, text.data() + text.size());
    if (!utf::is_valid_codepoint(code)) {
      result += "\uFFFD";
      text.remove_prefix(1);
      continue;
    }
    if (is_control(code) && !(code == '\n' && keeps_line_breaks))
      result += fmt::format("\\u{:04x}", code);
    else
      result.append(text.data(), next);
    text.remove_prefix(next - text.data());
  }
  return result;
}

} // namespace

std::string printable(std::string_view text) {
  return spelled(text, false);
}

std::string printable_lines(std::string_view text) {
  return spelled(text, true);
}

} // namespace pinncheck::inline support
