#pragma once

#include <string>
#include <string_view>

/// The text of an expression with its origin, and errors that quote it.
namespace pinncheck::inline expression {

/// An expression as the user wrote it, and where.
struct SourceText {
  std::string text;
  /// "problem.toml:12", or the option that it came from.
  std::string place;
};

/// Throws an InputError with a caret under byte `offset` of the text. A long text is cut to the part near it.
///
///   problem.toml:12: expected an operator here.
///       2 x
///         ^
[[noreturn]] void fail_at(const SourceText& source, int offset, std::string_view message);

/// The same without a caret, for a mistake in the text as a whole.
[[noreturn]] void fail_in(const SourceText& source, std::string_view message);

} // namespace pinncheck::inline expression
