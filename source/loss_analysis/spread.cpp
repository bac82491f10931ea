#include "loss_analysis/spread.h"

#include "loss/statistics.h"
#include "measure/integrate.h"
#include "measure/over_time.h"
#include "problem/time.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::loss_analysis {
namespace {

/// Relative. The spread is printed with two digits.
constexpr double quadrature_tolerance = 2e-3;
/// A variance whose estimated error is a larger fraction of it gives no figure. Its root has half that
/// error.
constexpr double max_relative_error = 0.1;
/// A squared residual that varies by less than this fraction of its mean is constant but for rounding.
constexpr double rounding = 1e-10;

/// What rounding alone adds to the integral of (X - mean)^2.
double rounding_in_variance(double volume, double mean) {
  return volume * std::pow(rounding * mean, 2);
}

/// The variance of X, from the `integral` of (X - mean)^2. It is empty if that diverges or has not settled.
std::optional<double> settled_variance(const measure::Integral& integral, double volume, double mean) {
  if (integral.diverges ||
      integral.error > max_relative_error * integral.value + rounding_in_variance(volume, mean))
    return std::nullopt;
  return integral.value / volume;
}

/// The number of points of `term` when the residual term has `n_points`.
int scaled_points(const loss::Loss& loss, const loss::LossTerm& term, int n_points) {
  const int usual_points = loss::term_of(loss.terms, loss::TermKind::residual).points;
  return std::max(2, static_cast<int>(static_cast<double>(term.points) * n_points / usual_points));
}

} // namespace

std::optional<double> pointwise_variance(const mesh::CoarseMesh& coarse_mesh, const loss::Loss& loss,
                                         loss::TermKind kind, const problem::Ansatz& ansatz,
                                         const mesh::CellsOrFaces& partition,
                                         const std::optional<double>& time) {
  const loss::LossTerm& term = loss::term_of(loss.terms, kind);
  PINNCHECK_ASSERT(term.is_sampled(), "the {} term has fixed points", term.name);
  if (!term.contributes())
    return 0;
  const loss::TermFormula formula(term, ansatz);
  const auto squares_at = [&](const mesh::MappedPoints& points) {
    return loss::squared_lengths({formula(loss.as_group(time ? mesh::at_time(points, *time) : points))});
  };
  std::vector<measure::Piece> pieces = measure::pieces_of(coarse_mesh, partition);
  const auto integrate = [&](const measure::Integrand& integrand,
                             const std::vector<double>& absolute_tolerances) {
    return measure::integrate(coarse_mesh, pieces, integrand,
                              {.points = measure::usual_gauss_points(coarse_mesh.dim()),
                               .tolerance = quadrature_tolerance,
                               .floors = absolute_tolerances});
  };

  // With X = |R_t|^2: first the mean of X, then that of (X - mean)^2, in which nothing cancels.
  const auto one_and_square = [&](int, const mesh::MappedPoints& points) {
    Table rows(2, points.size());
    std::fill_n(rows[0], points.size(), 1.0);
    std::ranges::copy(squares_at(points), rows[1]);
    return rows;
  };
  const std::vector<measure::Integral> moments = integrate(one_and_square, {0.0, 0.0});
  if (moments[1].diverges)
    return std::nullopt;
  const double volume = moments[0].value;
  const double mean = moments[1].value / volume;

  const auto squared_deviation = [&](int, const mesh::MappedPoints& points) {
    Table rows(1, points.size());
    std::ranges::transform(squares_at(points), rows[0],
                           [&](double square) { return std::pow(square - mean, 2); });
    return rows;
  };
  const measure::Integral integral = integrate(squared_deviation, {rounding_in_variance(volume, mean)})[0];
  return settled_variance(integral, volume, mean);
}

