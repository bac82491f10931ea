#include "reference/estimator.h"

#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

#include <utility>

namespace pinncheck::reference {
namespace {

/// Where a norm does not exist, a degree shrinks the difference by a factor of 0.85 at best; where the
/// solution is smooth, by far more.
constexpr double rough_ratio = 0.7;
/// An exponent this near to a norm's threshold cannot be told from one below it.
constexpr double exponent_margin = 0.15;

/// The sum of all further differences relative to the latest, doubled, if each is `ratio` times the last.
/// Its floor allows for a ratio that is about to grow.
double tail_factor(double ratio) {
  return std::max(0.3, 2 * ratio / (1 - ratio));
}

/// The rounding in second derivatives is far below its `worst` case as a rule. Each degree rounds in its own
/// way, so the latest difference shows it: as a bound, or as a small part while the differences still fall
/// fast.
double seen_rounding(double worst, double latest, double earlier) {
  constexpr double fast_ratio = 0.2;
  constexpr double least_share = 1e-3;
  return std::clamp(latest < fast_ratio * earlier ? latest / 2 : 2 * latest, least_share * worst, worst);
}

double least_exponent(const measure::Regularity& regularity) {
  double least = regularity.value_jumps.empty() ? HUGE_VAL : 1;
  for (const measure::CornerSingularity& ridge : regularity.corner_singularities)
    least = std::min(least, ridge.exponent);
  return least;
}

} // namespace

std::vector<ErrorEstimate> Estimator::estimate(const std::vector<fem::Solution>& levels,
                                               const Differences& differences) {
  const int degree = levels.back().degree;
  if (std::exchange(degree_, degree) != degree)
    history_.assign(history_.size(), {});
  double noise = 0;
  for (const fem::Solution& level : levels)
    noise = std::max(noise, level.algebraic_error);
  // At a corner r^e, the error falls only as degree^(-2e), however fast the first differences do.
  const double corner_ratio = std::pow((degree - 1.0) / degree, 2 * least_exponent(regularity_));

  std::vector<ErrorEstimate> accuracies;
  for (int m = 0; m < seminorms_.size(); ++m) {
    const measure::Seminorm& measure = seminorms_.all()[m];
    const double size = total(differences.size, m, measure.kind);
    const double latest = total(differences.latest, m, measure.kind);
    const double earlier = total(differences.earlier, m, measure.kind);
    const double worst_rounding =
        4 * total(differences.rounding, m, measure.kind) + (10 * noise + 1e-13) * size;
    const double rounding =
        measure.order == 2 ? seen_rounding(worst_rounding, latest, earlier) : worst_rounding;
    ErrorEstimate accuracy{size, rounding, 0, std::max(latest, earlier) <= rounding, measure.absence};
    accuracy.rounding = worst_rounding;
    if (!accuracy.at_rounding) {
      accuracy.ratio = levels.size() < 3 ? 0.5 : latest / std::max(earlier, rounding);
      // A symmetry can hide a whole degree, so the latest difference counts as no less than the trend
      // suggests.
      const double trend = earlier *
                           std::pow(std::min(1.0, earlier / std::max(size, earlier + rounding)),
                                    1.0 / std::max(1, degree - 1 - measure.order)) /
                           4;
      accuracy.error +=
          std::max(latest, trend) *
          tail_factor(std::max(std::min(accuracy.ratio, 0.9), measure.excess <= 0 ? corner_ratio : 0));
      accuracy.at_rounding = std::max(latest, trend) <= rounding;
    }
    if (measure.excess > 0 && accuracy.absence.empty())
      accuracy.absence = rough_ridge(m, levels, differences);
    if (!accuracy.at_rounding && accuracy.absence.empty() && accuracy.ratio > rough_ratio &&
        measure.excess > 0)
      follow_hotspot(m, levels.back().fields.active_cells, differences, accuracy);
    accuracies.push_back(accuracy);
  }
  return accuracies;
}

std::string Estimator::rough_ridge(int m, const std::vector<fem::Solution>& levels,
                                   const Differences& differences) const {
  const measure::Seminorm& measure = seminorms_.all()[m];
  std::vector<measure::CornerSingularity> suspects = regularity_.corner_singularities;
  std::erase_if(suspects, [&](const measure::CornerSingularity& ridge) {
    return ridge.exponent > measure.excess + exponent_margin;
  });
  const int n = count(suspects);
  std::vector<double> sums(3UL * n);
  const auto touched = measure::touching(suspects, levels.back().fields.active_cells);
  for (int leaf = 0; leaf < count(touched); ++leaf)
    for (const int ridge : touched[leaf]) {
      sums[ridge] += differences.latest[m][leaf];
      sums[n + ridge] += differences.earlier[m][leaf];
      sums[2 * n + ridge] += differences.rounding[m][leaf];
    }
  sums = parallel::sum(sums);
  // Far below the differences elsewhere, those at a ridge are their echo.
  const double least = 1e-4 * std::pow(total(differences.latest, m, measure.kind), 2) +
                       std::pow(1e-9 * total(differences.size, m, measure.kind), 2);
  int worst = -1;
  for (int ridge = 0; ridge < n; ++ridge)
    if (sums[ridge] >
            std::max({rough_ratio * rough_ratio * sums[n + ridge], 1e4 * sums[2 * n + ridge], least}) &&
        (worst < 0 || sums[ridge] > sums[worst]))
      worst = ridge;
  if (worst < 0)
    return "";
  const std::string place = fmt::format("the {} at {}", formulation_.dim() == 2 ? "corner" : "edge",
                                        describe(suspects[worst].at, formulation_.dim()));
  return levels.size() < 3
             ? fmt::format("the solution may be singular at {}, and two degrees cannot tell", place)
             : fmt::format("the solution is singular at {}", place);
}

void Estimator::follow_hotspot(int m, const std::vector<mesh::Subcell>& active_cells,
                               const Differences& differences, ErrorEstimate& accuracy) {
  Hotspot own;
  if (!active_cells.empty()) {
    const auto leaf = std::max_element(differences.latest[m], differences.latest[m] + count(active_cells)) -
                      differences.latest[m];
    const mesh::MappedPoints centre =
        mesh::mapped_quadrature(formulation_.coarse_mesh(), active_cells[leaf], gauss(1));
    own = {differences.latest[m][leaf], centre.longest_edge, centre.x[0]};
  }
  const std::vector<Hotspot> all = parallel::gather(std::vector{own});
  Hotspot now = *std::max_element(all.begin(), all.end(),
                                  [](const auto& a, const auto& b) { return a.weight < b.weight; });
  now.difference = total(differences.latest, m, seminorms_.all()[m].kind);

  // A norm that exists gains from three halvings of the leaves where its difference is largest.
  std::vector<Hotspot>& history = history_[m];
  const auto before = std::find_if(history.rbegin(), history.rend(),
                                   [&](const Hotspot& h) { return h.leaf_size > 6 * now.leaf_size; });
  const std::string place = describe(now.at, formulation_.dim());
  if (before == history.rend()) {
    accuracy.is_open = true;
    accuracy.absence = fmt::format("it did not settle near {} within the cap on the unknowns", place);
  } else if (now.difference > 0.75 * before->difference) {
    // A thin layer looks the same until it is resolved, so the search goes on for a while.
    accuracy.is_open = now.leaf_size > 1e-5 * mesh::diameter(formulation_.coarse_mesh().input);
    accuracy.absence =
        fmt::format("it does not settle under refinement near {}, where the solution seems singular", place);
  }
  history.push_back(now);
}

} // namespace pinncheck::reference
