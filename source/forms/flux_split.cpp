#include "forms/flux_split.h"

#include "expression/calculus.h"
#include "support/containers.h"
#include "support/errors.h"

namespace pinncheck::forms {
namespace {

bool is_divergence(Expr node) {
  return node.op() == Op::divergence_term;
}

/// Works out each `div` of a field's values that is not simply added: `u*div(v)` is a source.
Expr without_loose_terms(Expr residual) {
  return fold(residual, [&](Expr node, const Exprs& arguments) {
    if (!is_divergence(node))
      return rebuilt(node, arguments);
    const bool is_loose = !node.has(uses::field_derivative) && !derivative(residual, node).is_constant();
    return is_loose ? expanded(node) : node;
  });
}

/// A term as a sum of derivatives: (axis, what is differentiated). Empty if it belongs to the source.
std::vector<std::pair<int, Expr>> as_divergence(Expr node, const SplitRules& rules) {
  if (is_divergence(node))
    return {{static_cast<int>(node.value()), node.arguments()[0]}};
  if (node.op() != Op::symbol || node.symbol().kind != Symbol::Kind::field)
    return {};
  const int component = node.symbol().index;
  const Partial& axes = node.symbol().partial;
  if (axes.size() == 1 && contains(rules.multipliers, component))
    return {{axes[0], field(component)}};
  if (axes.size() != 2)
    return {};
  const int own_axis = rules.curl_field < 0 ? -1 : component - rules.curl_field;
  if (axes[0] == axes[1] || axes[0] == own_axis)
    return {{axes[0], field(component, {axes[1]})}};
  if (axes[1] == own_axis)
    return {{axes[1], field(component, {axes[0]})}};
  return {{axes[0], 0.5 * field(component, {axes[1]})}, {axes[1], 0.5 * field(component, {axes[0]})}};
}

} // namespace

FluxSplit split_flux(Expr residual, const SplitRules& rules) {
  FluxSplit split{Exprs(rules.dim), expanded(residual)};
  if (!split.source.has(uses::field_hessian))
    return split;
  if (any_has(branch_tests({split.source}), uses::field_hessian))
    throw ComputationError("a branch depends on a second derivative, so the equation has no weak form. Write "
                           "its second-order part as div(...).");
  residual = without_loose_terms(residual);
  split.source = fold(residual, [&](Expr node, const Exprs& arguments) {
    return as_divergence(node, rules).empty() ? rebuilt(node, arguments) : Expr(0.0);
  });
  for (const Expr node : nodes_of({residual}))
    for (const auto& [axis, inner] : as_divergence(node, rules)) {
      const Expr factor = expanded(derivative(residual, node));
      const Expr slope = spatial_derivative(factor, axis);
      if (slope.has(uses::field_hessian | uses::field_higher) || factor.has(uses::field_hessian))
        throw ComputationError(
            "a derivative of a field multiplies a second derivative, so the equation has no "
            "weak form here. Write its second-order part as div(...).");
      split.flux[axis] = split.flux[axis] - factor * inner;
      split.source = split.source - slope * inner;
      if (inner.has(uses::field_derivative))
        split.outer_factors.push_back(factor);
    }
  return split;
}

} // namespace pinncheck::forms
