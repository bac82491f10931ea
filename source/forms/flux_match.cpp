#include "forms/flux_match.h"

#include "expression/calculus.h"
#include "support/containers.h"

namespace pinncheck::forms {
namespace {

/// Gauss-Jordan elimination on expressions. The last entry of each row is its right side. Expressions cannot
/// be searched for a large pivot, so the caller gives an order of the diagonal in which none vanishes.
Exprs solve_symbolically(std::vector<Exprs> rows, const std::vector<int>& pivots) {
  for (const int pivot : pivots)
    for (const int other : pivots) {
      if (other == pivot)
        continue;
      const Expr factor = rows[other][pivot] / rows[pivot][pivot];
      for (int k = 0; k < count(rows[other]); ++k)
        rows[other][k] = k == pivot ? Expr(0.0) : rows[other][k] - factor * rows[pivot][k];
    }
  Exprs solution;
  for (int k = 0; k < count(rows); ++k)
    solution.push_back(rows[k].back() / rows[k][k]);
  return solution;
}

/// The normal flux of a curl-curl field is tangential, so its diagonal block annihilates the normal n. Adding
/// trace * n n^T makes the block regular, and changes no tangential solution.
void regularize_curl_block(std::vector<Exprs>& rows, int first, int dim) {
  Expr trace;
  for (int i = first; i < first + dim; ++i)
    trace = trace + rows[i][i];
  for (int i = 0; i < dim; ++i)
    for (int j = 0; j < dim; ++j)
      rows[first + i][first + j] = rows[first + i][first + j] + trace * normal(i) * normal(j);
}

} // namespace

Expr by_normal_derivative(Expr expression, int component, int dim) {
  return by_directional_derivative(expression, component, 1, normal_vector(dim));
}

FluxMatch match_flux(Expr residual, const DivergenceForm& form) {
  const int dim = form.dim();
  const int n_components = form.components();
  // What is combined: the normal flux of each component, or for a multiplier its constraint.
  Exprs candidates;
  std::vector<int> pivots;
  for (int c = 0; c < n_components; ++c) {
    // A multiplier's diagonal entry is zero until the others are eliminated, so it comes last.
    if (form.is_multiplier(c)) {
      candidates.push_back(form.strong[c]);
      pivots.push_back(c);
    } else {
      candidates.push_back(form.normal_flux(c));
      pivots.insert(pivots.begin(), c);
    }
  }

  // Row c demands the same dependence on multiplier c, or on the normal derivative of component c.
  std::vector<Exprs> rows(n_components);
  for (int c = 0; c < n_components; ++c) {
    const auto dependence = [&](Expr expression) {
      return form.is_multiplier(c) ? derivative(expression, field(c))
                                   : by_normal_derivative(expression, c, dim);
    };
    std::ranges::transform(candidates, std::back_inserter(rows[c]), dependence);
    rows[c].push_back(dependence(residual));
    // No flux holds the gradient of a component that is only transported, so it has no part in the match.
    if (!form.is_multiplier(c) && rows[c][c].is(0)) {
      rows[c] = Exprs(n_components + 1);
      rows[c][c] = 1.0;
    }
  }
  for (int k = 0; k < count(form.curl_components); k += dim)
    regularize_curl_block(rows, form.curl_components[k], dim);

  Exprs direction = solve_symbolically(rows, pivots);
  const Expr value = dot(direction, candidates) - residual;
  // The solution satisfies the constraints, so their multiples drop out.
  for (int c = 0; c < n_components; ++c)
    if (form.is_multiplier(c))
      direction[c] = 0.0;
  return {direction, value};
}

} // namespace pinncheck::forms
