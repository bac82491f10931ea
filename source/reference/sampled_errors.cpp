#include "reference/sampled_errors.h"

#include "expression/printer.h"
#include "measure/point_values.h"
#include "problem/pointwise.h"
#include "reference/approximation.h"
#include "reference/cut_effects.h"
#include "reference/exact.h"
#include "reference/norms.h"
#include "support/containers.h"
#include "support/parallel.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <numeric>

namespace pinncheck::reference {
namespace {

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
    throw InputError(all.source + ": none of its points lies where --within holds. Widen that part.");
  Predictions some{.source = all.source, .values = Table(count(kept), problem.components())};
  for (int k = 0; k < count(kept); ++k) {
    std::copy_n(all.values[kept[k]], problem.components(), some.values[k]);
    some.places.push_back(all.places[kept[k]]);
  }
  return some;
}

/// `values` has a row for each point.
void remove_means(const forms::Formulation& formulation, Table& values) {
  for (const int c : fem::mean_free_components(formulation)) {
    double mean = 0;
    for (int i = 0; i < values.rows(); ++i)
      mean += values[i][c] / values.rows();
    for (int i = 0; i < values.rows(); ++i)
      values[i][c] -= mean;
  }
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

/// Collective. The errors against `solution`, still without uncertainties.
std::vector<FieldErrors> errors_against(const forms::Formulation& formulation, const Predictions& predictions,
                                        const std::vector<mesh::Subcell>& active_cells,
                                        const fem::FieldFunction& solution) {
  Table values = measure::values_at(formulation.coarse_mesh(), active_cells, solution,
                                    formulation.components(), predictions.places);
  Table differences = predictions.values - values;
  remove_means(formulation, differences);
  remove_means(formulation, values);
  std::vector<FieldErrors> errors;
  for (const Field& unknown : formulation.fields()) {
    const PointNorms error = point_norms(differences, unknown);
    const PointNorms size = point_norms(values, unknown);
    FieldErrors& field_errors = errors.emplace_back();
    field_errors.name = unknown.name;
    field_errors.norms[Norm::l2] = NormError{.value = error.rms, .solution_norm = size.rms};
    field_errors.norms[Norm::c0] = NormError{.value = error.max, .solution_norm = size.max};
    field_errors.worst_point = coordinates_of(
        point_of(formulation.problem, predictions.places[error.max_at]).x[0], formulation.dim());
  }
  return errors;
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
  return cut_effects.clause.has_value();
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
  bool has_cuts = false;
  if (formulation.problem.exact.empty())
    has_cuts = compare_with_computed(formulation, regularity, seminorms, visible, result);
  else
    result.errors = errors_against_exact(formulation, regularity, seminorms, visible);

  if (result.computed && result.computed->shortfall)
    result.warnings.push_back(
        fmt::format("The uncertainty is above 1% of the error: the reference is not accurate enough, as {}.",
                    *result.computed->shortfall));
  for (const FieldErrors& field_errors : result.errors)
    for (const auto& [norm, error] : field_errors.norms)
      if (!error)
        result.warnings.push_back(fmt::format("{} has no sampled error in {}: {}.{}", field_errors.name,
                                              name_of(norm, Coverage::points), error.reason(),
                                              has_cuts ? "" : " Keep away from there with --within."));
  for (const int c : fem::mean_free_components(formulation))
    result.warnings.push_back(
        fmt::format("{} is fixed only up to a constant, so its mean over the points is removed.",
                    component_name(c, formulation.fields())));
  return result;
}

} // namespace pinncheck::reference
