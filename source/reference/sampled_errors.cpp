#include "reference/sampled_errors.h"

#include "expression/printer.h"
#include "measure/point_values.h"
#include "problem/pointwise.h"
#include "reference/approximation.h"
#include "reference/cut_effects.h"
#include "reference/evolution_verifier.h"
#include "reference/exact.h"
#include "reference/norms.h"
#include "support/containers.h"
#include "support/parallel.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <numeric>

namespace pinncheck::reference {
namespace {

/// The rows `kept` of a table that has one for each point.
Table some_rows(const Table& table, const std::vector<int>& kept) {
  Table some(count(kept), table.points());
  for (int k = 0; k < count(kept); ++k)
    std::copy_n(table[kept[k]], table.points(), some[k]);
  return some;
}

Predictions some_points(const Predictions& all, const std::vector<int>& kept) {
  Predictions some{.source = all.source, .values = some_rows(all.values, kept)};
  for (const int i : kept)
    some.places.push_back(all.places[i]);
  return some;
}

Predictions in_window(const problem::Problem& problem, const Predictions& all, Expr window) {
  const Tape tape({window});
  const Table is_seen = measure::local_values_at(
      problem.coarse_mesh, mesh::all_coarse_cells(problem.coarse_mesh),
      [&](const mesh::MappedPoints& points) { return problem::evaluate(tape, points); }, 1, all.places);
  std::vector<int> kept;
  for (int i = 0; i < count(all.places); ++i)
    if (is_seen[i][0] != 0)
      kept.push_back(i);
  if (kept.empty())
    throw InputError(all.source + ": none of its points lies where --within holds. Loosen that condition.");
  return some_points(all, kept);
}

/// Of the Euclidean length of one field, over the points.
struct PointNorms {
  double rms = 0;
  double max = 0;
  int max_at = 0;
};

PointNorms point_norms(const Table& values, const Field& unknown) {
  PointNorms norms;
  for (int i = 0; i < values.rows(); ++i) {
    const double* first = values[i] + unknown.first;
    const double size = std::sqrt(std::inner_product(first, first + unknown.size, first, 0.0));
    norms.rms = std::hypot(norms.rms, size / std::sqrt(values.rows()));
    if (size > norms.max) {
      norms.max = size;
      norms.max_at = i;
    }
  }
  return norms;
}

/// The errors against the solution's `values` at the points, still without uncertainties.
std::vector<FieldErrors> errors_against(const forms::Formulation& formulation, const Predictions& predictions,
                                        Table values) {
  Table differences = predictions.values - values;
  remove_means(formulation, predictions.places, differences);
  remove_means(formulation, predictions.places, values);
  std::vector<FieldErrors> errors;
  for (const Field& unknown : formulation.fields()) {
    const PointNorms error = point_norms(differences, unknown);
    const PointNorms size = point_norms(values, unknown);
    FieldErrors& field_errors = errors.emplace_back();
    field_errors.name = unknown.name;
    field_errors.norms[Norm::l2] = NormError{.value = error.rms, .solution_norm = size.rms};
    field_errors.norms[Norm::c0] = NormError{.value = error.max, .solution_norm = size.max};
    const mesh::MappedPoints worst =
        measure::mapped_point_at(formulation.coarse_mesh(), predictions.places[error.max_at]);
    field_errors.worst_point = coordinates_of(worst.x[0], worst.time(0), formulation.problem.variables());
  }
  return errors;
}

/// Collective.
std::vector<FieldErrors> errors_against(const forms::Formulation& formulation, const Predictions& predictions,
                                        const std::vector<mesh::Subcell>& active_cells,
                                        const fem::FieldFunction& solution) {
  return errors_against(formulation, predictions,
                        measure::values_at(formulation.coarse_mesh(), active_cells, solution,
                                           formulation.components(), predictions.places));
}

/// `largest` is the estimate of the solution's largest error, which bounds what it adds to either figure.
void add_uncertainties(const ErrorEstimate& largest, double defect_of_exact, FieldErrors& errors) {
  for (auto& [norm, error] : errors.norms) {
    error->uncertainty = largest.error + relative_error_of_exact(defect_of_exact) * error->solution_norm;
    error->solution_uncertainty = error->uncertainty;
    error = with_relative(*error);
    if (largest.absence)
      error = Absence{*largest.absence};
  }
  if (largest.absence)
    errors.worst_point.clear();
}

std::vector<FieldErrors> errors_against_exact(const forms::Formulation& formulation,
                                              const measure::Regularity& regularity,
                                              const measure::Seminorms& seminorms,
                                              const Predictions& predictions) {
  const std::vector<mesh::Subcell> cells =
      parallel::locally_owned(mesh::all_coarse_cells(formulation.coarse_mesh()));
  const double defect = confirm_exact(formulation, regularity, seminorms).defect;
  std::vector<FieldErrors> errors =
      errors_against(formulation, predictions, cells, as_function(exact_ansatz(formulation.problem)));
  for (FieldErrors& field_errors : errors)
    add_uncertainties({}, defect, field_errors);
  return errors;
}

/// Fills in the errors and the computed solution. Returns whether cells are cut.
bool compare_with_computed(const forms::Formulation& formulation, const measure::Regularity& regularity,
                           const measure::Seminorms& seminorms, const Predictions& predictions,
                           SampledErrors& result) {
  const auto errors_of = [&](const fem::Solution& solution) {
    return errors_against(formulation, predictions, solution.fields.active_cells,
                          fem::as_function(solution.fields));
  };
  const Goals goals = [&](const fem::Solution& solution, const std::vector<ErrorEstimate>&) {
    std::vector<double> allowed(seminorms.size(), HUGE_VAL);
    const std::vector<FieldErrors> errors = errors_of(solution);
    for (int f = 0; f < count(errors); ++f)
      allowed[seminorms.index_of(f, measure::SeminormKind::largest)] =
          reference_fraction * promised_uncertainty(Norm::l2) * errors[f].norms.at(Norm::l2)->value;
    return allowed;
  };
  ComputedSolution& computed = result.computed.emplace(HpLoop(formulation, regularity, seminorms).run(goals));
  const CutEffects cut_effects = find_cut_effects(formulation, seminorms, computed);
  add_cut_effects(cut_effects, formulation, seminorms, computed);
  result.errors = errors_of(computed.solution);
  for (int f = 0; f < count(result.errors); ++f)
    add_uncertainties(computed.estimates[seminorms.index_of(f, measure::SeminormKind::largest)], 0,
                      result.errors[f]);
  withhold_doubtful_errors(cut_effects, result.errors);
  result.reference = summary_of(formulation, computed);
  return cut_effects.clause.has_value();
}

/// For a problem with time. Fills in all but the warnings, and returns the shortfall.
std::optional<std::string> compare_in_time(const forms::Formulation& formulation,
                                           const Predictions& predictions, SampledErrors& result) {
  EvolutionVerifier verifier(formulation, {.norms = {Norm::l2}, .quantities = Quantities::fields});
  if (!formulation.problem.exact.empty()) {
    verifier.adopt_exact();
    result.errors = errors_against(formulation, predictions, verifier.values_at(predictions.places));
    for (FieldErrors& field_errors : result.errors)
      add_uncertainties({.error = verifier.exact_defect() * field_errors.norms.at(Norm::c0)->solution_norm},
                        0, field_errors);
    return std::nullopt;
  }
  // The same figures of the coarse solution, which bound how the errors change.
  std::vector<FieldErrors> differences;
  const auto kind_of = [](int field, Norm norm) { return 2 * field + (norm == Norm::c0 ? 1 : 0); };
  verifier.refine([&](const Replay& replay, const TimeSpan& span) {
    const ValuesInTime values = verifier.values_in_pass(replay, span, predictions.places);
    std::vector<int> reached;
    for (int i = 0; i < count(predictions.places); ++i)
      if (!std::isnan(values.fine[i][0]))
        reached.push_back(i);
    if (reached.empty())
      throw ComputationError(
          fmt::format("{}: all its points lie after t = {:g}, up to which the reference can be trusted. "
                      "'pinncheck solve' says why.",
                      predictions.source, span.end));
    Predictions some = some_points(predictions, reached);
    result.n_points = count(reached);
    result.errors = errors_against(formulation, some, some_rows(values.fine, reached));
    some.values = some_rows(values.coarse, reached);
    differences = errors_against(formulation, some, some_rows(values.fine, reached));
    Assessment assessment;
    for (int f = 0; f < count(differences); ++f)
      for (const auto& [norm, error] : result.errors[f].norms) {
        const double allowed = reference_fraction * promised_uncertainty(norm) * error->value;
        assessment.demands.push_back({kind_of(f, norm), differences[f].norms.at(norm)->value, allowed});
        assessment.wanted_tolerance = std::fmin(assessment.wanted_tolerance, allowed / error->solution_norm);
      }
    return assessment;
  });
  for (int f = 0; f < count(differences); ++f)
    for (auto& [norm, error] : result.errors[f].norms) {
      error->uncertainty =
          verifier.loop()->convergence(kind_of(f, norm)).factor * differences[f].norms.at(norm)->value +
          relative_error_of_exact(0) * error->solution_norm;
      error->solution_uncertainty = error->uncertainty;
      error = with_relative(*error);
    }
  result.reference = verifier.summary();
  append(result.warnings, verifier.schedule().warnings);
  if (result.n_points < count(predictions.places))
    result.cut_short =
        fmt::format("{} So {} of the {} points are left out.", verifier.cut_short().value_or(""),
                    count(predictions.places) - result.n_points, predictions.places.size());
  return verifier.loop()->shortfall();
}

/// A function of time can be taken off a component only if several points share each time.
void withhold_if_times_are_scattered(const forms::Formulation& formulation, const Predictions& predictions,
                                     SampledErrors& result) {
  // With n points at a time, removing their mean takes 1 / (2 n) off an uncorrelated error.
  constexpr int min_points_per_time = 10;
  if (count(predictions.places) >= min_points_per_time * count(groups_by_time(predictions.places)))
    return;
  for (int f = 0; f < count(result.errors); ++f) {
    if (!contains(fem::mean_free_components(formulation), formulation.fields()[f].first))
      continue;
    result.errors[f].worst_point.clear();
    for (auto& [norm, error] : result.errors[f].norms)
      error = Absence{
          "it is fixed only up to a function of time, and too few points share each time to remove that"};
  }
}

} // namespace

SampledErrors compare_predictions(const forms::Formulation& formulation, const Predictions& predictions,
                                  Expr window) {
  const measure::Regularity regularity =
      formulation.obstacle ? measure::Regularity{} : measure::find_regularity(formulation);
  const measure::Seminorms seminorms(formulation, regularity, window);
  const Predictions& visible =
      window.is(1) ? predictions : in_window(formulation.problem, predictions, window);
  SampledErrors result;
  result.n_points = count(visible.places);
  result.warnings = predictions.notes;
  bool window_helps = false;
  std::optional<std::string> shortfall;
  if (formulation.problem.evolution) {
    shortfall = compare_in_time(formulation, visible, result);
    withhold_if_times_are_scattered(formulation, visible, result);
  } else if (formulation.problem.exact.empty()) {
    window_helps = !compare_with_computed(formulation, regularity, seminorms, visible, result);
    shortfall = result.computed.value().shortfall;
  } else {
    result.errors = errors_against_exact(formulation, regularity, seminorms, visible);
  }

  if (shortfall)
    result.warnings.push_back(
        fmt::format("The uncertainty is above 1% of the error: the reference is not accurate enough, as {}.",
                    *shortfall));
  for (const FieldErrors& field_errors : result.errors)
    for (const auto& [norm, error] : field_errors.norms)
      if (!error)
        result.warnings.push_back(fmt::format("The sampled error of {} in {} cannot be given: {}.{}",
                                              field_errors.name, name_of(norm, Coverage::points),
                                              error.reason(),
                                              window_helps ? " Keep away from there with --within." : ""));
  for (const int c : fem::mean_free_components(formulation))
    result.warnings.push_back(fmt::format(
        "{} is fixed only up to a constant, so its mean over the points is removed{}.",
        component_name(c, formulation.fields()), formulation.problem.evolution ? " at each time" : ""));
  return result;
}

} // namespace pinncheck::reference
