#pragma once

#include "expression/source_text.h"

#include <string>
#include <vector>

/// The syntax of the expression language. The parser knows nothing of what names mean, so it serves both for
/// formulas (scope.h) and for the shapes of [geometry].
namespace pinncheck::inline expression {

/// One element of an expression in postfix order. To evaluate a list of terms, keep a stack of values: each
/// term pops its operands and pushes its result. `2*sin(x)` is the list 2, x, sin, *.
struct Term {
  enum class Kind {
    number,
    /// `number` times the imaginary unit, as in `2j`.
    imaginary_number,
    name,
    /// `region("text")`, the one place where a string may stand. It has no operands.
    region,
    /// A function or an operator. Unary minus is called "unary -", `v[i]` is "[]", and `**` is "^".
    call,
    /// The "xy" of `v[0]_xy` or `(k*u)_xy`. A plain name such as u_xy keeps its subscripts.
    subscripts,
    /// `[a, b, ...]`
    list
  };
  Kind kind = Kind::number;
  /// The name, or that of the region, function or operator.
  std::string text = {};
  double number = 0;
  /// How many values the term pops. The last operand is on top of the stack.
  int operands = 0;
  /// Where the term stands in the source, in bytes.
  int offset = 0;
};

using Postfix = std::vector<Term>;

/// The terms leave exactly one value on the stack. Throws an InputError that points at a mistake of syntax.
Postfix parse_expression(const SourceText& source);

/// Likewise for `left = right`: the terms of both sides, and then a call of "=".
Postfix parse_equation(const SourceText& source);

/// Whether `text` has the form of a name: ASCII letters, digits and '_', with no digit first.
bool is_name(const std::string& text);

} // namespace pinncheck::inline expression
