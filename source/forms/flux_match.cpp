#include "forms/flux_match.h"

#include "expression/calculus.h"
#include "support/containers.h"

namespace pinncheck::forms {
namespace {

/// Solves by elimination in the given order. The last entry of each row is its right side.
Exprs solve(std::vector<Exprs> rows, const std::vector<int>& order) {
  for (const int pivot : order)
    for (const int other : order) {
      const Expr factor = other == pivot ? Expr(0.0) : rows[other][pivot] / rows[pivot][pivot];
      for (int k = 0; k < count(rows[other]); ++k)
        rows[other][k] = k == pivot && other != pivot ? Expr(0.0) : rows[other][k] - factor * rows[pivot][k];
    }
  Exprs solution;
  for (int k = 0; k < count(rows); ++k)
    solution.push_back(rows[k].back() / rows[k][k]);
  return solution;
}

} // namespace

Expr by_normal_derivative(Expr expression, int component, int dim) {
  Expr sum;
  for (int axis = 0; axis < dim; ++axis)
    sum = sum + derivative(expression, field(component, {axis})) * normal(axis);
  return sum;
}

FluxMatch match_flux(Expr residual, const DivergenceForm& form) {
  // The condition is sought as a combination of the normal fluxes and the constraints that agrees with it in
  // each normal derivative and each multiplier. What is left over is `value`.
  const int dim = count(form.flux[0]);
  const int n = form.components();
  const auto is_multiplier = [&](int c) { return form.roles[c] == Role::multiplier; };
  Exprs parts;
  std::vector<int> order;
  for (int c = 0; c < n; ++c) {
    parts.push_back(is_multiplier(c) ? form.strong[c] : form.normal_flux(c));
    order.insert(is_multiplier(c) ? order.end() : order.begin(), c);
  }
  parts.push_back(residual);
  std::vector<Exprs> rows(n);
  for (int c = 0; c < n; ++c)
    for (const Expr part : parts)
      rows[c].push_back(is_multiplier(c) ? derivative(part, field(c)) : by_normal_derivative(part, c, dim));

  // A curl has no normal flux. Filling that gap in the matrix leaves the normal direction out of the answer.
  for (int k = 0; k < count(form.curl_components); k += dim) {
    const int first = form.curl_components[k];
    Expr trace;
    for (int i = first; i < first + dim; ++i)
      trace = trace + rows[i][i];
    for (int i = 0; i < dim * dim; ++i)
      rows[first + i / dim][first + i % dim] =
          rows[first + i / dim][first + i % dim] + trace * normal(i / dim) * normal(i % dim);
  }

  FluxMatch match{solve(rows, order), 0.0};
  match.value = dot(match.direction, parts) - residual;
  for (int c = 0; c < n; ++c)
    match.direction[c] = is_multiplier(c) ? Expr(0.0) : match.direction[c];
  return match;
}

} // namespace pinncheck::forms
