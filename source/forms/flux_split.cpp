#include "forms/flux_split.h"

#include "expression/calculus.h"
#include "expression/continuity.h"
#include "support/containers.h"
#include <pinncheck/errors.h>

namespace pinncheck::forms {
namespace {

/// The derivative of `operand` along `axis`.
struct DivergenceTerm {
  int axis = 0;
  Expr operand;
};

/// Whether the product rule moves this factor into a `div`, and leaves no second derivative.
bool can_enter_the_flux(Expr factor) {
  return !factor.has(uses::field_derivative | uses::divergence_term) && is_continuous_everywhere(factor);
}

/// Expands each `div` of field values that has a variable factor: u*div(v) is advection, and so a source.
/// Expanding loses a jump of the operand. So one that may jump stays in the flux if it can, and is otherwise
/// noted in `split`.
Expr expand_first_order_terms(Expr residual, FluxSplit& split) {
  return fold(residual, [&](Expr node, const Exprs& arguments) {
    if (node.op() != Op::divergence_term)
      return rebuilt(node, arguments);
    if (node.has(uses::field_derivative))
      return node;
    const Expr factor = derivative(residual, node);
    if (factor.is_constant())
      return node;
    if (hides_a_jump(node)) {
      if (can_enter_the_flux(factor))
        return node;
      split.is_piecewise = true;
    }
    return expanded(node);
  });
}

/// A node as a sum of derivatives. Empty if it belongs to the source.
std::vector<DivergenceTerm> as_divergence(Expr node, const SplitOptions& options) {
  if (node.op() == Op::divergence_term)
    return {{static_cast<int>(node.value()), node.arguments()[0]}};
  if (node.op() != Op::symbol || node.symbol().kind != Symbol::Kind::field)
    return {};
  const int component = node.symbol().index;
  const Partial& axes = node.symbol().partial;
  if (axes.size() == 1 && contains(options.multipliers, component))
    return {{axes[0], field(component)}};
  if (axes.size() != 2)
    return {};
  // In curl(curl(E)), each mixed derivative of E_j is d/dx_j (dE_j/dx_i): the outer axis is the component's.
  const auto is_outer = [&](int axis) { return options.first_curl_component == component - axis; };
  if (axes[0] == axes[1] || is_outer(axes[0]))
    return {{axes[0], field(component, {axes[1]})}};
  if (is_outer(axes[1]))
    return {{axes[1], field(component, {axes[0]})}};
  return {{axes[0], 0.5 * field(component, {axes[1]})}, {axes[1], 0.5 * field(component, {axes[0]})}};
}

/// Whether a term of the flux stands within a comparison or an angle. These jump, and their derivatives do
/// not show it, so the residual would seem to be linear in that term.
bool jumps_with_a_flux_term(Expr residual, const SplitOptions& options) {
  Exprs jumping = nodes_of({residual});
  std::erase_if(jumping, std::not_fn(is_jump_operation));
  return std::ranges::any_of(nodes_of(jumping),
                             [&](Expr node) { return !as_divergence(node, options).empty(); });
}

} // namespace

FluxSplit split_flux(Expr residual, const SplitOptions& options) {
  FluxSplit split{.flux = Exprs(options.dim), .source = expanded(residual)};
  if (!split.source.has(uses::field_hessian)) {
    split.is_piecewise = std::ranges::any_of(nodes_of({residual}), hides_a_jump);
    return split;
  }
  residual = expand_first_order_terms(residual, split);
  if (any_has(branch_tests({split.source}), uses::field_hessian) || jumps_with_a_flux_term(residual, options))
    throw ComputationError("a branch depends on a second derivative, as in max(u_xx, 0), so the equation has "
                           "no weak form. Write its second-order part as div(...).");
  split.source = fold(residual, [&](Expr node, const Exprs& arguments) {
    return as_divergence(node, options).empty() ? rebuilt(node, arguments) : Expr(0.0);
  });
  for (const Expr& node : nodes_of({residual}))
    for (const auto& [axis, operand] : as_divergence(node, options)) {
      const Expr factor = expanded(derivative(residual, node));
      const Expr factor_derivative = spatial_derivative(factor, axis);
      if (factor_derivative.has(uses::field_hessian | uses::field_higher) || factor.has(uses::field_hessian))
        throw ComputationError("a derivative of a field multiplies a second derivative, so the equation has "
                               "no weak form here. Write its second-order part as div(...).");
      split.flux[axis] = split.flux[axis] - factor * operand;
      split.source = split.source - factor_derivative * operand;
      if (!factor.is_constant())
        split.outer_factors.push_back(factor);
    }
  return split;
}

} // namespace pinncheck::forms
