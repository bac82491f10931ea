#pragma once

/// Scalar problems of second order, and the quadratic form that their bounds all start from.
///
/// The problem has one component u, and is
///   -div flux(u) + source(u) = 0,     flux(u) = A grad u + p u + (data),
///                                     source(u) = q . grad u + s(x, u),
/// with u = g_D on the Dirichlet faces, and flux(u) . n = g_N(x, u) on the others, the natural faces.
/// V and int_N are as in quadratic_form.h. A weak solution has R(u; v) = 0 for all v in V, where
///   R(u; v) = int flux(u) . grad v + source(u) v - int_N g_N(u) v.
///
/// Theorem. Suppose that g_N is affine in u, that p + q is continuous, and that s is continuous in u with
/// ds/du >= c0(x) for all u. Then, for any two functions with a difference v = u1 - u2 in V,
///   R(u1; v) - R(u2; v) >= a(v, v) = int A grad v . grad v + sigma v^2 + int_N beta v^2,
///   sigma = c0 - div(p + q) / 2,      beta = (p + q) . n / 2 - dg_N/du.
/// For a linear problem this is an equality. If p + q is not periodic, then half the mismatch of (p + q) . n
/// counts as a further beta on the periodic faces.

#include "enclosure/unproven.h"
#include "numerics/interval.h"
#include "proof/common/quadratic_form.h"

namespace pinncheck::proof {

/// The index of u among the components. Whatever uses it holds for scalar problems only.
constexpr int scalar_component = 0;

/// The symbol of u, or of one of its derivatives.
inline Expr unknown(Partial partial = {}) {
  return field(scalar_component, std::move(partial));
}
/// flux(u), with one entry for each axis.
inline const Exprs& flux_of(const forms::Formulation& formulation) {
  return formulation.form.flux[scalar_component];
}
inline Expr source_of(const forms::Formulation& formulation) {
  return formulation.form.source[scalar_component];
}

inline bool is_dirichlet(const forms::BoundaryConditions& conditions) {
  return !conditions.dirichlet_values.empty();
}
/// g_D. The conditions must be Dirichlet's.
inline Expr dirichlet_value(const forms::BoundaryConditions& conditions) {
  return conditions.dirichlet_values.at(scalar_component);
}
/// g_N(u). It is zero on a Dirichlet face.
inline Expr natural_flux(const forms::BoundaryConditions& conditions) {
  return conditions.flux[scalar_component];
}

struct ScalarModel : QuadraticForm {
  /// source(u), p and q.
  Expr source = {};
  Exprs p = {};
  Exprs q = {};
  /// c0.
  Expr reaction = {};
  /// For each part of the boundary: -dg_N/du, or zero.
  Exprs robin = {};
  /// At least the mismatch of p . n between periodic faces, and that of q . n.
  double periodic_mismatch = 0;
  /// Whether A is symmetric as it stands in the flux, and p and q vanish.
  bool is_symmetric = true;

  /// The same model with another c0.
  [[nodiscard]] ScalarModel with_reaction(Expr lower_bound) const;
  /// A number B >= 0 with beta >= -B, on the natural faces and on the periodic ones.
  [[nodiscard]] double negative_part_of_beta() const;
};

/// Throws Unproven if the velocity may jump.
Expr divergence_of(const Exprs& velocity);

/// Collective. For a system of one function and one equation. Checks the hypotheses of the theorem but that
/// on ds/du, and throws Unproven if one fails. ds/du itself stands for c0, so for a nonlinear problem
/// `reaction` and `sigma` hold u. slope_bound.h has what can take its place.
ScalarModel semilinear_model(const DivergenceSystem& system);

/// Collective. The model of a stationary scalar problem, with a c0 that holds for all u. Throws Unproven if
/// there is none.
ScalarModel scalar_model(const forms::Formulation& formulation);

} // namespace pinncheck::proof
