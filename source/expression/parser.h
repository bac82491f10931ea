#pragma once

#include "expression/source_text.h"

#include <string>
#include <vector>

namespace pinncheck::inline expression {

/// One step of an expression in postfix order. Steps that take operands pop `operands` values.
struct Term {
  enum class Kind {
    number,
    name,
    /// `region("text")`, the one place where a string may stand.
    region,
    /// A function or an operator, named by `text`. Unary minus is "unary -", and `v[i]` is "[]".
    call,
    /// `[a, b, ...]`
    list
  };
  Kind kind = Kind::number;
  std::string text = {};
  double number = 0;
  int operands = 0;
  /// Where the step stands in the source, in bytes.
  int offset = 0;
};

using Postfix = std::vector<Term>;

Postfix parse_expression(const SourceText& source);

/// `left = right`: the steps of both sides, then a call of "=".
Postfix parse_equation(const SourceText& source);

/// Whether `text` has the form of a name.
bool is_name(const std::string& text);

} // namespace pinncheck::inline expression
