#pragma once

#include "numerics/interval.h"
#include "problem/problem.h"
#include "proof/unproven.h"

namespace pinncheck {

/// A linear scalar operator, by its quadratic form:
/// a(v, v) = the integral of dot(A grad v, grad v) + sigma v^2, plus that of beta v^2 over the natural faces.
struct ScalarModel {
  /// The symmetric part of A, row by row.
  Exprs diffusion;
  Expr sigma;
  /// For each rule of the boundary; empty where the value is given.
  std::vector<std::optional<Expr>> beta;
};

/// Throws Unproven if the problem is not of this kind.
ScalarModel scalar_model(const Problem& problem);

/// Whether an expression could jump. abs, min and max are continuous.
bool may_jump(Expr expression);

/// A constant symmetric matrix below every symmetric one with entries in `ranges`, by Gershgorin's theorem.
Table matrix_below(const std::vector<Interval>& ranges, int dim);

/// A lower bound on the eigenvalues of a small symmetric matrix.
double least_eigenvalue(const Table& matrix);

} // namespace pinncheck
