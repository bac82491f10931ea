#include "reference/predictions.h"

#include "expression/printer.h"
#include "measure/point_values.h"
#include "reference/cut_uncertainty.h"
#include "reference/exact.h"
#include "reference/verification.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/text.h"

#include <fmt/format.h>

#include <numeric>

namespace pinncheck::reference {
namespace {

/// Room for single precision and a few printed digits. A forgotten transform is off by far more.
constexpr double confirmed_share = 1e-3;

mesh::MappedPoints sample_of(const problem::Problem& problem, const mesh::Location& place) {
  return mesh::mapped_point(problem.coarse_mesh, mesh::Subcell{place.coarse_cell}, place.unit);
}

Predictions within(const forms::Formulation& formulation, const Predictions& all,
                   const measure::Seminorms& seminorms) {
  std::vector<int> kept;
  for (int i = 0; i < count(all.places); ++i)
    if (seminorms.sees(sample_of(formulation.problem, all.places[i])))
      kept.push_back(i);
  if (kept.empty())
    throw InputError(all.source + ": none of its points lies where --within holds. Widen that part.");
  Predictions some{all.source, {}, {}, Table(count(kept), all.values.points())};
  for (const int i : kept) {
    std::copy_n(all.values[i], all.values.points(), some.values[count(some.places)]);
    some.places.push_back(all.places[i]);
  }
  return some;
}

void remove_means(const forms::Formulation& formulation, Table& values) {
  for (const int c : fem::mean_free_components(formulation)) {
    double mean = 0;
    for (int i = 0; i < values.rows(); ++i)
      mean += values[i][c] / values.rows();
    for (int i = 0; i < values.rows(); ++i)
      values[i][c] -= mean;
  }
}

/// Without their uncertainties.
std::vector<QuantityErrors> differences(const forms::Formulation& formulation, const Predictions& predictions,
                                        Table truth) {
  Table miss = predictions.values - truth;
  remove_means(formulation, miss);
  remove_means(formulation, truth);
  std::vector<QuantityErrors> errors;
  for (const Field& f : formulation.fields()) {
    NormError rms{"rms"};
    NormError max{"max"};
    int worst = 0;
    const auto length_in = [&](const double* row) {
      return std::sqrt(std::inner_product(row + f.first, row + f.first + f.size, row + f.first, 0.0));
    };
    for (int i = 0; i < miss.rows(); ++i) {
      rms.value = std::hypot(rms.value, length_in(miss[i]) / std::sqrt(miss.rows()));
      rms.size = std::hypot(rms.size, length_in(truth[i]) / std::sqrt(miss.rows()));
      worst = length_in(miss[i]) > max.value ? i : worst;
      max.value = std::max(max.value, length_in(miss[i]));
      max.size = std::max(max.size, length_in(truth[i]));
    }
    errors.push_back(
        {f.name, true, {rms, max}, sample_of(formulation.problem, predictions.places[worst]).x[0]});
  }
  return errors;
}

} // namespace

bool is_table_name(const std::filesystem::path& path) {
  return contains(std::array{".csv", ".tsv", ".dat", ".txt"}, lower_case(path.extension().string()));
}

Predictions read_predictions(const problem::Problem& problem, const std::filesystem::path& path,
                             io::ValueKind kind) {
  std::vector<std::string> names;
  for (int c = 0; c < problem.components(); ++c)
    names.push_back(component_name(c, problem.fields()));
  Predictions predictions{path.string()};
  std::vector<io::PointRow> rows;
  parallel::together([&] {
    rows = io::read_points(path, problem.dim(), names, &predictions.notes, kind);
    predictions.places = measure::locate_rows(problem.coarse_mesh, rows, path.string());
  });
  predictions.values = Table(count(rows), count(names));
  for (const io::PointRow& row : rows) {
    std::copy(row.values.begin(), row.values.end(), predictions.values[count(predictions.lines)]);
    predictions.lines.push_back(row.line);
  }
  return predictions;
}

double confirm(const problem::Problem& problem, const problem::Ansatz& ansatz,
               const Predictions& predictions) {
  const fem::FieldFunction network = as_function(ansatz);
  const Table& theirs = predictions.values;
  Table ours(theirs.rows(), theirs.points());
  for (int i = 0; i < ours.rows(); ++i) {
    mesh::MappedPoints at = sample_of(problem, predictions.places[i]);
    // On an interface the user's program took the network's own branch, and not that of some cell.
    at.is_interface = {};
    std::copy_n(network(at, 0).row(0), ours.points(), ours[i]);
  }
  double largest = 0;
  for (const Field& f : problem.fields()) {
    double scale = 0;
    for (int i = 0; i < ours.rows() * f.size; ++i)
      scale = std::max(scale, std::abs(theirs[i / f.size][f.first + i % f.size]));
    for (int k = 0; k < ours.rows() * f.size; ++k) {
      const int i = k / f.size;
      const int c = f.first + k % f.size;
      const double difference = std::abs(ours[i][c] - theirs[i][c]);
      if (!(difference <= confirmed_share * scale + 1e-30))
        throw InputError(fmt::format(
            "{}:{}: you predict {} = {:.6g}, but {} gives {:.6g} there. Its file may lack a transform "
            "of the inputs or the outputs: add that under [network], and check the activation.",
            predictions.source, predictions.lines[i], component_name(c, problem.fields()), theirs[i][c],
            ansatz.name, ours[i][c]));
      largest = std::max(largest, scale > 0 ? difference / scale : 0);
    }
  }
  return largest;
}

SampledErrors compare_predictions(const forms::Formulation& formulation, const Predictions& predictions,
                                  Expr window) {
  const measure::Regularity regularity =
      !formulation.obstacle ? measure::find_regularity(formulation) : measure::Regularity{};
  const measure::Seminorms seminorms(formulation, regularity, window);
  const Predictions own = within(formulation, predictions, seminorms);
  const auto against = [&](const std::vector<mesh::Subcell>& active_cells, const fem::FieldFunction& fields) {
    return differences(formulation, own,
                       measure::values_at(formulation.coarse_mesh(), active_cells, fields,
                                          formulation.components(), own.places));
  };
  SampledErrors result{{}, count(own.places), {}, predictions.notes};
  const std::vector<mesh::Subcell> boxes =
      parallel::locally_owned(mesh::all_coarse_cells(formulation.coarse_mesh()));
  const double defect = formulation.problem.exact.empty() ? 0 : check_exact(formulation, regularity, boxes);
  // The reference's largest error bounds what it adds to either figure. With [exact] it only shows
  // uniqueness.
  const auto goals = [&](const fem::Solution& solution, const std::vector<ErrorEstimate>&) {
    std::vector<double> allowed(seminorms.size(), HUGE_VAL);
    const std::vector<QuantityErrors> errors =
        against(solution.fields.active_cells, fem::as_function(solution.fields));
    for (int f = 0; f < count(errors) && formulation.problem.exact.empty(); ++f)
      allowed[seminorms.find(f, measure::SeminormKind::largest)] = 0.008 * errors[f].norms[0].value;
    return allowed;
  };
  std::string cut;
  if (!formulation.problem.exact.empty()) {
    if (!formulation.obstacle && formulation.is_linear)
      compute_reference(formulation, regularity, seminorms, goals);
    result.errors = against(boxes, as_function(exact_ansatz(formulation.problem)));
  } else {
    Reference& reference =
        result.reference.emplace(compute_reference(formulation, regularity, seminorms, goals));
    cut = allow_for_cuts(formulation, seminorms, reference);
    result.errors =
        against(reference.solution.fields.active_cells, fem::as_function(reference.solution.fields));
    if (!reference.shortfall.empty())
      result.warnings.push_back(fmt::format(
          "The uncertainty is above 1% of the error: the reference is not accurate enough, as {}.",
          reference.shortfall));
  }
  for (int f = 0; f < count(result.errors); ++f)
    for (NormError& error : result.errors[f].norms) {
      const ErrorEstimate accuracy =
          result.reference ? result.reference->estimates[seminorms.find(f, measure::SeminormKind::largest)]
                           : ErrorEstimate{};
      error.uncertainty = error.size_uncertainty = accuracy.error + (20 * defect + 1e-14) * error.size;
      error.absence = accuracy.absence;
    }
  withhold_if_cut(cut, result.errors);
  for (const QuantityErrors& quantity : result.errors)
    for (const NormError& error : quantity.norms)
      if (!error.absence.empty())
        result.warnings.push_back(fmt::format("{} has no sampled error in {}: {}.{}", quantity.name,
                                              error.norm, error.absence,
                                              cut.empty() ? " Keep away from there with --within." : ""));
  for (const int c : fem::mean_free_components(formulation))
    result.warnings.push_back(
        fmt::format("{} is fixed only up to a constant, so its mean over the points is removed.",
                    component_name(c, formulation.fields())));
  return result;
}

} // namespace pinncheck::reference
