#include "fem/marching.h"

#include "fem/newton.h"
#include "mesh/bounding_box.h"
#include "support/containers.h"

namespace pinncheck::fem {

std::optional<DofVector> marched_start(const forms::Formulation& formulation,
                                       const Discretization& discretization, const DofVector& first_guess) {
  // Of the interval. All are empirical, and decide only the effort.
  constexpr double first_step = 1.0 / 16;
  constexpr double least_step = 1.0 / 4096;
  constexpr int max_attempts = 400;
  const std::vector<forms::SideCondition>& conditions = formulation.side_conditions;
  if (conditions.empty() ||
      std::ranges::count(conditions, conditions[0].at, &forms::SideCondition::at) < count(conditions))
    return std::nullopt;
  const Expr distance =
      call(Op::abs, coordinate(0) - conditions[0].at[0]) / mesh::diameter(formulation.coarse_mesh().input);

  forms::VariationalProblem part = discretization.problem();
  PiecewisePolynomial solution = discretization.to_piecewise(first_guess);
  double reached = 0;
  double step = first_step;
  for (int attempt = 0; attempt < max_attempts && step >= least_step; ++attempt) {
    Exprs equations = formulation.form.strong;
    for (int c = 0; c < count(equations); ++c)
      if (const int order = formulation.form.orders[c]; order > 0)
        equations[c] =
            select(compare(Op::less, distance, reached + step), equations[c], field(c, Partial(order, 0)));
    part.form.cells = {{forms::source_integrand(equations)}};
    const Discretization of_part(part, discretization.triangulation(), discretization.degree());
    try {
      solution = of_part.to_piecewise(
          solve_by_newton(of_part, of_part.approximate(as_function(solution)), Continuation::forbidden)
              .solution.x);
    } catch (const NoConvergence&) {
      step /= 2;
      continue;
    }
    reached += step;
    step = std::min(first_step, 2 * step);
    if (reached >= 1)
      return discretization.approximate(as_function(solution));
  }
  return std::nullopt;
}

} // namespace pinncheck::fem
