#include "analysis/predictions.h"

#include "analysis/cut_uncertainty.h"
#include "analysis/exact.h"
#include "analysis/point_values.h"
#include "analysis/verification.h"
#include "expression/printer.h"
#include "support/parallel.h"
#include "support/text.h"

#include <fmt/format.h>

#include <numeric>

namespace pinncheck {
namespace {

/// Room for single precision and a few printed digits. A forgotten transform is off by far more.
constexpr double confirmed_share = 1e-3;

Sample sample_of(const Problem& problem, const Location& place) {
  return sample_at(problem.domain, {place.box}, place.unit);
}

Predictions within(const Problem& problem, const Predictions& all, const Measures& measures) {
  std::vector<int> kept;
  for (int i = 0; i < count(all.places); ++i)
    if (measures.sees(sample_of(problem, all.places[i])))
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

void remove_means(const Problem& problem, Table& values) {
  for (const int c : mean_free_components(problem)) {
    double mean = 0;
    for (int i = 0; i < values.rows(); ++i)
      mean += values[i][c] / values.rows();
    for (int i = 0; i < values.rows(); ++i)
      values[i][c] -= mean;
  }
}

/// Without their uncertainties.
std::vector<QuantityErrors> differences(const Problem& problem, const Predictions& predictions, Table truth) {
  Table miss = predictions.values - truth;
  remove_means(problem, miss);
  remove_means(problem, truth);
  std::vector<QuantityErrors> errors;
  for (const Field& f : problem.fields()) {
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
    errors.push_back({f.name, true, {rms, max}, sample_of(problem, predictions.places[worst]).x[0]});
  }
  return errors;
}

} // namespace

bool is_table_name(const std::filesystem::path& path) {
  return contains(std::array{".csv", ".tsv", ".dat", ".txt"}, lower_case(path.extension().string()));
}

Predictions read_predictions(const Problem& problem, const std::filesystem::path& path, ValueKind kind) {
  std::vector<std::string> names;
  for (int c = 0; c < problem.components(); ++c)
    names.push_back(component_name(c, problem.fields()));
  Predictions predictions{path.string()};
  std::vector<PointRow> rows;
  parallel::together([&] {
    rows = read_points(path, problem.dim(), names, &predictions.notes, kind);
    predictions.places = locate_rows(problem.domain, rows, path.string());
  });
  predictions.values = Table(count(rows), count(names));
  for (const PointRow& row : rows) {
    std::copy(row.values.begin(), row.values.end(), predictions.values[count(predictions.lines)]);
    predictions.lines.push_back(row.line);
  }
  return predictions;
}

double confirm(const Problem& problem, const Ansatz& ansatz, const Predictions& predictions) {
  const FieldFunction network = as_function(ansatz);
  const Table& theirs = predictions.values;
  Table ours(theirs.rows(), theirs.points());
  for (int i = 0; i < ours.rows(); ++i) {
    Sample at = sample_of(problem, predictions.places[i]);
    // On an interface the user's program took the network's own branch, and not that of some cell.
    at.interfaces = {};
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

SampledErrors compare_predictions(const Problem& problem, const Predictions& predictions, Expr window) {
  const Regularity regularity = problem.obstacle.empty() ? find_regularity(problem) : Regularity{};
  const Measures measures(problem, regularity, window);
  const Predictions own = within(problem, predictions, measures);
  const auto against = [&](const std::vector<Patch>& leaves, const FieldFunction& fields) {
    return differences(problem, own,
                       values_at(problem.domain, leaves, fields, problem.components(), own.places));
  };
  SampledErrors result{{}, count(own.places), {}, predictions.notes};
  const std::vector<Patch> boxes = parallel::share(all_boxes(problem.domain));
  const double defect = problem.exact.empty() ? 0 : check_exact(problem, regularity, boxes);
  // The reference's largest error bounds what it adds to either figure. With [exact] it only shows
  // uniqueness.
  const auto goals = [&](const Solution& solution, const std::vector<Accuracy>&) {
    std::vector<double> allowed(measures.size(), HUGE_VAL);
    const std::vector<QuantityErrors> errors = against(solution.fields.leaves, as_function(solution.fields));
    for (int f = 0; f < count(errors) && problem.exact.empty(); ++f)
      allowed[measures.find(f, Part::largest)] = 0.008 * errors[f].norms[0].value;
    return allowed;
  };
  std::string cut;
  if (!problem.exact.empty()) {
    if (problem.obstacle.empty() && problem.is_linear)
      compute_reference(problem, regularity, measures, goals);
    result.errors = against(boxes, as_function(exact_ansatz(problem)));
  } else {
    Reference& reference = result.reference.emplace(compute_reference(problem, regularity, measures, goals));
    cut = allow_for_cuts(problem, measures, reference);
    result.errors = against(reference.solution.fields.leaves, as_function(reference.solution.fields));
    if (!reference.shortfall.empty())
      result.warnings.push_back(fmt::format(
          "The uncertainty is above 1% of the error: the reference is not accurate enough, as {}.",
          reference.shortfall));
  }
  for (int f = 0; f < count(result.errors); ++f)
    for (NormError& error : result.errors[f].norms) {
      const Accuracy accuracy =
          result.reference ? result.reference->accuracy[measures.find(f, Part::largest)] : Accuracy{};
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
  for (const int c : mean_free_components(problem))
    result.warnings.push_back(
        fmt::format("{} is fixed only up to a constant, so its mean over the points is removed.",
                    component_name(c, problem.fields())));
  return result;
}

} // namespace pinncheck
