// Proof. The data cancel in the difference, and (s(u1) - s(u2)) v >= c0 v^2 by the mean value theorem. So
//   R(u1; v) - R(u2; v) >= int A grad v . grad v + (p + q) . grad v v + c0 v^2 - int_N dg_N/du v^2.
// Only the symmetric part of A counts in the first term. In the second, grad v v = grad(v^2) / 2, so that
//   int (p + q) . grad v v = int_N (p + q) . n v^2 / 2 - int div(p + q) v^2 / 2.
// On periodic faces the two sides cancel, but for the mismatch of (p + q) . n. If p + q jumped, this would
// leave a term on the interface, which no symbolic divergence shows. A jump by way of a pole, such as that of
// abs(x) / x, passes the check here. It leaves a pole in sigma, which every theorem that uses the divergence
// must enclose.

#include "proof/common/scalar_model.h"

#include "enclosure/coefficient_range.h"
#include "expression/calculus.h"
#include "proof/common/conditions.h"
#include "proof/common/residual_bounds.h"
#include "proof/common/slope_bound.h"
#include "support/containers.h"

namespace pinncheck::proof {
namespace {

/// Throws Unproven unless s is the only nonlinear term.
void check_semilinear(const DivergenceSystem& system) {
  Exprs must_be_affine = system.flux[0];
  // q u is affine only if q does not depend on u or its gradient.
  for (int axis = 0; axis < system.dim(); ++axis)
    must_be_affine.push_back(derivative(system.source[0], unknown({axis})) * unknown());
  if (!std::ranges::all_of(must_be_affine, is_affine) || may_jump_with_fields(system.source[0]))
    throw enclosure::Unproven("the problem is nonlinear beyond a continuous term in the solution itself, "
                              "such as u^3, which is all that the theorem allows");
}

} // namespace

Expr divergence_of(const Exprs& velocity) {
  Expr sum;
  for (int axis = 0; axis < count(velocity); ++axis) {
    if (may_jump_in_space(velocity[axis]))
      throw enclosure::Unproven("the advection may jump, which would hide a term on the interface");
    sum = sum + spatial_derivative(velocity[axis], axis);
  }
  return sum;
}

ScalarModel ScalarModel::with_reaction(Expr lower_bound) const {
  Exprs velocity;
  for (int axis = 0; axis < dim(); ++axis)
    velocity.push_back(q[axis] + p[axis]);
  ScalarModel model = *this;
  model.reaction = lower_bound;
  model.sigma = lower_bound - 0.5 * divergence_of(velocity);
  return model;
}

double ScalarModel::negative_part_of_beta() const {
  double minimum = 0;
  for (int part = 0; part < count(beta); ++part)
    if (const std::optional<Expr>& entry = beta[part])
      minimum = std::min(minimum, enclosure::least_over(*problem, faces_of(part), *entry).value);
  return std::max(-minimum, periodic_mismatch);
}

ScalarModel semilinear_model(const DivergenceSystem& system) {
  check_semilinear(system);
  const int dim = system.dim();
  const Exprs& flux = system.flux[0];
  ScalarModel model;
  model.problem = system.problem;
  model.part_of_input_face = system.part_of_input_face;
  model.source = system.source[0];
  Expr normal_velocity;
  for (int i = 0; i < dim; ++i) {
    for (int j = 0; j < dim; ++j) {
      const Expr entry = derivative(flux[i], unknown({j}));
      const Expr transposed = derivative(flux[j], unknown({i}));
      model.diffusion.push_back(entry == transposed ? entry : 0.5 * (entry + transposed));
      model.is_symmetric = model.is_symmetric && entry == transposed;
    }
    model.p.push_back(derivative(flux[i], unknown()));
    model.q.push_back(derivative(model.source, unknown({i})));
    model.is_symmetric = model.is_symmetric && model.p[i].is(0) && model.q[i].is(0);
    normal_velocity = normal_velocity + (model.q[i] + model.p[i]) * normal(i);
  }
  for (const BoundaryPart& part : system.parts) {
    const std::optional<Expr>& given = part.normal_fluxes[0];
    model.robin.push_back(given ? -derivative(*given, unknown()) : 0.0);
    model.beta.push_back(given ? std::optional(0.5 * normal_velocity + model.robin.back()) : std::nullopt);
  }
  const Exprs normal_velocities{dot(model.p, normal_vector(dim)), dot(model.q, normal_vector(dim))};
  model.periodic_mismatch = bound_periodic_mismatch(*system.problem, normal_velocities);
  return model.with_reaction(derivative(model.source, unknown()));
}

ScalarModel scalar_model(const forms::Formulation& formulation) {
  if (formulation.problem.evolution)
    throw enclosure::Unproven("the method covers stationary problems only");
  if (!formulation.obstacle && formulation.components() > 1)
    throw enclosure::Unproven("the method covers scalar problems only");
  const ScalarModel model = semilinear_model(divergence_system(formulation));
  const std::optional<Expr> reaction = global_slope_bound(formulation.problem, model.source);
  if (!reaction)
    throw enclosure::Unproven(
        "the nonlinear term is not proven to increase with the solution, so there may be several solutions");
  return model.with_reaction(*reaction);
}

} // namespace pinncheck::proof
