#include "reference/estimator.h"

#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

namespace pinncheck::reference {
namespace {

// All numbers here are empirical. The tests hold them against closed forms.

/// Where a seminorm does not exist, a degree shrinks the difference by a factor of 0.85 at best; where the
/// solution is smooth, by far more.
constexpr double rough_ratio = 0.7;
/// The ratio that is assumed if there are only two degrees, and the largest that is extrapolated with.
constexpr double unknown_ratio = 0.5;
constexpr double max_ratio = 0.9;
/// Relative to its size. In 3D the iterative solver leaves up to 1e-8 in the maximum of a gradient, and that
/// does not fall with the degree. So in a maximum or a functional, a difference below this is no sign of a
/// singularity.
constexpr double noise_in_maximum = 1e-7;

/// The sum of all further differences relative to the latest, doubled, if each is `ratio` times the last.
double tail_factor(double ratio) {
  // It allows for a ratio that is about to grow.
  constexpr double min_factor = 0.3;
  return std::max(min_factor, 2 * ratio / (1 - ratio));
}

/// Seminorms over the whole domain, of the tables in `Differences`.
struct Totals {
  double size = 0;
  double latest = 0;
  double earlier = 0;
  double rounding = 0;
};

/// The most that rounding and the solver could add to a seminorm.
double worst_rounding(const Totals& totals, const std::vector<fem::Solution>& levels) {
  // Margins on the simulated rounding and on the solver's estimate of its own error, and a relative floor.
  constexpr double rounding_margin = 4;
  constexpr double solver_margin = 10;
  constexpr double min_relative_error = 1e-13;
  double algebraic_error = 0;
  for (const fem::Solution& level : levels)
    algebraic_error = std::max(algebraic_error, level.algebraic_error);
  return rounding_margin * totals.rounding +
         (solver_margin * algebraic_error + min_relative_error) * totals.size;
}

/// The rounding in second derivatives is far below its `worst` case as a rule. Each degree rounds in its own
/// way, so the latest difference shows it: as a bound, or as a small part while the differences still fall
/// fast.
double observed_rounding(double worst, const Totals& totals) {
  constexpr double fast_ratio = 0.2;
  constexpr double min_fraction = 1e-3;
  const bool falls_fast = totals.latest < fast_ratio * totals.earlier;
  return std::clamp(falls_fast ? totals.latest / 2 : 2 * totals.latest, min_fraction * worst, worst);
}

/// A symmetry can hide a whole degree, as when an even solution gains nothing from an odd one. So the latest
/// difference counts as no less than this: a quarter of what the mean rate of all earlier degrees predicts.
double expected_difference(const Totals& totals, double rounding, int degree, int derivative_order) {
  const double decay = std::min(1.0, totals.earlier / std::max(totals.size, totals.earlier + rounding));
  const int n_degrees = std::max(1, degree - 1 - derivative_order);
  return totals.earlier * std::pow(decay, 1.0 / n_degrees) / 4;
}

/// At a corner r^e, the error falls only as degree^(-2e), however fast the first differences do. This is the
/// ratio that follows for the strongest corner. A jump in the boundary values counts as e = 1, and so does a
/// point load in 2D. In 3D the square of that is barely integrable.
double corner_ratio(const forms::Formulation& formulation, const measure::Regularity& regularity,
                    int degree) {
  constexpr std::array load_exponents{HUGE_VAL, 1.0, 0.25};
  double exponent = regularity.value_and_slope_jumps().empty() ? HUGE_VAL : 1;
  if (!formulation.problem.loaded_points.empty())
    exponent = std::min(exponent, load_exponents.at(formulation.dim() - 1));
  for (const measure::CornerSingularity& corner : regularity.corner_singularities)
    exponent = std::min(exponent, corner.exponent);
  return std::pow((degree - 1.0) / degree, 2 * exponent);
}

/// The estimate at the top of estimator.h. `min_ratio` is the least that it extrapolates with.
ErrorEstimate extrapolate(const measure::Seminorm& seminorm, const Totals& totals,
                          const std::vector<fem::Solution>& levels, double min_ratio) {
  ErrorEstimate estimate{
      .size = totals.size, .worst_rounding = worst_rounding(totals, levels), .absence = seminorm.absence};
  const double rounding = seminorm.solved_order >= 2 ? observed_rounding(estimate.worst_rounding, totals)
                                                     : estimate.worst_rounding;
  estimate.error = rounding;
  estimate.is_at_rounding = std::max(totals.latest, totals.earlier) <= rounding;
  if (estimate.is_at_rounding)
    return estimate;
  estimate.ratio = levels.size() < 3 ? unknown_ratio : totals.latest / std::max(totals.earlier, rounding);
  const double difference = std::max(
      totals.latest, expected_difference(totals, rounding, levels.back().degree, seminorm.solved_order));
  estimate.error += difference * tail_factor(std::max(std::min(estimate.ratio, max_ratio), min_ratio));
  estimate.is_at_rounding = difference <= rounding;
  return estimate;
}

/// Collective. For each corner: the sum of `squares` over the cells that touch it.
std::vector<double> sums_at_corners(const double* squares,
                                    const std::vector<std::vector<int>>& corners_of_cell, int n_corners) {
  std::vector<double> sums(n_corners);
  for (int cell = 0; cell < count(corners_of_cell); ++cell)
    for (const int corner : corners_of_cell[cell])
      sums[corner] += squares[cell];
  return parallel::sum(sums);
}

} // namespace

std::vector<ErrorEstimate> Estimator::estimate(const std::vector<fem::Solution>& levels,
                                               const Differences& differences) {
  const int degree = levels.back().degree;
  if (degree != hotspot_degree_)
    hotspots_.assign(hotspots_.size(), {});
  hotspot_degree_ = degree;

  std::vector<ErrorEstimate> estimates;
  for (int m = 0; m < seminorms_.size(); ++m) {
    const measure::Seminorm& seminorm = seminorms_[m];
    const Totals totals{.size = total(differences.size, m, seminorm.kind),
                        .latest = total(differences.latest, m, seminorm.kind),
                        .earlier = total(differences.earlier, m, seminorm.kind),
                        .rounding = total(differences.rounding, m, seminorm.kind)};
    const bool may_be_infinite = seminorm.excess > 0;
    ErrorEstimate estimate = extrapolate(
        seminorm, totals, levels, may_be_infinite ? 0 : corner_ratio(formulation_, regularity_, degree));
    const bool is_noise = (seminorm.functional || seminorm.kind == measure::SeminormKind::largest) &&
                          totals.latest < noise_in_maximum * totals.size;
    const bool may_show_it = may_be_infinite && !is_noise;
    if (may_show_it && !estimate.absence)
      estimate.absence = absence_at_corner(m, levels, differences);
    if (may_show_it && !estimate.absence && !estimate.is_at_rounding && estimate.ratio > rough_ratio)
      follow_hotspot(m, levels.back().fields.active_cells, differences, estimate);
    estimates.push_back(estimate);
  }
  return estimates;
}

std::optional<std::string> Estimator::absence_at_corner(int m, const std::vector<fem::Solution>& levels,
                                                        const Differences& differences) const {
  // r^e has the seminorm if e > excess. An exponent this near to that threshold cannot be told from it.
  constexpr double exponent_margin = 0.15;
  // A difference at a corner counts only if it stands out: from rounding, from the solution's size, and from
  // the differences elsewhere, whose echo it may be.
  constexpr double min_over_rounding = 100;
  constexpr double min_over_size = 1e-9;
  constexpr double min_over_total = 1e-2;

  const measure::Seminorm& seminorm = seminorms_[m];
  std::vector<measure::CornerSingularity> corners = regularity_.corner_singularities;
  std::erase_if(corners, [&](const measure::CornerSingularity& corner) {
    return corner.exponent > seminorm.excess + exponent_margin;
  });
  if (seminorm.functional) {
    const measure::Support support(formulation_.problem,
                                   formulation_.problem.functionals[*seminorm.functional]);
    std::erase_if(corners,
                  [&](const measure::CornerSingularity& corner) { return !support.touches(corner.at); });
  }
  const std::vector<std::vector<int>> touched = measure::touching(corners, levels.back().fields.active_cells);
  const std::vector<double> latest = sums_at_corners(differences.latest[m], touched, count(corners));
  const std::vector<double> earlier = sums_at_corners(differences.earlier[m], touched, count(corners));
  const std::vector<double> rounding = sums_at_corners(differences.rounding[m], touched, count(corners));
  const double floor = std::hypot(min_over_total * total(differences.latest, m, seminorm.kind),
                                  min_over_size * total(differences.size, m, seminorm.kind));

  // The data may leave a corner's singular function unexcited. It is there if the differences do not fall.
  // A difference from degree 1 holds nearly all of a Hessian, and so hides whether they do.
  const bool has_rate = levels.size() == 3 && levels.front().degree >= seminorm.solved_order;
  std::optional<int> worst;
  for (int k = 0; k < count(corners); ++k) {
    const double if_smooth = has_rate ? rough_ratio * std::sqrt(earlier[k]) : 0;
    const double threshold = std::max({if_smooth, min_over_rounding * std::sqrt(rounding[k]), floor});
    if (std::sqrt(latest[k]) > threshold && (!worst || latest[k] > latest[*worst]))
      worst = k;
  }
  if (!worst)
    return std::nullopt;
  const std::string place = fmt::format("the {} at {}", formulation_.dim() == 2 ? "corner" : "edge",
                                        describe(corners[*worst].at, formulation_.dim()));
  if (!has_rate)
    return fmt::format("the solution may be singular at {}, and {} polynomial degrees cannot tell", place,
                       levels.size() < 3 ? "two" : "such low");
  return fmt::format("the solution is singular at {}", place);
}

void Estimator::follow_hotspot(int m, const std::vector<mesh::Subcell>& active_cells,
                               const Differences& differences, ErrorEstimate& estimate) {
  // A seminorm that exists gains this factor from three halvings of the cells where its difference is
  // largest. Those shrink the cells by 8, or by a little less where the mapping is not uniform.
  constexpr double required_gain = 0.75;
  constexpr double three_halvings = 6;
  // A thin layer looks like a singularity until it is resolved. The search goes on down to cells of this
  // size, relative to the domain.
  constexpr double thinnest_layer = 1e-5;

  Hotspot local;
  if (!active_cells.empty()) {
    const double* squares = differences.latest[m];
    const auto cell = std::max_element(squares, squares + count(active_cells)) - squares;
    const mesh::MappedPoints centre =
        mesh::mapped_quadrature(formulation_.coarse_mesh(), active_cells[cell], gauss(1));
    local = {.local_square = squares[cell], .cell_size = centre.longest_edge, .centre = centre.x[0]};
  }
  Hotspot now = std::ranges::max(parallel::gather(std::vector{local}), {}, &Hotspot::local_square);
  now.difference = total(differences.latest, m, seminorms_[m].kind);

  std::vector<Hotspot>& history = hotspots_[m];
  const auto coarser = std::find_if(history.rbegin(), history.rend(), [&](const Hotspot& hotspot) {
    return hotspot.cell_size > three_halvings * now.cell_size;
  });
  const std::string place = describe(now.centre, formulation_.dim());
  if (coarser == history.rend()) {
    estimate.is_undecided = true;
    estimate.absence =
        fmt::format("it did not settle near {} within the cap on the unknowns (--max-unknowns)", place);
  } else if (now.difference > required_gain * coarser->difference) {
    estimate.is_undecided = now.cell_size > thinnest_layer * mesh::diameter(formulation_.coarse_mesh().input);
    estimate.absence =
        fmt::format("it does not settle under refinement near {}, where the solution seems singular", place);
  }
  history.push_back(now);
}

} // namespace pinncheck::reference
