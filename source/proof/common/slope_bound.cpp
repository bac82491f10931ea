#include "proof/common/slope_bound.h"

#include "enclosure/coefficient_range.h"
#include "enclosure/unproven.h"
#include "expression/calculus.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

/// Whether a node may be undefined, or jump, at some value of u. A symbolic derivative shows neither.
/// The switch has no default, so that a new operation must be classed here.
bool may_be_singular_in_u(Expr node) {
  if (!node.has(uses::field))
    return false;
  switch (node.op()) {
  case Op::divide: return node.arguments()[1].has(uses::field);
  case Op::power: {
    const Expr base = node.arguments()[0];
    const Expr exponent = node.arguments()[1];
    if (!base.has(uses::field))
      return false;
    if (!exponent.is_constant() || !(exponent.value() >= 0))
      return true;
    return std::fmod(exponent.value(), 1) != 0 && base.op() != Op::abs;
  }
  case Op::select: return node.arguments()[0].has(uses::field);
  case Op::less:
  case Op::less_equal:
  case Op::equal:
  case Op::tan:
  case Op::log:
  case Op::sqrt:
  case Op::given:
  case Op::atan2: return true;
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
  case Op::min:
  case Op::max:
  case Op::divergence_term: return false;
  }
  return true;
}

/// 1 if an expression is proven never to be negative, at any point and for any u; -1 if never positive; else
/// 0. These numbers multiply as the signs do, and (a + b) / 2 is not 0 only if a and b agree.
int proven_sign(const problem::Problem& problem, Expr expression) {
  if (!expression.has(uses::field)) {
    if (enclosure::least_in_domain(problem, expression).value >= 0)
      return 1;
    return enclosure::least_in_domain(problem, -expression).value >= 0 ? -1 : 0;
  }
  const Exprs& arguments = expression.arguments();
  const auto sign = [&](int k) { return proven_sign(problem, arguments[k]); };
  switch (expression.op()) {
  case Op::exp:
  case Op::cosh:
  case Op::abs:
  case Op::sqrt: return 1;
  case Op::negate: return -sign(0);
  case Op::power: {
    const bool is_even = arguments[1].is_constant() && std::fmod(arguments[1].value(), 2) == 0;
    return is_even ? 1 : std::max(sign(0), 0);
  }
  case Op::multiply:
  case Op::divide: return arguments[0] == arguments[1] ? 1 : sign(0) * sign(1);
  case Op::add: return (sign(0) + sign(1)) / 2;
  case Op::subtract: return (sign(0) - sign(1)) / 2;
  default: return 0;
  }
}

/// A sum, as its summands that hold no field and those that do.
struct Summands {
  Expr without_u;
  Exprs with_u = {};

  void add(Expr sum) {
    if (!sum.has(uses::field)) {
      without_u = without_u + sum;
    } else if (sum.op() == Op::add || sum.op() == Op::subtract) {
      add(sum.arguments()[0]);
      add(sum.op() == Op::add ? sum.arguments()[1] : -sum.arguments()[1]);
    } else {
      with_u.push_back(sum);
    }
  }
};

Summands summands_of_slope(Expr source) {
  Summands summands;
  summands.add(derivative(source, field(0)));
  return summands;
}

} // namespace

std::optional<Expr> global_slope_bound(const problem::Problem& problem, Expr source) {
  const Summands slope = summands_of_slope(source);
  const auto is_never_negative = [&](Expr summand) { return proven_sign(problem, summand) > 0; };
  if (std::ranges::any_of(nodes_of({source}), may_be_singular_in_u) ||
      !std::ranges::all_of(slope.with_u, is_never_negative))
    return std::nullopt;
  return slope.without_u;
}

// A finite enclosure of the slope proves that it is defined and bounded. The range of u is cut into pieces,
// since an interval overestimates a formula in which u stands several times.
Expr slope_bound_on(const problem::Problem& problem, Expr source, const Interval& values) {
  constexpr int n_pieces = 16; // It steers only.
  if (may_jump_with_fields(source))
    throw enclosure::Unproven("the nonlinear term may jump as the solution changes");
  const Summands slope = summands_of_slope(source);
  Expr rest;
  for (const Expr& summand : slope.with_u)
    rest = rest + summand;
  double least = HUGE_VAL;
  for (const Interval& piece : enclosure::pieces_of(values, n_pieces))
    least = std::min(least, enclosure::least_in_domain({problem, {piece}}, rest).value);
  if (!std::isfinite(least))
    throw enclosure::Unproven(
        fmt::format("the nonlinear term may have no bounded slope for values from {:.3g} to {:.3g}",
                    values.lower, values.upper));
  return slope.without_u + least;
}

} // namespace pinncheck::proof
