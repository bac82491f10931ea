#include "spectra/numerical_range.h"

#include "support/containers.h"

#include <numbers>

namespace pinncheck::spectra {
namespace {

using std::numbers::pi;

double along(double angle, Complex w) {
  return (std::polar(1.0, -angle) * w).real();
}

/// Then no half plane through zero holds them all.
bool surround_zero(const std::vector<Complex>& points) {
  std::vector<double> angles;
  for (const Complex w : points)
    angles.push_back(std::arg(w));
  std::ranges::sort(angles);
  angles.push_back(angles.front() + 2 * pi);
  return std::ranges::adjacent_find(angles, [](double a, double b) { return b - a > pi; }) == angles.end();
}

/// The point of their convex hull that is nearest to zero.
Complex nearest_in_hull(const std::vector<Complex>& points) {
  if (surround_zero(points))
    return 0;
  Complex nearest = std::ranges::min(points, {}, [](Complex w) { return std::abs(w); });
  for (const Complex near : points)
    for (const Complex far : points) {
      if (std::abs(near) > std::abs(far) || near == far)
        continue;
      // In axes along the segment and across it. Taking the foot as a multiple of the normal keeps its angle
      // exact.
      const Complex direction = (far - near) / std::abs(far - near);
      const Complex start = near / direction;
      if (start.real() < 0 && std::abs(start.imag()) < std::abs(nearest))
        nearest = Complex(0, start.imag()) * direction;
    }
  return nearest;
}

} // namespace

std::optional<RangeDistance> distance_from_zero(const Support& support, const RangeLimits& limits,
                                                double first_angle, double tolerance) {
  // Each step about halves the angle that is left open, and so quarters the error.
  constexpr int max_steps = 40;
  // A ray is stood in for by a point this many times as far away as the first. That tilts the angle by as
  // little, and to the side on which W has a support.
  constexpr double far_away = 1e9;
  RangeDistance distance;
  std::vector<Complex> hull = limits.points;
  double angle = first_angle;
  std::optional<double> guess;
  for (int step = 0; step < max_steps; ++step) {
    const std::optional<SupportPoint> found = support(angle, guess);
    if (!found)
      return std::nullopt;
    const double lower = along(angle, found->point) - found->error;
    distance.points.push_back(found->point);
    distance.slack = std::max(0.0, std::abs(distance.nearest) - lower);
    if (step > 0 && distance.slack <= tolerance * std::abs(distance.nearest) + 2 * found->error)
      break;
    hull.push_back(found->point);
    for (const Complex ray : step == 0 ? limits.rays : std::vector<Complex>())
      hull.push_back(far_away * std::abs(found->point) * ray);
    distance.nearest = nearest_in_hull(hull);
    // That is zero to the accuracy of the points.
    if (std::abs(distance.nearest) <= found->error) {
      distance.slack = 0;
      break;
    }
    angle = std::arg(distance.nearest);
    guess = std::abs(distance.nearest);
  }
  return distance;
}

std::vector<Complex> boundary_points(const Support& support, const RangeLimits& limits,
                                     std::vector<Complex> known) {
  // Enough for a picture.
  constexpr int n_angles = 16;
  for (int k = 0; k < n_angles; ++k) {
    const double angle = 2 * pi * (k + 0.5) / n_angles;
    const auto height = [&](Complex w) { return along(angle, w); };
    if (std::ranges::any_of(limits.rays, [&](Complex ray) { return height(ray) <= 0; }))
      continue;
    if (const std::optional<SupportPoint> found = support(angle, height(std::ranges::min(known, {}, height))))
      known.push_back(found->point);
  }
  return known;
}

std::vector<Complex> extreme_points(const std::vector<Complex>& points) {
  constexpr int n_angles = 360;
  std::vector<Complex> extreme;
  for (int k = 0; k < n_angles && !points.empty(); ++k) {
    const Complex turn = std::polar(1.0, -2 * pi * (k + 0.5) / n_angles);
    const Complex w = std::ranges::max(points, {}, [&](Complex point) { return (turn * point).real(); });
    if (!contains(extreme, w))
      extreme.push_back(w);
  }
  return extreme;
}

} // namespace pinncheck::spectra
