#include "proof/scalar_model.h"

#include "expression/calculus.h"
#include "numerics/dense.h"
#include "problem/flux_match.h"
#include "problem/pointwise.h"
#include "proof/branch_and_bound.h"
#include "proof/coefficient_range.h"
#include "proof/continuity.h"
#include "support/text.h"

namespace pinncheck {
namespace {

/// A coefficient that is proven to be below 1e-9 of the flux's own counts as rounding.
void check_no_tangential_part(const Problem& problem, int rule) {
  // In 1D the only derivative is the normal one, which the flux was matched in.
  for (int axis = 0; axis < problem.dim() && problem.dim() > 1; ++axis) {
    const Expr given = derivative(problem.boundary.rules[rule].flux[0], field(0, {axis}));
    const Expr size = derivative(problem.form.flux[0][axis], field(0, {axis}));
    if (!given.is(0) &&
        !(enclose_supremum(problem.domain, sides_of_rule(problem, rule), EnclosedFormula({}, {given / size}),
                           {2, deadline_in(20), 3e-10}, 8)
              .upper < 1e-9))
      throw Unproven("a natural condition may have a tangential derivative");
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
int sign_of(const Domain& domain, Expr e) {
  if (!e.has(uses::field))
    return least_over(domain, all_boxes(domain), e).value >= 0    ? 1
           : least_over(domain, all_boxes(domain), -e).value >= 0 ? -1
                                                                  : 0;
  const auto part = [&](int k) { return sign_of(domain, e.arguments()[k]); };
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
Expr linear_part(const Domain& domain, Expr slope) {
  if (!slope.has(uses::field))
    return slope;
  if (slope.op() == Op::add || slope.op() == Op::subtract)
    return linear_part(domain, slope.arguments()[0]) +
           linear_part(domain, slope.op() == Op::add ? slope.arguments()[1] : -slope.arguments()[1]);
  if (sign_of(domain, slope) <= 0)
    throw Unproven(
        "the nonlinear term is not seen to rise with the solution, so there may be several solutions");
  return 0.0;
}

void check_semilinear(const Problem& problem) {
  Exprs affine = problem.form.flux[0];
  for (const FaceRule& rule : problem.boundary.rules)
    append(affine, rule.imposed);
  for (int axis = 0; axis < problem.dim(); ++axis)
    affine.push_back(derivative(problem.form.source[0], field(0, {axis})) * field(0));
  const Exprs tests = branch_tests(problem.form.source);
  const Exprs nodes = nodes_of(problem.form.source);
  if (!std::all_of(affine.begin(), affine.end(), is_affine) ||
      std::any_of(nodes.begin(), nodes.end(), has_gap) ||
      (any_has(tests, uses::field) && may_jump(problem.form.source[0])))
    throw Unproven("the problem is nonlinear beyond a continuous term in the solution's value");
}

} // namespace

bool ScalarModel::has_natural_part() const {
  return std::any_of(beta.begin(), beta.end(), [](const auto& own) { return own.has_value(); });
}

void check_scalar_conditions(const Problem& problem) {
  if (!problem.obstacle.empty())
    throw Unproven("the problem has no weak form");
  if (problem.components() > 1)
    throw Unproven("the method covers scalar problems only");
  // Their kind was found at one point of each face.
  for (int k = 0; k < count(problem.boundary.rules); ++k) {
    const FaceRule& rule = problem.boundary.rules[k];
    for (const Expr written : rule.imposed) {
      const Expr row = expanded(written);
      const Expr slope =
          rule.target.empty() ? by_normal_derivative(row, 0, problem.dim()) : derivative(row, field(0));
      if (slope.has(uses::field) || (!rule.target.empty() && row.has(uses::field_derivative)) ||
          !(least_over(problem.domain, sides_of_rule(problem, k), call(Op::abs, slope) - 1e-100).value >= 0))
        throw Unproven("a condition may change its kind within a face");
    }
  }
}

ScalarModel scalar_model(const Problem& problem) {
  check_scalar_conditions(problem);
  for (const Expr factor : problem.form.outer_factors)
    if (factor.has(uses::region) || !is_continuous(factor))
      throw Unproven("a coefficient that may jump stands outside div");
  if (!problem.domain.mesh.periods.empty())
    throw Unproven("the method does not cover periodic parts");
  if (!problem.is_linear)
    check_semilinear(problem);
  const int dim = problem.dim();
  const Exprs& flux = problem.form.flux[0];
  const Expr reaction = linear_part(problem.domain, derivative(problem.form.source[0], field(0)));
  ScalarModel model{{}, reaction, {}, reaction};
  Expr outflow;
  for (int i = 0; i < dim; ++i) {
    for (int j = 0; j < dim; ++j) {
      const Expr entry = derivative(flux[i], field(0, {j}));
      const Expr mirror = derivative(flux[j], field(0, {i}));
      model.diffusion.push_back(entry == mirror ? entry : 0.5 * (entry + mirror));
    }
    // dot(b, grad v) v is half the divergence of b v^2, less half of div(b) v^2, if b is continuous.
    const Expr velocity = derivative(problem.form.source[0], field(0, {i})) + derivative(flux[i], field(0));
    if (may_jump(velocity))
      throw Unproven("the advection may jump, which would hide a term on the interface");
    model.sigma = model.sigma - 0.5 * spatial_derivative(velocity, i);
    outflow = outflow + velocity * normal(i);
  }
  for (int rule = 0; rule < count(problem.boundary.rules); ++rule) {
    const FaceRule& own = problem.boundary.rules[rule];
    if (own.target.empty())
      check_no_tangential_part(problem, rule);
    model.beta.push_back(own.target.empty() ? std::optional(0.5 * outflow - derivative(own.flux[0], field(0)))
                                            : std::nullopt);
  }
  return model;
}

} // namespace pinncheck
