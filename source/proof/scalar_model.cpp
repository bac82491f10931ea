#include "proof/scalar_model.h"

#include "enclosure/branch_and_bound.h"
#include "enclosure/coefficient_range.h"
#include "enclosure/continuity.h"
#include "expression/calculus.h"
#include "forms/flux_match.h"
#include "numerics/dense.h"
#include "problem/pointwise.h"
#include "support/containers.h"

namespace pinncheck::proof {
namespace {

/// A coefficient that is proven to be below 1e-9 of the flux's own counts as rounding.
void check_no_tangential_part(const forms::Formulation& formulation, int rule) {
  // In 1D the only derivative is the normal one, which the flux was matched in.
  for (int axis = 0; axis < formulation.dim() && formulation.dim() > 1; ++axis) {
    const Expr given = derivative(formulation.boundary.condition_sets[rule].flux[0], field(0, {axis}));
    const Expr size = derivative(formulation.form.flux[0][axis], field(0, {axis}));
    if (!given.is(0) &&
        !(enclosure::enclose_supremum(formulation.coarse_mesh(), enclosure::faces_of_set(formulation, rule),
                                      enclosure::EnclosedFormula({}, {given / size}),
                                      {2, enclosure::deadline_in(20), 3e-10}, 8)
              .upper < 1e-9))
      throw enclosure::Unproven("a natural condition may have a tangential derivative");
  }
}

/// Whether a node is undefined, or jumps, for some value of the solution.
bool has_gap(Expr node) {
  if (!node.has(uses::field))
    return false;
  if (node.op() == Op::divide)
    return node.arguments()[1].has(uses::field);
  if (node.op() != Op::power)
    return contains(std::array{Op::tan, Op::log, Op::sqrt, Op::atan2}, node.op());
  const Expr exponent = node.arguments()[1];
  return node.arguments()[0].has(uses::field) &&
         !(exponent.is_constant() && exponent.value() >= 0 &&
           (std::fmod(exponent.value(), 1) == 0 || node.arguments()[0].op() == Op::abs));
}

/// 1 if an expression is never negative, whatever the fields are; -1 if it is never positive; else 0.
int sign_of(const mesh::CoarseMesh& coarse_mesh, Expr e) {
  if (!e.has(uses::field))
    return enclosure::least_over(coarse_mesh, mesh::all_coarse_cells(coarse_mesh), e).value >= 0    ? 1
           : enclosure::least_over(coarse_mesh, mesh::all_coarse_cells(coarse_mesh), -e).value >= 0 ? -1
                                                                                                    : 0;
  const auto part = [&](int k) { return sign_of(coarse_mesh, e.arguments()[k]); };
  switch (e.op()) {
  case Op::exp:
  case Op::cosh:
  case Op::abs:
  case Op::sqrt: return 1;
  case Op::negate: return -part(0);
  case Op::power:
    return e.arguments()[1].is_constant() && std::fmod(e.arguments()[1].value(), 2) == 0
               ? 1
               : std::max(part(0), 0);
  case Op::multiply:
  case Op::divide: return e.arguments()[0] == e.arguments()[1] ? 1 : part(0) * part(1);
  case Op::add: return (part(0) + part(1)) / 2;
  case Op::subtract: return (part(0) - part(1)) / 2;
  default: return 0;
  }
}

/// The summands of `slope` that hold no field. Throws Unproven unless the others are never negative.
Expr linear_part(const mesh::CoarseMesh& coarse_mesh, Expr slope) {
  if (!slope.has(uses::field))
    return slope;
  if (slope.op() == Op::add || slope.op() == Op::subtract)
    return linear_part(coarse_mesh, slope.arguments()[0]) +
           linear_part(coarse_mesh, slope.op() == Op::add ? slope.arguments()[1] : -slope.arguments()[1]);
  if (sign_of(coarse_mesh, slope) <= 0)
    throw enclosure::Unproven(
        "the nonlinear term is not seen to rise with the solution, so there may be several solutions");
  return 0.0;
}

void check_semilinear(const forms::Formulation& formulation) {
  Exprs affine = formulation.form.flux[0];
  for (const forms::BoundaryConditions& rule : formulation.boundary.condition_sets)
    append(affine, rule.imposed);
  for (int axis = 0; axis < formulation.dim(); ++axis)
    affine.push_back(derivative(formulation.form.source[0], field(0, {axis})) * field(0));
  const Exprs tests = branch_tests(formulation.form.source);
  const Exprs nodes = nodes_of(formulation.form.source);
  if (!std::all_of(affine.begin(), affine.end(), is_affine) ||
      std::any_of(nodes.begin(), nodes.end(), has_gap) ||
      (any_has(tests, uses::field) && enclosure::may_jump(formulation.form.source[0])))
    throw enclosure::Unproven("the problem is nonlinear beyond a continuous term in the solution's value");
}

} // namespace

bool ScalarModel::has_natural_part() const {
  return std::any_of(beta.begin(), beta.end(), [](const auto& own) { return own.has_value(); });
}

void check_scalar_conditions(const forms::Formulation& formulation) {
  if (formulation.obstacle)
    throw enclosure::Unproven("the problem has no weak form");
  if (formulation.components() > 1)
    throw enclosure::Unproven("the method covers scalar problems only");
  // Their kind was found at one point of each face.
  for (int k = 0; k < count(formulation.boundary.condition_sets); ++k) {
    const forms::BoundaryConditions& rule = formulation.boundary.condition_sets[k];
    for (const Expr written : rule.imposed) {
      const Expr row = expanded(written);
      const Expr slope = rule.dirichlet_values.empty()
                             ? forms::by_normal_derivative(row, 0, formulation.dim())
                             : derivative(row, field(0));
      if (slope.has(uses::field) || (!rule.dirichlet_values.empty() && row.has(uses::field_derivative)) ||
          !(enclosure::least_over(formulation.coarse_mesh(), enclosure::faces_of_set(formulation, k),
                                  call(Op::abs, slope) - 1e-100)
                .value >= 0))
        throw enclosure::Unproven("a condition may change its kind within a face");
    }
  }
}

ScalarModel scalar_model(const forms::Formulation& formulation) {
  check_scalar_conditions(formulation);
  for (const Expr factor : formulation.form.outer_factors)
    if (factor.has(uses::region) || !enclosure::is_continuous(factor))
      throw enclosure::Unproven("a coefficient that may jump stands outside div");
  if (!formulation.coarse_mesh().input.periods.empty())
    throw enclosure::Unproven("the method does not cover periodic parts");
  if (!formulation.is_linear)
    check_semilinear(formulation);
  const int dim = formulation.dim();
  const Exprs& flux = formulation.form.flux[0];
  const Expr reaction =
      linear_part(formulation.coarse_mesh(), derivative(formulation.form.source[0], field(0)));
  ScalarModel model{{}, reaction, {}, reaction};
  Expr outflow;
  for (int i = 0; i < dim; ++i) {
    for (int j = 0; j < dim; ++j) {
      const Expr entry = derivative(flux[i], field(0, {j}));
      const Expr mirror = derivative(flux[j], field(0, {i}));
      model.diffusion.push_back(entry == mirror ? entry : 0.5 * (entry + mirror));
    }
    // dot(b, grad v) v is half the divergence of b v^2, less half of div(b) v^2, if b is continuous.
    const Expr velocity =
        derivative(formulation.form.source[0], field(0, {i})) + derivative(flux[i], field(0));
    if (enclosure::may_jump(velocity))
      throw enclosure::Unproven("the advection may jump, which would hide a term on the interface");
    model.sigma = model.sigma - 0.5 * spatial_derivative(velocity, i);
    outflow = outflow + velocity * normal(i);
  }
  for (int rule = 0; rule < count(formulation.boundary.condition_sets); ++rule) {
    const forms::BoundaryConditions& own = formulation.boundary.condition_sets[rule];
    if (own.dirichlet_values.empty())
      check_no_tangential_part(formulation, rule);
    model.beta.push_back(own.dirichlet_values.empty()
                             ? std::optional(0.5 * outflow - derivative(own.flux[0], field(0)))
                             : std::nullopt);
  }
  return model;
}

} // namespace pinncheck::proof
