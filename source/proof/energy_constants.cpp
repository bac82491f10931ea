#include "proof/energy_constants.h"

#include "proof/coefficient_range.h"
#include "proof/coercivity_bound.h"
#include "proof/enclosed_patch.h"
#include "proof/taylor_arithmetic.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck {
namespace {

/// A function that vanishes on the whole boundary extends by zero to the box round the domain.
double eigenvalue_of_box(const Domain& domain) {
  Interval sum;
  for (int axis = 0; axis < domain.dim(); ++axis) {
    const Interval width = -Interval(least_over(domain, all_boxes(domain), -coordinate(axis)).value) -
                           least_over(domain, all_boxes(domain), coordinate(axis)).value;
    sum = sum + square(pi_interval() / width);
  }
  return sum.lower;
}

/// On the unit cube, the integral of v^2 over a side is at most that of v^2 + 2 |v| |dv/dt| over the cube.
/// Returns the largest factors, over the boxes, that mapping this puts on |v|^2 and on 2 |v| |grad v|.
std::array<double, 2> trace_factors(const Domain& domain, const std::function<bool(const Patch&)>& counts) {
  const PatchEncloser encloser(domain, 4);
  std::array<double, 2> largest{};
  for (const Patch& box : all_boxes(domain)) {
    std::array<Interval, 2> sums;
    for (Patch side = box; ++side.side < 2 * domain.dim();) {
      if (!counts(side))
        continue;
      double volume = HUGE_VAL;
      double depth = 0;
      for (const Patch& part : children(box, domain.dim())) {
        const EnclosedPatch cube = encloser(part);
        const ModelVector& across = cube.tangents[side.side / 2];
        volume = std::min(volume, cube.stretch.range().lower);
        depth = std::max(depth, sqrt(dot(across, across)).range().upper);
      }
      const Interval ratio =
          volume > 0 ? Interval(encloser(side).stretch.range().upper) / volume : Interval::whole();
      sums = {sums[0] + ratio, sums[1] + ratio * depth};
    }
    largest = {std::max(largest[0], sums[0].upper), std::max(largest[1], sums[1].upper)};
  }
  return largest;
}

} // namespace

EnergyConstants energy_constants(const Problem& problem, const ScalarModel& model) {
  const Domain& domain = problem.domain;
  EnergyConstants constants{least_diffusion(domain, model.diffusion)};
  const double sigma = least_over(domain, all_boxes(domain), model.sigma).value;
  double beta = 0;
  ScalarModel cut = model;
  for (int rule = 0; rule < count(model.beta); ++rule)
    if (const std::optional<Expr>& own = model.beta[rule]) {
      beta = std::min(beta, least_over(domain, sides_of_rule(problem, rule), *own).value);
      cut.beta[rule] = Expr::make(Op::max, {*own, 0.0});
    }
  // The form with beta cut off is at least `least` |v|^2.
  const double spread = model.has_natural_part() ? 0 : eigenvalue_of_box(domain);
  double least = (Interval(constants.diffusion) * spread + sigma).lower;
  std::string evidence = model.has_natural_part() ? "intervals on every cell" : "the box round the domain";
  try {
    if (model.has_natural_part() || sigma < 0)
      if (const double found = prove_least_eigenvalue(problem, cut); found > least)
        std::tie(least, evidence) =
            std::pair{found, "Crouzeix-Raviart elements and a Cholesky factorisation"};
  } catch (const Unproven&) {
    if (!(least > 0))
      throw;
  }
  const Interval friedrichs = 1.0 / sqrt(Interval(least));
  const auto trace_over = [&](const std::function<bool(const Patch&)>& counts) {
    const auto [on_value, on_gradient] = trace_factors(domain, counts);
    return sqrt(max(on_value * square(friedrichs) +
                        2.0 * (on_gradient * friedrichs) / sqrt(Interval(constants.diffusion)),
                    0.0));
  };
  const Interval trace = trace_over([&](const Patch& side) {
    return domain.boxes[side.box].neighbours[side.side] < 0 &&
           model.beta[problem.boundary.rule_of(domain, side)];
  });
  constants.friedrichs = friedrichs.upper;
  constants.trace = trace.upper;
  constants.coercivity = (1.0 / (1.0 - std::min(sigma, 0.0) / Interval(least)) + beta * square(trace)).lower;
  if (!(constants.coercivity > 0))
    throw Unproven("the boundary term beta + dot(b, n)/2 is too negative for coercivity to be proven");
  // In 1D the same bound holds at any point of a cell.
  if (domain.dim() == 1)
    constants.embedding = trace_over([](const Patch& side) { return side.side == 0; }).upper;
  constants.hypotheses = {
      {problem.is_linear ? "the problem is linear and scalar"
                         : "the problem is scalar, and its nonlinear term rises with the solution",
       "the equations"},
      {fmt::format("the diffusion is at least about {:.3g}", constants.diffusion), "intervals on every cell"},
      {fmt::format("the operator is coercive: its least eigenvalue is at least about {:.3g}", least),
       evidence}};
  return constants;
}

} // namespace pinncheck
