#include "proof/uniform_bound.h"

#include "expression/calculus.h"
#include "problem/enclose.h"
#include "proof/scalar_model.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck {
namespace {

/// The rows are A, then c and c - div b, then the gradient of A, for -div(A grad u) + dot(b, grad u) + c u.
Exprs coefficient_rows(const Problem& problem, const ScalarModel& model) {
  const Form& form = problem.form;
  Expr reaction = derivative(form.source[0], field(0));
  Expr spread;
  Exprs slopes;
  for (int axis = 0; axis < problem.dim(); ++axis) {
    const Expr carried = derivative(form.flux[0][axis], field(0));
    if (may_jump(carried) || may_jump(at_zero_fields(form.flux[0][axis])))
      throw Unproven("the flux may jump, which no residual inside the cells sees");
    reaction = reaction - spatial_derivative(carried, axis);
    spread = spread + spatial_derivative(derivative(form.source[0], field(0, {axis})) - carried, axis);
    for (int j = 0; j < problem.dim(); ++j) {
      const Expr entry = derivative(form.flux[0][axis], field(0, {j}));
      if (may_jump(entry))
        throw Unproven(
            "a coefficient may jump, and no residual inside the cells sees the flux across the jump");
      append(slopes, with_partials({entry}, problem.dim(), 1));
    }
  }
  Exprs rows = model.diffusion;
  append(rows, {reaction, reaction - spread});
  append(rows, slopes);
  return rows;
}

/// A lower bound on A's eigenvalues over a patch, if that is positive and the other hypotheses hold there.
double diffusion_on(const PatchEncloser& encloser, const Tape& tape, const Patch& patch, int dim) {
  const EnclosedPatch enclosed = encloser(patch);
  const IntervalPoint x{enclosed.x[0].range(), enclosed.x[1].range(), enclosed.x[2].range()};
  const std::vector<Interval> ranges = enclose(tape, x, {}, *enclosed.regions);
  const bool is_bounded =
      std::all_of(ranges.begin(), ranges.end(), [](const Interval& range) { return range.is_finite(); });
  const bool is_damped = ranges[dim * dim].lower >= 0 && ranges[dim * dim + 1].lower >= 0;
  const double least = is_bounded ? least_eigenvalue(matrix_below(ranges, dim)) : 0;
  if (is_damped && least > 0)
    return least;
  if (patch.size > 0x1p-4) {
    double finer = HUGE_VAL;
    for (const Patch& child : children(patch, dim))
      finer = std::min(finer, diffusion_on(encloser, tape, child, dim));
    return finer;
  }
  throw Unproven(fmt::format("{} near {}",
                             !is_bounded ? "a coefficient or its gradient may be unbounded"
                             : is_damped ? "the diffusion may vanish"
                                         : "c or c - div(b) may be negative",
                             describe({x[0].middle(), x[1].middle(), x[2].middle()}, dim)));
}

} // namespace

UniformConstants uniform_constants(const Problem& problem, const Ansatz& ansatz) {
  const ScalarModel model = scalar_model(problem);
  if (std::any_of(model.beta.begin(), model.beta.end(), [](const auto& beta) { return beta.has_value(); }) ||
      !problem.domain.mesh.periods.empty())
    throw Unproven("the maximum principle needs values on the whole boundary");
  if (ansatz.has_branches())
    throw Unproven("the network has branches, so its gradient may jump");
  const int dim = problem.dim();
  const Tape tape(coefficient_rows(problem, model));
  const PatchEncloser encloser(problem.domain, 4);
  double diffusion = HUGE_VAL;
  Interval volume;
  for (const Patch& box : all_boxes(problem.domain)) {
    diffusion = std::min(diffusion, diffusion_on(encloser, tape, box, dim));
    volume = volume + encloser(box).volume.mean();
  }
  const Interval pi = pi_interval();
  const Interval radius = pow(volume.upper / (dim == 1   ? Interval(2)
                                              : dim == 2 ? pi
                                                         : 4.0 * pi / 3.0),
                              1.0 / Interval(dim));
  const Interval squared = dim == 1   ? radius * square(radius) / 6.0
                           : dim == 2 ? square(radius) / (8.0 * pi)
                                      : radius / (12.0 * pi);
  return {(sqrt(squared) / diffusion).upper,
          (square(radius) / (2.0 * dim) / diffusion).upper,
          {{"linear and scalar, with values on the whole boundary", "read from the equations"},
           {"the network and the coefficients have no jump", "their formulas have no branch"},
           {fmt::format("the diffusion is at least about {:.3g}, with a bounded gradient", diffusion),
            "intervals on every cell"},
           {"c >= 0 and c - div(b) >= 0", "intervals on every cell"}}};
}

} // namespace pinncheck
