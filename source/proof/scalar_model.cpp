#include "proof/scalar_model.h"

#include "expression/calculus.h"
#include "numerics/dense.h"
#include "problem/pointwise.h"
#include "support/text.h"

namespace pinncheck {
namespace {

void check_no_tangential_part(const Problem& problem, int rule) {
  std::vector<Patch> sides = boundary_sides(problem.domain);
  std::erase_if(sides,
                [&](const Patch& side) { return problem.boundary.rule_of(problem.domain, side) != rule; });
  const std::vector<Sample> points = survey(problem.domain, sides);
  // In 1D the only derivative is the normal one, which the flux was matched in.
  for (int axis = 0; axis < problem.dim() && problem.dim() > 1; ++axis) {
    const Expr given = derivative(problem.boundary.rules[rule].flux[0], field(0, {axis}));
    Expr size;
    for (const Expr flux : problem.form.flux[0])
      size = size + call(Op::abs, derivative(flux, field(0, {axis})));
    if (!given.is(0) && !vanishes((given + 1e-2 * size) - 1e-2 * size, points))
      throw Unproven("a natural condition has a tangential derivative");
  }
}

} // namespace

bool may_jump(Expr expression) {
  const Exprs nodes = nodes_of({expression});
  return expression.has(uses::region) || std::any_of(nodes.begin(), nodes.end(), [](Expr node) {
           return contains(std::array{Op::less, Op::less_equal, Op::equal, Op::select, Op::atan2}, node.op());
         });
}

Table matrix_below(const std::vector<Interval>& ranges, int dim) {
  Table matrix(dim, dim);
  for (int i = 0; i < dim; ++i) {
    Interval diagonal = ranges[i * dim + i].lower;
    for (int j = 0; j < dim; ++j) {
      const Interval& range = ranges[std::min(i, j) * dim + std::max(i, j)];
      matrix[i][j] = range.middle();
      diagonal = i == j ? diagonal : diagonal - range.radius();
    }
    matrix[i][i] = diagonal.lower;
  }
  return matrix;
}

double least_eigenvalue(const Table& matrix) {
  // LAPACK's eigenvalues are those of a matrix within a few roundings of this one.
  const std::vector<double> spectrum = symmetric_eigenvalues(matrix);
  return spectrum.front() - 1e-13 * std::max(-spectrum.front(), spectrum.back());
}

ScalarModel scalar_model(const Problem& problem) {
  if (!problem.obstacle.empty())
    throw Unproven("the problem has no weak form");
  if (problem.components() > 1)
    throw Unproven("the method covers scalar problems only");
  if (!problem.is_linear)
    throw Unproven("the problem is nonlinear");
  const int dim = problem.dim();
  const Exprs& flux = problem.form.flux[0];
  ScalarModel model{{}, derivative(problem.form.source[0], field(0)), {}};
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
