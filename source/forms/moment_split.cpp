#include "forms/moment_split.h"

#include "expression/calculus.h"
#include "expression/continuity.h"
#include "support/containers.h"

#include <pinncheck/errors.h>

namespace pinncheck::forms {
namespace {

[[noreturn]] void refuse_as_nonlinear() {
  throw ComputationError(
      "the equation is not linear in its derivatives of order three and four, so it has no weak "
      "form here. Write that part as a derivative, as in (D*u_xx)_xx or laplacian(mu).");
}

bool is_derivative(const Expr& node) {
  return node.op() == Op::divergence_term ||
         (node.op() == Op::symbol && node.symbol().kind == Symbol::Kind::field &&
          node.symbol().partial.size() >= 2);
}

/// Such a derivative as the divergence of a vector. A mixed one is split evenly between its axes.
Exprs as_divergence(const Expr& node, int dim) {
  Exprs vector(dim);
  if (node.op() == Op::divergence_term) {
    vector[static_cast<int>(node.value())] = node.arguments()[0];
    return vector;
  }
  const Partial& axes = node.symbol().partial;
  for (int axis = 0; axis < dim; ++axis) {
    Partial rest = axes;
    const auto found = std::ranges::find(rest, axis);
    if (found == rest.end())
      continue;
    rest.erase(found);
    vector[axis] =
        static_cast<double>(std::ranges::count(axes, axis)) / count(axes) * field(node.symbol().index, rest);
  }
  return vector;
}

/// Takes the derivatives for which `moves(node, factor)` holds out of `expression`, by the product rule:
///   a div(f) = div(a f) - dot(grad a, f).
/// The expression is the result less the divergence of what is added to `flux`.
Expr integrate_by_parts(Expr expression, const std::function<bool(Expr node, Expr factor)>& moves,
                        Exprs& flux, Exprs& outer_factors) {
  ExprSet moved;
  Expr from_product_rule;
  for (const Expr& node : nodes_of({expression})) {
    if (!is_derivative(node))
      continue;
    // It is zero for a node that stands only within another derivative.
    const Expr factor = expanded(derivative(expression, node));
    if (factor.is(0) || !moves(node, factor))
      continue;
    moved.insert(node);
    const Exprs operand = as_divergence(node, count(flux));
    for (int axis = 0; axis < count(flux); ++axis) {
      flux[axis] = flux[axis] - factor * operand[axis];
      from_product_rule = from_product_rule - spatial_derivative(factor, axis) * operand[axis];
    }
    if (!factor.is_constant())
      outer_factors.push_back(factor);
  }
  return from_product_rule + fold(expression, [&](Expr node, const Exprs& arguments) {
           if (moved.contains(node))
             return Expr(0.0);
           return node.op() == Op::divergence_term ? node : rebuilt(node, arguments);
         });
}

/// The same for all derivatives of order three or more.
Expr without_higher_derivatives(Expr expression, Exprs& flux, Exprs& outer_factors) {
  // The product rule leaves third derivatives beside a variable factor of a fourth, and those need a pass
  // more.
  constexpr int n_passes = 2;
  const auto is_higher = [](Expr node, Expr factor) {
    if (field_order({node}) < 3)
      return false;
    if (field_order({factor}) >= 2)
      refuse_as_nonlinear();
    return true;
  };
  for (int pass = 0; pass < n_passes; ++pass)
    expression = integrate_by_parts(expression, is_higher, flux, outer_factors);
  if (field_order({expression}) > 2)
    refuse_as_nonlinear();
  return expression;
}

/// Works out the derivatives that are left, which is right only for continuous operands.
Expr worked_out(Expr expression, FluxSplit& split) {
  if (std::ranges::any_of(nodes_of({expression}), hides_a_jump))
    split.is_piecewise = true;
  return expanded(expression);
}

} // namespace

FluxSplit split_moment(Expr residual, int dim) {
  if (any_has(branch_tests({expanded(residual)}), uses::field_higher))
    refuse_as_nonlinear();
  FluxSplit split{.flux = Exprs(dim), .source = 0.0};
  Expr source = without_higher_derivatives(residual, split.flux, split.outer_factors);
  // A term of second order joins the flux if it can, so that it counts in the natural condition.
  const auto has_plain_factor = [](Expr /*node*/, Expr factor) {
    return !factor.has(uses::field_derivative) && is_continuous_everywhere(factor);
  };
  source = integrate_by_parts(source, has_plain_factor, split.flux, split.outer_factors);
  split.source = worked_out(source, split);

  std::vector<Exprs> rows(dim, Exprs(dim));
  for (int i = 0; i < dim; ++i)
    split.flux[i] =
        worked_out(without_higher_derivatives(split.flux[i], rows[i], split.outer_factors), split);
  if (field_order({residual}) < 4)
    return split;
  for (int i = 0; i < dim; ++i)
    for (int j = 0; j < dim; ++j)
      split.moment.push_back(worked_out(i == j ? rows[i][i] : 0.5 * (rows[i][j] + rows[j][i]), split));
  return split;
}

} // namespace pinncheck::forms
