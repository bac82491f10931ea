#include "expression/signs.h"

#include <algorithm>
#include <cmath>

// No switch in this file has a default, so the compiler points out each one that lacks a new enumerator.
// Until it is listed, that gets the answer from which nothing can be proven.
namespace pinncheck::inline expression {
namespace {

bool is_multiple_of(const Expr& exponent, double divisor) {
  return exponent.is_constant() && std::fmod(exponent.value(), divisor) == 0;
}

/// Whether a node can have a finite enclosure although its first argument is partly negative, where it is
/// NaN.
bool is_root(const Expr& node) {
  switch (node.op()) {
  case Op::sqrt: return true;
  case Op::power: return !is_multiple_of(node.arguments()[1], 1);
  // These give the whole line outside their domains.
  case Op::divide:
  case Op::tan:
  case Op::log:
  // These are defined everywhere.
  case Op::constant:
  case Op::symbol:
  case Op::add:
  case Op::subtract:
  case Op::multiply:
  case Op::negate:
  case Op::sin:
  case Op::cos:
  case Op::exp:
  case Op::abs:
  case Op::tanh:
  case Op::sinh:
  case Op::cosh:
  case Op::atan:
  case Op::erf:
  case Op::atan2:
  case Op::min:
  case Op::max:
  case Op::less:
  case Op::less_equal:
  case Op::equal:
  case Op::select:
  case Op::given:
  case Op::divergence_term: return false;
  }
  return true;
}

/// As for 1 + x^2 + y^2, and its root.
bool is_positive(Expr node) {
  const Exprs& arguments = node.arguments();
  if (node.is_constant())
    return node.value() > 0;
  if (node.op() == Op::add)
    return std::ranges::all_of(arguments, is_never_negative) && std::ranges::any_of(arguments, is_positive);
  if (node.op() == Op::sqrt)
    return is_positive(arguments[0]);
  return node.op() == Op::exp;
}

bool is_never_zero(Expr node) {
  return is_positive(node) || (node.is_constant() && node.value() < 0);
}

bool is_partial_operation(Expr node) {
  const Exprs& arguments = node.arguments();
  if (node.op() == Op::divide)
    return !is_never_zero(arguments[1]);
  const bool may_divide =
      node.op() == Op::power && !is_never_negative(arguments[1]) && !is_never_zero(arguments[0]);
  return may_divide || may_be_root_of_negative(node) || node.op() == Op::log;
}

} // namespace

bool is_never_negative(const Expr& node) {
  const Exprs& arguments = node.arguments();
  switch (node.op()) {
  case Op::constant: return node.value() >= 0;
  case Op::abs:
  case Op::exp:
  case Op::sqrt: return true;
  case Op::power: return is_multiple_of(arguments[1], 2);
  case Op::multiply: return arguments[0] == arguments[1] || std::ranges::all_of(arguments, is_never_negative);
  case Op::add:
  case Op::divide: return std::ranges::all_of(arguments, is_never_negative);
  // For these, no claim is made.
  case Op::symbol:
  case Op::subtract:
  case Op::negate:
  case Op::sin:
  case Op::cos:
  case Op::tan:
  case Op::log:
  case Op::tanh:
  case Op::sinh:
  case Op::cosh:
  case Op::atan:
  case Op::erf:
  case Op::atan2:
  case Op::min:
  case Op::max:
  case Op::less:
  case Op::less_equal:
  case Op::equal:
  case Op::select:
  case Op::given:
  case Op::divergence_term: break;
  }
  return false;
}

bool may_be_root_of_negative(const Expr& node) {
  return is_root(node) && !is_never_negative(node.arguments()[0]);
}

bool may_be_undefined(const Exprs& expressions) {
  return std::ranges::any_of(nodes_of(expressions), is_partial_operation);
}

} // namespace pinncheck::inline expression
