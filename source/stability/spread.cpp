#include "stability/spread.h"

#include "analysis/integrate.h"
#include "support/parallel.h"
#include "support/text.h"

namespace pinncheck {
namespace {

/// Relative. The spread is printed with two digits.
constexpr double quadrature_tolerance = 2e-3;
/// A variance whose estimated error is a larger part of it gives no figure. Its root has half that error.
constexpr double largest_error = 0.1;
/// A squared residual that varies by less than this part of its mean is constant but for rounding.
constexpr double rounding = 1e-10;

/// Those of one term, when the residual term has `points`.
int points_of(const Loss& loss, int term, int points) {
  return std::max(
      2, static_cast<int>(1.0 * loss.terms[term].points * points / loss.terms[Loss::residual].points));
}

bool counts(const LossTerm& term) {
  return term.weight > 0 && term.points > 0;
}

} // namespace

double pointwise_variance(const Domain& domain, const Loss& loss, int term, const Ansatz& ansatz,
                          const std::vector<Patch>& patches) {
  if (!counts(loss.terms[term]))
    return 0;
  const TermFormula formula(loss.terms[term], ansatz);
  const auto squares_at = [&](const Sample& at) {
    return squared_lengths({formula(loss.batch_on(term, at))});
  };
  const int points = domain.dim() == 3 ? 4 : 6;
  std::vector<Piece> pieces = pieces_of(patches, domain.dim());

  // With q the squared residual: first the mean of q, then that of (q - mean)^2, in which nothing cancels.
  const auto one_and_square = [&](int, const Sample& at) {
    const std::vector<double> squares = squares_at(at);
    Table rows(2, at.size());
    std::fill_n(rows[0], at.size(), 1.0);
    std::copy(squares.begin(), squares.end(), rows[1]);
    return rows;
  };
  const std::vector<Integral> first =
      integrate(domain, pieces, one_and_square, {points, quadrature_tolerance, {0.0, 0.0}});
  if (first[1].diverges)
    return NAN;
  const double measure = first[0].value;
  const double mean = first[1].value / measure;

  const auto squared_deviation = [&](int, const Sample& at) {
    const std::vector<double> squares = squares_at(at);
    Table rows(1, at.size());
    for (int q = 0; q < at.size(); ++q)
      rows[0][q] = std::pow(squares[q] - mean, 2);
    return rows;
  };
  const double floor = measure * std::pow(rounding * mean, 2);
  const Integral second =
      integrate(domain, pieces, squared_deviation, {points, quadrature_tolerance, {floor}})[0];
  if (second.diverges || second.error > largest_error * second.value + floor)
    return NAN;
  return second.value / measure;
}

Spread independent_spread(const Loss& loss, const std::array<double, 2>& variances, int points) {
  // A mean of n independent numbers has 1/n of their variance, and the variances of the terms add up.
  double variance = 0;
  for (const int t : {Loss::residual, Loss::boundary})
    if (counts(loss.terms[t]))
      variance += std::pow(loss.terms[t].weight, 2) * variances[t] / points_of(loss, t, points);
  return {points, std::sqrt(variance)};
}

DrawnSpread drawn_spread(const Loss& loss, const Ansatz& ansatz, int points, Design design, int draws,
                         unsigned long long seed) {
  std::vector<double> losses(draws);
  std::array<double, 2> variances{};
  for (const int t : {Loss::residual, Loss::boundary}) {
    const LossTerm& term = loss.terms[t];
    if (!counts(term))
      continue;
    const TermFormula formula(term, ansatz);
    std::vector<std::vector<double>> squares(draws);
    parallel::for_each(draws, [&](int draw) {
      Random random = random_stream(seed + 1000003ULL * points, 100 + 2 * draw + t);
      squares[draw] = squared_lengths(formula(loss.draw(t, points_of(loss, t, points), design, random)));
      losses[draw] += term.weight * mean_of(squares[draw]);
    });
    std::vector<double> pooled;
    for (const std::vector<double>& drawn : squares)
      append(pooled, drawn);
    variances[t] = variance_of(pooled);
  }
  return {{points, std::sqrt(variance_of(losses))}, independent_spread(loss, variances, points)};
}

} // namespace pinncheck
