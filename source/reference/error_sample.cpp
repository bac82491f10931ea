#include "reference/error_sample.h"

#include "fem/solution.h"
#include "measure/point_values.h"
#include "reference/error_draw.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <numeric>

namespace pinncheck::reference {
namespace {

/// Each block gives an estimate of its own. With 8 or more, their scatter is known to a quarter of itself.
/// All blocks together cost about as much as two training steps on 1000 points.
constexpr int points_per_block = 512;
constexpr int min_blocks = 8;
constexpr int max_blocks = 32;
/// The uncertainty, in standard errors of the mean over the blocks. They are runs of one Sobol sequence, and
/// fill each other's gaps, so their mean is mostly far better than that.
constexpr double n_standard_errors = 3;

/// The figures of a field, broken ones too.
template <class Errors, class Visitor>
void visit_figures(Errors& errors, const Visitor& visit) {
  for (int field = 0; field < count(errors); ++field)
    for (auto* norms : {&errors[field].norms, &errors[field].broken_norms})
      for (auto& [norm, error] : *norms)
        if (error)
          visit(field, norm, *error);
}

/// The mean of the estimates of a square, with its uncertainty.
measure::Integral mean_over_blocks(const std::vector<double>& squares) {
  const double n = count(squares);
  const double mean = std::accumulate(squares.begin(), squares.end(), 0.0) / n;
  double variance = 0;
  for (const double square : squares)
    variance += std::pow(square - mean, 2) / (n - 1);
  return {.value = mean, .error = n_standard_errors * std::sqrt(variance / n)};
}

} // namespace

bool can_be_sampled(const AnyVerifier& verifier, const std::vector<Norm>& norms) {
  const forms::Formulation& formulation = verifier.formulation();
  const bool has_plain_means = verifier.window().is_constant() && formulation.form.eliminated.empty();
  return !norms.empty() && !contains(norms, Norm::c0) && !contains(norms, Norm::l2_max) &&
         (has_plain_means || fem::mean_free_components(formulation).empty());
}

ErrorSample::ErrorSample(const AnyVerifier& verifier, const ErrorLayout& layout,
                         std::vector<FieldErrors> measured)
    : formulation_(verifier.formulation()), seminorms_(layout.seminorms), is_needed_(seminorms_.size()),
      measured_(std::move(measured)), errors_of_solution_(layout.errors_of_solution),
      n_partitions_(count(layout.partitions)) {
  visit_figures(measured_, [&](int field, Norm norm, const NormError&) {
    for (const measure::SeminormKind kind : definition_of(norm).parts)
      is_needed_[seminorms_.index_of(field, kind)] = true;
  });
  const std::vector<DrawnPoint> drawn =
      draw_points(formulation_.coarse_mesh(), layout, is_needed_, max_blocks * points_per_block);

  std::vector<mesh::Location> locations;
  std::vector<std::vector<int>> locations_of_batch;
  std::map<std::pair<int, std::vector<int>>, int> batch_of_block_and_regions;
  for (int q = 0; q < count(drawn); ++q) {
    const mesh::MappedPoints point = measure::mapped_point_at(formulation_.coarse_mesh(), drawn[q].location);
    if (!seminorms_.sees(point))
      continue;
    const int block = q / points_per_block;
    const auto [entry, is_new] =
        batch_of_block_and_regions.try_emplace({block, *point.regions}, count(batches_));
    if (is_new) {
      batches_.push_back({.block = block, .points = {.dim = point.dim, .regions = point.regions}});
      locations_of_batch.emplace_back();
    }
    Batch& batch = batches_[entry->second];
    append(batch.points.x, point.x);
    append(batch.points.inside, point.inside);
    append(batch.points.times, point.times);
    batch.weights.push_back(drawn[q].weight / points_per_block);
    batch.partitions.push_back(drawn[q].partition);
    locations_of_batch[entry->second].push_back(count(locations));
    locations.push_back(drawn[q].location);
  }

  const Table solution =
      verifier.visit([&](const auto& one) { return one.expressions_at(rows_of({}), locations); });
  for (int k = 0; k < count(batches_); ++k) {
    Table& rows = batches_[k].solution = Table(solution.points(), count(locations_of_batch[k]));
    for (int row = 0; row < rows.rows(); ++row)
      for (int q = 0; q < rows.points(); ++q)
        rows[row][q] = solution[locations_of_batch[k][q]][row];
  }
}

/// Those of seminorms that are not needed are zero, so that no derivative is carried for them.
Exprs ErrorSample::rows_of(const problem::Ansatz& ansatz) const {
  Exprs rows = seminorms_.rows(ansatz);
  for (int m = 0; m < seminorms_.size(); ++m)
    if (!is_needed_[m])
      std::fill_n(rows.begin() + seminorms_[m].first, seminorms_[m].size, Expr(0.0));
  return rows;
}

/// A component that is fixed only up to a constant is compared without the mean of its error, at each time.
void ErrorSample::remove_means(std::vector<Table>& differences) const {
  for (const int component : fem::mean_free_components(formulation_)) {
    const std::vector<Field>& fields = formulation_.fields();
    const auto field = std::ranges::upper_bound(fields, component, {}, &Field::first) - 1;
    const int m = seminorms_.index_of(static_cast<int>(field - fields.begin()), measure::SeminormKind::value);
    const int row = seminorms_[m].first + component - field->first;
    std::vector<double> sums(n_partitions_);
    std::vector<double> volumes(n_partitions_);
    for (int k = 0; k < count(differences); ++k)
      for (int q = 0; q < differences[k].points(); ++q) {
        sums[batches_[k].partitions[q]] += batches_[k].weights[q] * differences[k][row][q];
        volumes[batches_[k].partitions[q]] += batches_[k].weights[q];
      }
    for (int k = 0; k < count(differences); ++k)
      for (int q = 0; q < differences[k].points(); ++q)
        differences[k][row][q] -= sums[batches_[k].partitions[q]] / volumes[batches_[k].partitions[q]];
  }
}

/// `differences` holds the network's rows less the solution's, for each batch of the first `n_blocks`.
SampledFigures ErrorSample::figures_of(std::vector<Table> differences, int n_blocks) const {
  remove_means(differences);
  SampledFigures figures{measured_};
  std::vector squares(seminorms_.size(), std::vector<double>(n_blocks));
  for (int k = 0; k < count(differences); ++k) {
    const Batch& batch = batches_[k];
    figures.n_points += batch.points.size();
    for (int m = 0; m < seminorms_.size(); ++m)
      for (int row = seminorms_[m].first; row < seminorms_[m].first + seminorms_[m].size; ++row)
        for (int q = 0; q < batch.points.size(); ++q)
          squares[m][batch.block] += batch.weights[q] * differences[k][row][q] * differences[k][row][q];
  }
  // Each mean that is taken from n points removes about 1 / n of the square with it.
  const double lost_to_means =
      fem::mean_free_components(formulation_).empty() ? 0 : 1.0 * n_partitions_ / figures.n_points;

  visit_figures(figures.errors, [&](int field, Norm norm, NormError& error) {
    std::vector<double> by_block(n_blocks);
    double of_solution = 0;
    for (const measure::SeminormKind kind : definition_of(norm).parts) {
      const int m = seminorms_.index_of(field, kind);
      std::ranges::transform(by_block, squares[m], by_block.begin(), std::plus());
      of_solution = std::hypot(of_solution, errors_of_solution_[m]);
    }
    measure::Integral square = mean_over_blocks(by_block);
    square.error += lost_to_means * square.value;
    const double kept_uncertainty = std::max(error.uncertainty, of_solution);
    error.value = square.root();
    error.uncertainty = kept_uncertainty + square.root_error();
    error = with_relative(error);
    // More points would not help a figure that the solution leaves more uncertain than they do.
    if (!std::isfinite(error.uncertainty))
      figures.scatter = HUGE_VAL;
    else if (square.root_error() > kept_uncertainty)
      figures.scatter = std::max(figures.scatter, square.root_error() / error.value);
  });
  return figures;
}

SampledFigures ErrorSample::operator()(const problem::Ansatz& ansatz) const {
  const problem::Formula formula(ansatz, rows_of(ansatz));
  std::vector<Table> differences;
  SampledFigures figures;
  for (int n_blocks = min_blocks; n_blocks <= max_blocks; n_blocks *= 2) {
    const int first = count(differences);
    differences.resize(std::ranges::lower_bound(batches_, n_blocks, {}, &Batch::block) - batches_.begin());
    parallel::for_each_together(count(differences) - first, [&](int k) {
      differences[first + k] = formula(batches_[first + k].points) - batches_[first + k].solution;
    });
    figures = figures_of(differences, n_blocks);
    if (figures.scatter <= promised_uncertainty(Norm::l2))
      break;
  }
  return figures;
}

} // namespace pinncheck::reference
