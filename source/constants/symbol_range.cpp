#include "constants/symbol_range.h"

#include "constants/principal_symbol.h"
#include "measure/maximize.h"
#include "problem/pointwise.h"
#include "support/parallel.h"

#include <set>

namespace pinncheck::constants {
namespace {

/// The ends of `WaveRanges` as the rows of a table. The search finds maxima only, so lower ends are negated.
enum Row {
  minus_least_stiffness,
  largest_stiffness,
  minus_least_curl_free,
  largest_curl_free,
  minus_least_singular_value,
  largest_singular_value,
  n_rows
};

/// The rows at some points. That of an empty range is minus infinity.
Table symbol_rows(const PrincipalSymbol& symbol, const mesh::MappedPoints& points,
                  const fem::FieldFunction& state) {
  const Table coefficients = problem::evaluate(symbol.tape(), points, state ? state(points, 1) : Jets{});
  Table rows(n_rows, points.size());
  for (int q = 0; q < points.size(); ++q) {
    const WaveRanges ranges = symbol.ranges_at(coefficients, q);
    rows[minus_least_stiffness][q] = -ranges.stiffness.lower;
    rows[largest_stiffness][q] = ranges.stiffness.upper;
    rows[minus_least_curl_free][q] = -ranges.curl_free.lower;
    rows[largest_curl_free][q] = ranges.curl_free.upper;
    rows[minus_least_singular_value][q] = -ranges.singular_values.lower;
    rows[largest_singular_value][q] = ranges.singular_values.upper;
  }
  return rows;
}

/// Collective. The maximum of each row over one point for each combination of regions. That is the maximum
/// over the domain unless the symbol `varies`.
std::vector<double> maxima_over_regions(const PrincipalSymbol& symbol, const mesh::CoarseMesh& coarse_mesh,
                                        const std::vector<mesh::Subcell>& active_cells,
                                        const fem::FieldFunction& state) {
  std::vector<double> maxima(n_rows, -HUGE_VAL);
  std::set<std::vector<int>> seen_regions;
  for (const mesh::Subcell& cell : active_cells) {
    const mesh::MappedPoints centre = mesh::mapped_quadrature(coarse_mesh, cell, gauss(1));
    if (!seen_regions.insert(*centre.regions).second)
      continue;
    const Table rows = symbol_rows(symbol, centre, state);
    for (int row = 0; row < n_rows; ++row)
      maxima[row] = std::max(maxima[row], rows[row][0]);
  }
  return parallel::max(maxima);
}

/// The maximum of a function, from one of its values and the peak of its excess over that.
Estimate maximum_from(double baseline, const measure::Peak& excess) {
  // Empirical. A search that still gains at this many times the baseline is climbing a pole.
  constexpr double pole_height = 4;
  // A sum this small beside its terms is rounding, in a coefficient that vanishes as cos(pi / 2) does.
  constexpr double cancellation = 1e-14;
  // The search's error is itself an estimate.
  constexpr double safety_factor = 2;
  if (excess.is_unbounded && excess.value > pole_height * std::abs(baseline))
    return {HUGE_VAL, 0};
  const double value = baseline + excess.value;
  if (std::abs(value) < cancellation * std::abs(baseline))
    return {0, 0};
  return {value, safety_factor * excess.error};
}

/// Collective. The maximum of each row over the domain.
std::vector<Estimate> maxima_over_domain(const forms::Formulation& formulation,
                                         const std::vector<mesh::Subcell>& active_cells,
                                         const fem::FieldFunction& state) {
  const PrincipalSymbol symbol(formulation);
  const std::vector<double> baselines =
      maxima_over_regions(symbol, formulation.coarse_mesh(), active_cells, state);
  // The search needs functions that are not negative, so it gets the excess of each row over its baseline.
  const auto excess = [&](int, const mesh::MappedPoints& points) {
    Table rows = symbol_rows(symbol, points, state);
    for (int row = 0; row < n_rows; ++row)
      for (int q = 0; q < points.size(); ++q)
        rows[row][q] = std::isfinite(baselines[row]) ? std::max(0.0, rows[row][q] - baselines[row]) : 0;
    return rows;
  };
  std::vector<measure::Peak> peaks(n_rows);
  if (symbol.varies())
    peaks = measure::maximize(formulation.coarse_mesh(),
                              measure::pieces_of(formulation.coarse_mesh(), active_cells), excess, n_rows);
  std::vector<Estimate> maxima;
  for (int row = 0; row < n_rows; ++row)
    maxima.push_back(maximum_from(baselines[row], peaks[row]));
  return maxima;
}

Estimate lesser(const Estimate& a, const Estimate& b) {
  return b.value < a.value ? b : a;
}

Estimate greater(const Estimate& a, const Estimate& b) {
  return b.value > a.value ? b : a;
}

/// The subtraction keeps a zero from turning into -0, which would be printed so.
Estimate negated(const Estimate& a) {
  return {0 - a.value, a.uncertainty};
}

} // namespace

SymbolRange symbol_range(const forms::Formulation& formulation, Norm norm,
                         const std::vector<mesh::Subcell>& active_cells, const fem::FieldFunction& state) {
  const std::vector<Estimate> maxima = maxima_over_domain(formulation, active_cells, state);
  const Estimate least_stiffness = negated(maxima[minus_least_stiffness]);
  const Estimate least_curl_free = negated(maxima[minus_least_curl_free]);
  const Estimate& most_curl_free = maxima[largest_curl_free];

  // First the waves without a curl, which every norm sees.
  SymbolRange range{
      .least = least_curl_free, .largest = {HUGE_VAL, 0}, .least_stiffness = least_stiffness.value};
  // A coefficient that changes sign may jump over zero, and then says nothing of inf-sup.
  if (least_curl_free.value >= 0 || most_curl_free.value <= 0) {
    range.nearest_zero = greater(least_curl_free, negated(most_curl_free));
    range.least_reaction = range.nearest_zero.value;
  }
  if (norm == Norm::l2)
    return range;
  range.least = lesser(range.least, least_stiffness);
  range.nearest_zero = lesser(range.nearest_zero, negated(maxima[minus_least_singular_value]));
  range.largest = greater(maxima[largest_singular_value], greater(most_curl_free, negated(least_curl_free)));
  return range;
}

} // namespace pinncheck::constants
