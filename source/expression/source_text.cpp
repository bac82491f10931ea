#include "expression/source_text.h"

#include "support/containers.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <algorithm>

namespace pinncheck::inline expression {
namespace {

/// How much is quoted before a mistake and after it. The caret then stands within the 80 columns of a
/// terminal.
constexpr int context_bytes = 60;

/// In UTF-8, every byte of a character but the first has the bits 10xxxxxx.
bool is_continuation_byte(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

/// The bytes [begin, end) of `text`, widened to whole characters. Line breaks and tabs become spaces, so that
/// a caret on the next line is aligned.
std::string excerpt(const std::string& text, int begin, int end) {
  begin = std::clamp(begin, 0, count(text));
  end = std::clamp(end, begin, count(text));
  while (begin > 0 && is_continuation_byte(text[begin]))
    --begin;
  while (end < count(text) && is_continuation_byte(text[end]))
    ++end;
  std::string part = text.substr(begin, end - begin);
  const auto is_control = [](unsigned char c) { return c < ' '; };
  std::ranges::replace_if(part, is_control, ' ');
  return part;
}

std::string ellipsis_if(bool is_cut) {
  return is_cut ? "..." : "";
}

} // namespace

void fail_at(const SourceText& source, int offset, std::string_view message) {
  const int begin = offset - context_bytes;
  const int end = offset + context_bytes;
  const std::string before = ellipsis_if(begin > 0) + excerpt(source.text, begin, offset);
  const std::string after = excerpt(source.text, offset, end) + ellipsis_if(end < count(source.text));
  const std::string indent(count(before) - std::ranges::count_if(before, is_continuation_byte), ' ');
  throw InputError(fmt::format("{}: {}\n    {}{}\n    {}^", source.place, message, before, after, indent));
}

void fail_in(const SourceText& source, std::string_view message) {
  const int end = 2 * context_bytes;
  throw InputError(fmt::format("{}: {}\n    {}{}", source.place, message, excerpt(source.text, 0, end),
                               ellipsis_if(end < count(source.text))));
}

} // namespace pinncheck::inline expression
