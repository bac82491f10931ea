#pragma once

/// The class of problems that the bounds on the error cover, and the quadratic form that they all start from.
///
/// The problem has one component u, and is
///   -div flux(u) + source(u) = 0,     flux(u) = A grad u + p u + (data),
///                                     source(u) = q . grad u + s(x, u),
/// with u = g_D on the Dirichlet faces, and flux(u) . n = g_N(x, u) on the others, the natural faces.
/// V is the space of functions in H1 that vanish on the Dirichlet faces. A weak solution has R(u; v) = 0 for
/// all v in V, where int_N is the integral over the natural faces, and
///   R(u; v) = int flux(u) . grad v + source(u) v - int_N g_N(u) v.
///
/// Theorem. Suppose that g_N is affine in u, that p + q is continuous, and that s is continuous in u with
/// ds/du >= c0(x) for all u. Then, for any two functions with a difference v = u1 - u2 in V,
///   R(u1; v) - R(u2; v) >= a(v, v) = int A grad v . grad v + sigma v^2 + int_N beta v^2,
///   sigma = c0 - div(p + q) / 2,      beta = (p + q) . n / 2 - dg_N/du.
/// For a linear problem this is an equality. Every bound holds for every weak solution; none proves that a
/// nonlinear problem has one.

#include "enclosure/unproven.h"
#include "forms/formulation.h"
#include "numerics/interval.h"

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

/// The conditions on a face of the boundary.
inline const forms::BoundaryConditions& conditions_on(const forms::Formulation& formulation,
                                                      const mesh::Subface& face) {
  return formulation.boundary.condition_sets[formulation.boundary.set_of(formulation.coarse_mesh(), face)];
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

/// Whether the residual of a condition is proven not to depend on u anywhere on the faces of a set.
bool says_nothing(const forms::Formulation& formulation, int condition_set, Expr residual);

/// The natural faces of a subcell.
std::vector<mesh::Subface> natural_faces(const forms::Formulation& formulation, const mesh::Subcell& cell);

/// The coefficients of a(v, v), as expressions without fields.
struct ScalarModel {
  /// The symmetric part of A, row by row.
  Exprs diffusion;
  Expr sigma;
  /// For each set of boundary conditions; empty for a Dirichlet set.
  std::vector<std::optional<Expr>> beta;
  /// c0. For a linear problem it is ds/du itself.
  Expr reaction;

  [[nodiscard]] bool has_natural_part() const;
  /// The lower triangular L with L L^T = `diffusion`, row by row. So A v . v = |L^T v|^2.
  [[nodiscard]] Exprs diffusion_factor(int dim) const;
};

/// Throws Unproven unless the problem is scalar and has a weak form, and each face of the boundary is a
/// Dirichlet face or a natural face at all of its points.
void check_scalar_conditions(const forms::Formulation& formulation);

/// Collective. Checks that, and the hypotheses of the theorem; throws Unproven if one fails.
ScalarModel scalar_model(const forms::Formulation& formulation);

} // namespace pinncheck::proof
