#include "support/printable.h"

#include <boost/locale/utf.hpp>
#include <fmt/format.h>

namespace pinncheck::inline support {
namespace {

namespace utf = boost::locale::utf;

enum class LineBreaks { escape, keep };

bool is_control(utf::code_point code) {
  const bool is_c0 = code < 0x20;
  const bool is_delete_or_c1 = code >= 0x7F && code <= 0x9F;
  // Unicode's bidirectional embeddings, overrides and isolates reorder the rest of a line.
  const bool sets_direction = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return is_c0 || is_delete_or_c1 || sets_direction;
}

std::string escaped(std::string_view text, LineBreaks line_breaks) {
  std::string result;
  while (!text.empty()) {
    const char* character_end = text.data(); // `decode` advances it.
    const utf::code_point code = utf::utf_traits<char>::decode(character_end, text.data() + text.size());
    if (!utf::is_valid_codepoint(code)) {
      result += "\uFFFD";
      text.remove_prefix(1);
      continue;
    }
    const bool is_kept_line_break = code == '\n' && line_breaks == LineBreaks::keep;
    if (is_control(code) && !is_kept_line_break)
      result += fmt::format("\\u{:04x}", code);
    else
      result.append(text.data(), character_end);
    text.remove_prefix(character_end - text.data());
  }
  return result;
}

} // namespace

std::string printable(std::string_view text) {
  return escaped(text, LineBreaks::escape);
}

std::string printable_lines(std::string_view text) {
  return escaped(text, LineBreaks::keep);
}

} // namespace pinncheck::inline support
