#pragma once

#include <string>
#include <string_view>

namespace pinncheck::inline expression {

/// An expression as the user wrote it, and where.
struct SourceText {
  std::string text;
  /// "problem.toml:12", or the option that it came from.
  std::string place;
};

/// Throws an InputError that shows the text with a caret under byte `offset`.
[[noreturn]] void fail_at(const SourceText& source, int offset, std::string_view message);

/// Throws an InputError about the text as a whole.
[[noreturn]] void fail_in(const SourceText& source, std::string_view message);

} // namespace pinncheck::inline expression
