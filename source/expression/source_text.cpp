#include "expression/source_text.h"

#include "support/containers.h"
#include "support/errors.h"
#include "support/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace pinncheck::inline expression {
namespace {

constexpr int reach = 60;

bool continues_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

/// Bytes [from, to) on one line, widened to whole characters.
std::string excerpt(const std::string& text, int from, int to) {
  from = std::clamp(from, 0, count(text));
  to = std::clamp(to, from, count(text));
  while (from > 0 && continues_character(text[from]))
    --from;
  while (to < count(text) && continues_character(text[to]))
    ++to;
  std::string part = text.substr(from, to - from);
  std::replace_if(
      part.begin(), part.end(), [](unsigned char c) { return c < ' '; }, ' ');
  return part;
}

} // namespace

void fail_at(const SourceText& source, int offset, std::string_view message) {
  const std::string before = (offset > reach ? "..." : "") + excerpt(source.text, offset - reach, offset);
  const std::string after =
      excerpt(source.text, offset, offset + reach) + (offset + reach < count(source.text) ? "..." : "");
  const auto width = count(before) - std::count_if(before.begin(), before.end(), continues_character);
  throw InputError(fmt::format("{}: {}\n    {}{}\n    {}^", source.place, message, before, after,
                               std::string(width, ' ')));
}

void fail_in(const SourceText& source, std::string_view message) {
  throw InputError(fmt::format("{}: {}\n    {}{}", source.place, message, excerpt(source.text, 0, 2 * reach),
                               count(source.text) > 2 * reach ? "..." : ""));
}

} // namespace pinncheck::inline expression
