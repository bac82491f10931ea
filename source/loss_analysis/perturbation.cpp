#include "loss_analysis/perturbation.h"

#include "loss_analysis/inequalities.h"
#include "measure/maximize.h"
#include "measure/residuals.h"
#include "problem/enclose.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/parallel.h"
#include "support/text.h"
#include <fmt/format.h>
#include <numbers>

namespace pinncheck::loss_analysis {

PerturbationShape normalized_shape(const problem::Problem& problem, const std::string& name, Exprs entries) {
  entries.resize(problem.components(), entries[0]);
  const problem::Formula formula(problem::Ansatz{}, entries);
  const measure::Integrand squares = [&](int, const mesh::MappedPoints& at) {
    return measure::grouped_squares(formula(at), {count(entries)});
  };
  const measure::Peak peak = measure::maximize(
      problem.coarse_mesh,
      measure::pieces_of(parallel::locally_owned(mesh::all_coarse_cells(problem.coarse_mesh)), problem.dim()),
      squares, 2)[0];
  if (peak.is_unbounded || !(peak.value > 0 && std::isfinite(peak.value)))
    throw InputError(fmt::format(
        "--shape {}: it is zero or unbounded in the domain. Write a bounded one, as in \"sin(pi*x)\".",
        name));
  for (Expr& entry : entries)
    entry = entry / std::sqrt(peak.value);
  return {name, entries};
}

PerturbationShape sine_shape(const problem::Problem& problem, int half_waves) {
  const problem::IntervalPoint box = problem::bounding_box(problem.coarse_mesh.input.nodes);
  Expr product = 1.0;
  for (int axis = 0; axis < problem.dim(); ++axis)
    product = product * call(Op::sin, half_waves * std::numbers::pi / (box[axis].upper - box[axis].lower) *
                                          (coordinate(axis) - box[axis].lower));
  return normalized_shape(problem, "sine, " + counted(half_waves, "half wave"), {product});
}

Response respond(const loss::Loss& loss, const std::array<loss::PointGroups, 3>& points,
                 const problem::Ansatz& ansatz, const PerturbationShape& shape, double delta) {
  problem::Ansatz moved = ansatz;
  for (int c = 0; c < count(shape.entries); ++c)
    moved.components[c] = moved.components[c] + delta * shape.entries[c];
  Response response{delta};
  double before = 0;
  double distance = 0;
  for (int t = 0; t < count(points); ++t) {
    const loss::LossTerm& term = loss.terms[t];
    if (term.points == 0)
      continue;
    const std::vector<Table> residuals = loss::TermFormula(term, ansatz)(points[t]);
    std::vector<Table> changes = loss::TermFormula(term, moved)(points[t]);
    for (int k = 0; k < count(changes); ++k) {
      changes[k] -= residuals[k];
      for (int i = 0; i < changes[k].rows() * changes[k].points(); ++i)
        response.change +=
            term.weight / term.points * changes[k][0][i] * (2 * residuals[k][0][i] + changes[k][0][i]);
    }
    const std::vector<double> moves = loss::squared_lengths(changes);
    std::vector<double> lengths = loss::squared_lengths(residuals);
    before += term.weight * loss::mean_of(lengths);
    distance += term.weight * loss::mean_of(moves);
    for (double& own : lengths)
      own = std::sqrt(own);
    response.c[t] = std::sqrt(*std::max_element(moves.begin(), moves.end())) / delta;
    const double s = term.weight * response.c[t] * loss::mean_of(lengths);
    const double q = term.weight * response.c[t] * response.c[t];
    response.s += s;
    response.q += q;
    (t == loss::Loss::residual ? response.physics_bound : response.data_bound) +=
        perturbation_bound(s, q, delta);
  }
  response.change = std::abs(response.change);
  response.rms_bound = 2 * std::sqrt(before * distance) + distance;
  return response;
}

Perturbation perturb(const loss::Loss& loss, const std::array<loss::PointGroups, 3>& points,
                     const problem::Ansatz& ansatz, const PerturbationShape& shape, double tolerance) {
  Perturbation result{shape.name, {}, {}};
  for (const double delta : {1e-5, 1e-4, 1e-3, 3e-3, 1e-2, 0.05, 0.1})
    if (const Response response = respond(loss, points, ansatz, shape, delta);
        std::isfinite(response.change + response.bound()))
      result.responses.push_back(response);
  // S and Q depend on the amplitude if the problem is nonlinear. So seek a fixed point, and then step back.
  double delta = 1e-3;
  for (int round = 0; round < 60; ++round) {
    result.admissible = respond(loss, points, ansatz, shape, delta);
    const double allowed = std::isfinite(result.admissible.change)
                               ? admissible_amplitude(result.admissible.s, result.admissible.q, tolerance)
                               : NAN;
    if (std::isinf(allowed) || (allowed >= delta * (1 - 1e-10) && (allowed <= 1.01 * delta || round > 10))) {
      result.admissible.delta = std::isinf(allowed) ? allowed : std::min(delta, allowed);
      return result;
    }
    delta = !std::isfinite(allowed) ? delta / 10
            : round < 2             ? allowed
            : round < 10            ? std::sqrt(delta * allowed)
                                    : 0.95 * std::min(delta, allowed);
  }
  throw ComputationError("the loss is NaN or infinite at a random point, with or without a perturbation.");
}

} // namespace pinncheck::loss_analysis