std::optional<double> variance_over_time(const problem::Problem& problem, const loss::Loss& loss,
                                         loss::TermKind kind, const problem::Ansatz& ansatz,
                                         double least_supremum) {
  // The quadrature has missed a peak if its points do not reach this part of the proven supremum.
  constexpr double min_seen_fraction = 0.7;
  const loss::LossTerm& term = loss::term_of(loss.terms, kind);
  if (!term.contributes())
    return 0;
  const loss::TermFormula formula(term, ansatz);
  const std::vector<measure::Piece> pieces =
      measure::slice_pieces(problem, parallel::locally_owned(loss.support(kind)));
  const TimeSpan& whole = problem.evolution.value().span;
  Exprs formulas = ansatz.formulas();
  for (const Exprs& rows : term.row_sets)
    append(formulas, rows);

  // With X = |R_t|^2, the rows are 1, X and (X - shift)^2.
  const auto integrate = [&](double shift) {
    const measure::Integrand moments = [&](int, const mesh::MappedPoints& points) {
      const std::vector<double> squares = loss::squared_lengths({formula(loss.as_group(points))});
      Table rows(3, points.size());
      for (int q = 0; q < points.size(); ++q) {
        rows[0][q] = 1;
        rows[1][q] = squares[q];
        rows[2][q] = std::pow(squares[q] - shift, 2);
      }
      return rows;
    };
    measure::SpaceTimeMeasure over_time(
        problem, whole,
        {{},
         {.drives = true, .pointwise = measure::RowGoal::Search::sampled},
         {.drives = shift > 0, .floor_terms = {{0, std::pow(rounding * shift, 2)}}}},
        measure::usual_gauss_points(problem.dim()));
    for (const TimeSpan& span : problem::smooth_spans(formulas, whole))
      over_time.add_span(span, [&](double) { return measure::SliceFunctions{pieces, moments}; });
    return over_time.results();
  };
  const std::vector<measure::RowResult> first = integrate(0);
  if (first[1].integral.diverges)
    return std::nullopt;
  const double volume = first[0].integral.value;
  const double mean = first[1].integral.value / volume;
  const std::vector<measure::RowResult> second = integrate(mean);
  if (std::sqrt(second[1].pointwise.value) < min_seen_fraction * least_supremum)
    return std::nullopt;
  return settled_variance(second[2].integral, volume, mean);
}

double independent_spread(const loss::Loss& loss, const loss::ByTerm<double>& variances, int n_points) {
  // A mean of N independent numbers has 1/N of their variance, and the variances of the terms add up.
  double variance = 0;
  for (const loss::LossTerm& term : loss.terms)
    if (term.is_sampled() && term.contributes())
      variance += std::pow(term.weight, 2) * variances.at(term.kind) / scaled_points(loss, term, n_points);
  return std::sqrt(variance);
}

DrawnSpread drawn_spread(const loss::Loss& loss, const problem::Ansatz& ansatz, int n_points,
                         loss::Design design, int n_draws, unsigned long long seed) {
  // Each number of points has a seed, and each draw of each sampled term a stream of that. The stride is
  // arbitrary, but large, so that nearby seeds of the user have no draws in common.
  constexpr unsigned long long seed_stride = 1000003;
  const unsigned long long size_seed = seed + seed_stride * n_points;
  std::vector<loss::LossTerm> sampled_terms;
  std::ranges::copy_if(loss.terms, std::back_inserter(sampled_terms), &loss::LossTerm::is_sampled);

  std::vector<double> losses(n_draws);
  loss::ByTerm<double> variances;
  for (int t = 0; t < count(sampled_terms); ++t) {
    const loss::LossTerm& term = sampled_terms[t];
    if (!term.contributes())
      continue;
    const loss::TermFormula formula(term, ansatz);
    std::vector<std::vector<double>> squares(n_draws);
    parallel::for_each(n_draws, [&](int draw) {
      const int stream = loss::streams::first_repeated_draw + count(sampled_terms) * draw + t;
      loss::Random random = loss::random_stream(size_seed, stream);
      const loss::PointGroups points =
          loss.draw(term.kind, scaled_points(loss, term, n_points), design, random);
      squares[draw] = loss::squared_lengths(formula(points));
      losses[draw] += term.weight * loss::mean_of(squares[draw]);
    });
    std::vector<double> pooled;
    for (const std::vector<double>& of_draw : squares)
      append(pooled, of_draw);
    variances[term.kind] = loss::variance_of(pooled);
  }
  return {.measured = std::sqrt(loss::variance_of(losses)),
          .if_independent = independent_spread(loss, variances, n_points)};
}

} // namespace pinncheck::loss_analysis
