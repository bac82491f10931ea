#include "constants/domain_maxima.h"

#include "measure/maximize.h"
#include "support/parallel.h"

#include <set>

namespace pinncheck::constants {
namespace {

/// Collective. The maximum of each row over one point for each combination of regions.
std::vector<double> maxima_over_regions(const mesh::CoarseMesh& coarse_mesh,
                                        const std::vector<mesh::Subcell>& active_cells,
                                        const CoefficientRows& rows, int n_rows) {
  std::vector<double> maxima(n_rows, -HUGE_VAL);
  std::set<std::vector<int>> seen_regions;
  for (const mesh::Subcell& cell : active_cells) {
    const mesh::MappedPoints centre = mesh::mapped_quadrature(coarse_mesh, cell, gauss(1));
    if (!seen_regions.insert(*centre.regions).second)
      continue;
    const Table values = rows(centre);
    for (int row = 0; row < n_rows; ++row)
      maxima[row] = std::max(maxima[row], values[row][0]);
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

} // namespace

std::vector<Estimate> maxima_over_domain(const mesh::CoarseMesh& coarse_mesh,
                                         const std::vector<mesh::Subcell>& active_cells,
                                         const CoefficientRows& rows, int n_rows, bool vary) {
  const std::vector<double> baselines = maxima_over_regions(coarse_mesh, active_cells, rows, n_rows);
  // The search needs functions that are not negative, so it gets the excess of each row over its baseline.
  const auto excess = [&](int, const mesh::MappedPoints& points) {
    Table values = rows(points);
    for (int row = 0; row < n_rows; ++row)
      for (int q = 0; q < points.size(); ++q)
        values[row][q] = std::isfinite(baselines[row]) ? std::max(0.0, values[row][q] - baselines[row]) : 0;
    return values;
  };
  std::vector<measure::Peak> peaks(n_rows);
  if (vary)
    peaks = measure::maximize(coarse_mesh, measure::pieces_of(coarse_mesh, active_cells), excess, n_rows);
  std::vector<Estimate> maxima;
  for (int row = 0; row < n_rows; ++row)
    maxima.push_back(maximum_from(baselines[row], peaks[row]));
  return maxima;
}

} // namespace pinncheck::constants
