#include "loss_analysis/perturbation.h"

#include "loss/statistics.h"
#include "loss_analysis/inequalities.h"
#include "measure/maximize.h"
#include "measure/over_time.h"
#include "measure/residuals.h"
#include "problem/enclose.h"
#include "problem/time.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <numbers>

namespace pinncheck::loss_analysis {
namespace {

/// The amplitudes that are tabulated. They span the linear and the quadratic part of the bound for a trained
/// network, and hold the 0.05 up to which the paper named in docs/stability.md claims a sharp bound.
constexpr std::array tabulated_amplitudes{1e-5, 1e-4, 1e-3, 3e-3, 1e-2, 0.05, 0.1};

/// The response at an amplitude whose bound is within `tolerance`.
///
/// If the problem is nonlinear, S and Q depend on the amplitude, and so does the amplitude that they allow.
/// A fixed point of that map is sought in three phases: plain iteration, which is exact at once for a linear
/// problem; then damped iteration; and last, steps down until the amplitude is allowed. Whatever is returned
/// has been checked at its amplitude. The lengths of the phases are empirical, and decide only how close to
/// the largest amplitude it is.
Response admissible_response(const std::function<Response(double delta)>& response_at, double tolerance) {
  constexpr double first_amplitude = 1e-3;
  constexpr int end_of_plain_phase = 2;
  constexpr int end_of_damped_phase = 10;
  constexpr int max_iterations = 60;
  // Factors on the amplitude: for a step down in the last phase, and where the loss is not finite.
  constexpr double step_down = 0.95;
  constexpr double retreat = 10;
  // Relative. The allowed amplitude may lie below the tried one by rounding, and above it by the 1% that
  // figures are promised to.
  constexpr double rounding = 1e-10;
  constexpr double sharpness = 1.01;

  double delta = first_amplitude;
  for (int iteration = 0; iteration < max_iterations; ++iteration) {
    Response response = response_at(delta);
    const double allowed = admissible_amplitude(response.s, response.q, tolerance);
    if (!std::isfinite(response.change) || std::isnan(allowed)) {
      delta /= retreat;
      continue;
    }
    const bool is_safe = allowed >= delta * (1 - rounding);
    const bool is_good_enough = allowed <= sharpness * delta || iteration > end_of_damped_phase;
    if (std::isinf(allowed) || (is_safe && is_good_enough)) {
      response.delta = std::isinf(allowed) ? allowed : std::min(delta, allowed);
      return response;
    }
    if (iteration < end_of_plain_phase)
      delta = allowed;
    else if (iteration < end_of_damped_phase)
      delta = std::sqrt(delta * allowed);
    else
      delta = step_down * std::min(delta, allowed);
  }
  throw ComputationError("the loss is NaN or infinite at a random point, with or without a perturbation.");
}

/// Collective. Of the squared length of the entries, over the domain and all times.
measure::Peak largest_square(const problem::Problem& problem, const Exprs& entries) {
  const problem::Formula formula(problem::Ansatz{}, entries);
  const auto squared_length = [&](int, const mesh::MappedPoints& points) {
    return measure::grouped_squares(formula(points), {count(entries)});
  };
  const std::vector<measure::Piece> pieces =
      measure::slice_pieces(problem, parallel::locally_owned(mesh::all_coarse_cells(problem.coarse_mesh)));
  if (!problem.evolution)
    return measure::maximize(problem.coarse_mesh, pieces, squared_length, 1)[0];
  measure::SpaceTimeMeasure over_time(problem, problem.evolution->span,
                                      {{.drives = true, .pointwise = measure::RowGoal::Search::refined}},
                                      measure::usual_gauss_points(problem.dim()));
  for (const TimeSpan& span : problem::smooth_spans(entries, problem.evolution->span))
    over_time.add_span(span, [&](double) { return measure::SliceFunctions{pieces, squared_length}; });
  return over_time.results()[0].pointwise;
}

} // namespace

PerturbationShape normalized_shape(const problem::Problem& problem, const std::string& name, Exprs entries) {
  PINNCHECK_ASSERT(count(entries) == 1 || count(entries) == problem.components(),
                   "a shape with {} entries for {} components", entries.size(), problem.components());
  entries.resize(problem.components(), entries[0]);
  const measure::Peak peak = largest_square(problem, entries);
  if (peak.is_unbounded || !(peak.value > 0))
    throw InputError(fmt::format(
        "--shape {}: it is zero or unbounded in the domain. Write a bounded one, as in \"sin(pi*x)\".",
        name));
  for (Expr& entry : entries)
    entry = entry / std::sqrt(peak.value);
  return {name, entries};
}

PerturbationShape sine_shape(const problem::Problem& problem, int half_waves) {
  if (!problem.variables().has_domain) {
    const TimeSpan& span = problem.evolution.value().span;
    const Expr time = independent_variable(problem.variables(), problem.dim());
    return normalized_shape(
        problem, "cosine, " + counted(half_waves, "half wave"),
        {call(Op::cos, half_waves * std::numbers::pi / span.duration() * (time - span.start))});
  }
  const problem::IntervalPoint bounds = problem::bounding_box(problem.coarse_mesh.input.nodes);
  Expr product = 1.0;
  for (int axis = 0; axis < problem.dim(); ++axis) {
    const double wave_number = half_waves * std::numbers::pi / (bounds[axis].upper - bounds[axis].lower);
    product = product * call(Op::sin, wave_number * (coordinate(axis) - bounds[axis].lower));
  }
  return normalized_shape(problem, "sine, " + counted(half_waves, "half wave"), {product});
}

Response response_to(const loss::Loss& loss, const loss::ByTerm<loss::PointGroups>& points,
                     const problem::Ansatz& ansatz, const PerturbationShape& shape, double delta) {
  problem::Ansatz perturbed = ansatz;
  for (int c = 0; c < count(shape.entries); ++c)
    perturbed.components[c] = perturbed.components[c] + delta * shape.entries[c];
  Response response{.delta = delta};
  double unperturbed_loss = 0;
  double d_squared = 0;
  for (const loss::LossTerm& term : loss.terms) {
    double& c = response.c[term.kind];
    if (term.points == 0)
      continue;
    // R_t and D_t. The change is summed as D (2 R + D), since the difference of two losses would cancel.
    const std::vector<Table> residuals = loss::TermFormula(term, ansatz)(points.at(term.kind));
    std::vector<Table> changes = loss::TermFormula(term, perturbed)(points.at(term.kind));
    for (int group = 0; group < count(changes); ++group) {
      changes[group] -= residuals[group];
      const double* r = residuals[group][0];
      const double* d = changes[group][0];
      for (int i = 0; i < changes[group].rows() * changes[group].points(); ++i)
        response.change += term.weight / term.points * d[i] * (2 * r[i] + d[i]);
    }
    const std::vector<double> squared_changes = loss::squared_lengths(changes);
    const std::vector<double> squared_residuals = loss::squared_lengths(residuals);
    unperturbed_loss += term.weight * loss::mean_of(squared_residuals);
    d_squared += term.weight * loss::mean_of(squared_changes);

    std::vector<double> residual_lengths(squared_residuals.size());
    std::ranges::transform(squared_residuals, residual_lengths.begin(),
                           [](double x) { return std::sqrt(x); });
    c = std::sqrt(std::ranges::max(squared_changes)) / delta;
    const double s = term.weight * c * loss::mean_of(residual_lengths);
    const double q = term.weight * c * c;
    response.s += s;
    response.q += q;
    double& bound = term.kind == loss::TermKind::residual ? response.physics_bound : response.data_bound;
    bound += perturbation_bound(s, q, delta);
  }
  response.change = std::abs(response.change);
  response.rms_bound = rms_perturbation_bound(unperturbed_loss, d_squared);
  return response;
}

Perturbation analyze_perturbation(const loss::Loss& loss, const loss::ByTerm<loss::PointGroups>& points,
                                  const problem::Ansatz& ansatz, const PerturbationShape& shape,
                                  double tolerance) {
  const auto response_at = [&](double delta) { return response_to(loss, points, ansatz, shape, delta); };
  Perturbation result{.shape_name = shape.name};
  for (const double delta : tabulated_amplitudes) {
    const Response response = response_at(delta);
    if (std::isfinite(response.change + response.bound()))
      result.responses.push_back(response);
  }
  result.admissible = admissible_response(response_at, tolerance);
  return result;
}

} // namespace pinncheck::loss_analysis
