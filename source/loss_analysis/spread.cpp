#include "loss_analysis/spread.h"

#include "measure/integrate.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::loss_analysis {
namespace {

/// Relative. The spread is printed with two digits.
constexpr double quadrature_tolerance = 2e-3;
/// A variance whose estimated error is a larger part of it gives no figure. Its root has half that error.
constexpr double largest_error = 0.1;
/// A squared residual that varies by less than this part of its mean is constant but for rounding.
constexpr double rounding = 1e-10;

/// Those of one term, when the residual term has `points`.
int points_of(const loss::Loss& loss, int term, int points) {
  return std::max(
      2, static_cast<int>(1.0 * loss.terms[term].points * points / loss.terms[loss::Loss::residual].points));
}

bool counts(const loss::LossTerm& term) {
  return term.weight > 0 && term.points > 0;
}

} // namespace

double pointwise_variance(const mesh::CoarseMesh& coarse_mesh, const loss::Loss& loss, int term,
                          const problem::Ansatz& ansatz, const mesh::CellsOrFaces& patches) {
  if (!counts(loss.terms[term]))
    return 0;
  const loss::TermFormula formula(loss.terms[term], ansatz);
  const auto squares_at = [&](const mesh::MappedPoints& at) {
    return loss::squared_lengths({formula(loss.group_on(term, at))});
  };
  const int points = coarse_mesh.dim() == 3 ? 4 : 6;
  std::vector<measure::Piece> pieces = measure::pieces_of(patches, coarse_mesh.dim());

  // With q the squared residual: first the mean of q, then that of (q - mean)^2, in which nothing cancels.
  const auto one_and_square = [&](int, const mesh::MappedPoints& at) {
    const std::vector<double> squares = squares_at(at);
    Table rows(2, at.size());
    std::fill_n(rows[0], at.size(), 1.0);
    std::copy(squares.begin(), squares.end(), rows[1]);
    return rows;
  };
  const std::vector<measure::Integral> first =
      measure::integrate(coarse_mesh, pieces, one_and_square, {points, quadrature_tolerance, {0.0, 0.0}});
  if (first[1].diverges)
    return NAN;
  const double measure = first[0].value;
  const double mean = first[1].value / measure;

  const auto squared_deviation = [&](int, const mesh::MappedPoints& at) {
    const std::vector<double> squares = squares_at(at);
    Table rows(1, at.size());
    for (int q = 0; q < at.size(); ++q)
      rows[0][q] = std::pow(squares[q] - mean, 2);
    return rows;
  };
  const double floor = measure * std::pow(rounding * mean, 2);
  const measure::Integral second =
      measure::integrate(coarse_mesh, pieces, squared_deviation, {points, quadrature_tolerance, {floor}})[0];
  if (second.diverges || second.error > largest_error * second.value + floor)
    return NAN;
  return second.value / measure;
}

Spread independent_spread(const loss::Loss& loss, const std::array<double, 2>& variances, int points) {
  // A mean of n independent numbers has 1/n of their variance, and the variances of the terms add up.
  double variance = 0;
  for (const int t : {loss::Loss::residual, loss::Loss::boundary})
    if (counts(loss.terms[t]))
      variance += std::pow(loss.terms[t].weight, 2) * variances[t] / points_of(loss, t, points);
  return {points, std::sqrt(variance)};
}

DrawnSpread drawn_spread(const loss::Loss& loss, const problem::Ansatz& ansatz, int points,
                         loss::Design design, int draws, unsigned long long seed) {
  std::vector<double> losses(draws);
  std::array<double, 2> variances{};
  for (const int t : {loss::Loss::residual, loss::Loss::boundary}) {
    const loss::LossTerm& term = loss.terms[t];
    if (!counts(term))
      continue;
    const loss::TermFormula formula(term, ansatz);
    std::vector<std::vector<double>> squares(draws);
    parallel::for_each(draws, [&](int draw) {
      loss::Random random = loss::random_stream(seed + 1000003ULL * points, 100 + 2 * draw + t);
      squares[draw] =
          loss::squared_lengths(formula(loss.draw(t, points_of(loss, t, points), design, random)));
      losses[draw] += term.weight * loss::mean_of(squares[draw]);
    });
    std::vector<double> pooled;
    for (const std::vector<double>& drawn : squares)
      append(pooled, drawn);
    variances[t] = loss::variance_of(pooled);
  }
  return {{points, std::sqrt(loss::variance_of(losses))}, independent_spread(loss, variances, points)};
}

} // namespace pinncheck::loss_analysis
