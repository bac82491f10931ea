#include "report/range_plot.h"

#include "plotting/plot.h"
#include "spectra/numerical_range.h"
#include "support/containers.h"

namespace pinncheck::report {
namespace {

using spectra::Complex;

/// The part of a polygon where Re(w / outward) is at most `limit`.
std::vector<Complex> clipped(const std::vector<Complex>& polygon, Complex outward, double limit) {
  const auto excess = [&](Complex w) { return (w / outward).real() - limit; };
  std::vector<Complex> kept;
  for (int k = 0; k < count(polygon); ++k) {
    const Complex from = polygon[k];
    const Complex to = polygon[(k + 1) % count(polygon)];
    if (excess(from) <= 0)
      kept.push_back(from);
    if (excess(from) * excess(to) < 0)
      kept.push_back(from + (to - from) * (excess(from) / (excess(from) - excess(to))));
  }
  return kept;
}

} // namespace

plotting::Figure numerical_range_plot(const constants::NumericalRange& range) {
  // A matter of taste: the window reaches this many times as far as the second nearest corner.
  constexpr double window_factor = 4;
  constexpr double beyond_the_window = 100;
  std::vector<double> distances;
  for (const Complex w : range.outline)
    if (w != range.nearest)
      distances.push_back(std::abs(w));
  const double reach =
      window_factor * (distances.empty() ? std::abs(range.nearest) : std::ranges::min(distances));
  std::vector<Complex> points = range.outline;
  for (const Complex ray : range.rays)
    for (const Complex w : range.outline)
      points.push_back(w + beyond_the_window * reach * ray);
  std::vector<Complex> polygon = spectra::extreme_points(points);
  const double farthest = std::abs(std::ranges::max(polygon, {}, [](Complex w) { return std::abs(w); }));
  const bool is_cut = reach > 0 && farthest > window_factor * reach;
  for (const Complex outward : {Complex(1, 0), Complex(0, 1), Complex(-1, 0), Complex(0, -1)})
    polygon = is_cut ? clipped(polygon, outward, reach) : polygon;

  plotting::Series outline{is_cut ? "the range, cut off far from zero" : "the range",
                           plotting::Series::Style::line};
  for (int k = 0; k <= count(polygon) && !polygon.empty(); ++k)
    outline.points.emplace_back(polygon[k % count(polygon)].real(), polygon[k % count(polygon)].imag());
  const plotting::Series distance{"from zero to its nearest point: alpha",
                                  plotting::Series::Style::marked,
                                  {{0, 0}, {range.nearest.real(), range.nearest.imag()}}};
  return plotting::to_figure("Numerical range", {.title = "Numerical range",
                                                 .x_label = "real part",
                                                 .y_label = "imaginary part",
                                                 .x_scale = plotting::Scale::linear,
                                                 .y_scale = plotting::Scale::linear,
                                                 .series = {outline, distance},
                                                 .has_equal_scales = true});
}

} // namespace pinncheck::report
