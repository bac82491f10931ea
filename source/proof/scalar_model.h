#pragma once

#include "enclosure/unproven.h"
#include "forms/formulation.h"
#include "numerics/interval.h"

namespace pinncheck::proof {

/// A linear scalar operator, by its quadratic form:
/// a(v, v) = the integral of dot(A grad v, grad v) + sigma v^2, plus that of beta v^2 over the natural faces.
struct ScalarModel {
  /// The symmetric part of A, row by row.
  Exprs diffusion;
  Expr sigma;
  /// For each rule of the boundary; empty where the value is given.
  std::vector<std::optional<Expr>> beta;
  /// The source's derivative by the solution, or for a semilinear problem a lower bound on that.
  Expr reaction;

  [[nodiscard]] bool has_natural_part() const;
};

/// Throws Unproven unless the problem is scalar, and each face has either its value or its flux given all
/// over.
void check_scalar_conditions(const forms::Formulation& formulation);

/// Collective. Throws Unproven if the problem is not of this kind. A further term in the source that rises
/// with the solution is allowed and left out: the difference of two states then meets a larger sigma.
ScalarModel scalar_model(const forms::Formulation& formulation);

} // namespace pinncheck::proof
