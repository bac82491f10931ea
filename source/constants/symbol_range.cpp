#include "constants/symbol_range.h"

#include "constants/domain_maxima.h"
#include "constants/principal_symbol.h"
#include "problem/pointwise.h"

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

Estimate lesser(const Estimate& a, const Estimate& b) {
  return b.value < a.value ? b : a;
}

Estimate greater(const Estimate& a, const Estimate& b) {
  return b.value > a.value ? b : a;
}

} // namespace

SymbolRange symbol_range(const forms::Formulation& formulation, Norm norm,
                         const std::vector<mesh::Subcell>& active_cells, const fem::FieldFunction& state) {
  const PrincipalSymbol symbol(formulation);
  const auto rows = [&](const mesh::MappedPoints& points) { return symbol_rows(symbol, points, state); };
  const std::vector<Estimate> maxima =
      maxima_over_domain(formulation.coarse_mesh(), active_cells, rows, n_rows, symbol.varies());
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
