#pragma once

// The numerical range W of a sesquilinear form: all a(v, v) / |v|^2. It is convex, by the theorem of Toeplitz
// and Hausdorff. So its distance from zero is the largest, over the angles t, of the least Re(exp(-i t) w) in
// W, and that least value is an eigenvalue of a Hermitian form.

#include <complex>
#include <functional>
#include <optional>
#include <vector>

namespace pinncheck::spectra {

using Complex = std::complex<double>;

/// Parts of the closure of W that no space attains.
struct RangeLimits {
  std::vector<Complex> points = {};
  /// Of length 1: directions in which W runs to infinity.
  std::vector<Complex> rays = {};
};

/// A point of W at which Re(exp(-i angle) w) is least, to within `error`.
struct SupportPoint {
  Complex point;
  double error = 0;
};
/// It gives nothing if there is no least value. A guess of that value may be given.
using Support = std::function<std::optional<SupportPoint>(double angle, std::optional<double> guess)>;

struct RangeDistance {
  /// Zero if W holds zero.
  Complex nearest = {};
  /// The distance is at most this much less than that of `nearest`.
  double slack = 0;
  /// Those of W that were met on the way.
  std::vector<Complex> points = {};
};

/// Gilbert's method: the convex hull of the points so far has a point nearest to zero, whose angle is tried
/// next. `tolerance` is relative. The last call of `support` is for the angle of the result, if that is not
/// zero. Nothing if W has no support at an angle that was tried.
std::optional<RangeDistance> distance_from_zero(const Support& support, const RangeLimits& limits,
                                                double first_angle, double tolerance);

/// More points of W, from its boundary all round, as far as that is finite.
std::vector<Complex> boundary_points(const Support& support, const RangeLimits& limits,
                                     std::vector<Complex> known);

/// Those of `points` that are extreme in one of 360 directions, counterclockwise. Their convex hull is nearly
/// that of all.
std::vector<Complex> extreme_points(const std::vector<Complex>& points);

} // namespace pinncheck::spectra
