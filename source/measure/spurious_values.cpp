#include "measure/spurious_values.h"

#include "measure/rounding.h"
#include "support/containers.h"

namespace pinncheck::measure {
namespace {

/// Values agree if they differ by less than this fraction. They are mostly squares, so their roots then
/// differ by a twentieth of the 1% that figures are promised to.
constexpr double agreement = 1e-3;

/// The ratio of successive distances on a walk along a ray, about 2^(1/4). With it, no step holds a third of
/// the fall of a power, an exponential or a Gaussian.
constexpr double walk_ratio = 1.19;

bool agree(double value, double reference) {
  return std::abs(value - reference) <= agreement * reference && std::isfinite(reference);
}

/// The function on a half-line that starts in its piece. Each entry of `direction` is -1, 0 or 1.
struct Ray {
  const PieceFunction& function;
  Point origin;
  Point direction;

  [[nodiscard]] mesh::MappedPoints point(double distance) const {
    return mesh::mapped_point(function.coarse_mesh, function.piece.on, origin + distance * direction);
  }

  [[nodiscard]] double value(double distance) const {
    return function.integrand(function.piece.origin, point(distance))[function.row][0];
  }

  /// The least distance from the origin at which a value means something.
  [[nodiscard]] double min_distance() const {
    // Relative to the cell and to the coordinates. It is some hundred roundings of a point, so the distance
    // itself keeps two digits.
    constexpr double relative_distance = 1e-13;
    const mesh::MappedPoints start = point(0);
    const double coarse_cell_size = start.longest_edge / start.on.cell.size;
    return relative_distance * (1 + length(start.x[0]) / coarse_cell_size);
  }

  /// The distance at which the ray leaves the piece.
  [[nodiscard]] double max_distance() const {
    const mesh::Subcell& cell = function.piece.on.cell;
    double distance = cell.size;
    for (int axis = 0; axis < function.coarse_mesh.dim(); ++axis) {
      const double offset = origin[axis] - cell.lower[axis];
      if (direction[axis] != 0)
        distance = std::min(distance, direction[axis] > 0 ? cell.size - offset : offset);
    }
    return distance;
  }
};

/// The rays along the diagonals of the piece that stay within it for at least `min_length`. Unlike an axis, a
/// diagonal leads away from every face that `origin` lies on.
std::vector<Ray> diagonal_rays(const PieceFunction& function, const Point& origin, double min_length) {
  const int dim = function.coarse_mesh.dim();
  const std::optional<mesh::LocalFace> face = function.piece.on.face;
  std::vector<Ray> rays;
  for (int signs = 0; signs < 1 << dim; ++signs) {
    Ray ray{function, origin, {}};
    for (int axis = 0; axis < dim; ++axis)
      ray.direction[axis] = ((signs >> axis) & 1) != 0 ? 1 : -1;
    if (face) {
      // Both signs along the normal would give the same ray within the face.
      if (ray.direction[face->axis()] > 0)
        continue;
      ray.direction[face->axis()] = 0;
    }
    if (ray.max_distance() >= min_length)
      rays.push_back(ray);
  }
  return rays;
}

/// The limit of the function at the ray's origin, by Aitken's extrapolation of three values. It is infinite
/// if the last step gains about as much as the one before, as for a logarithm or a negative power.
double limit_along(const Ray& ray) {
  // With distances in this ratio, the gains of a cusp 1 - d^a shrink by 16^-a from step to step. That is
  // below the largest ratio that counts as convergent for any a above 0.02.
  constexpr double distance_ratio = 16;
  constexpr double max_gain_ratio = 0.95;

  const double distance = ray.min_distance();
  const double nearest = ray.value(distance);
  const double middle = ray.value(distance_ratio * distance);
  const double farthest = ray.value(distance_ratio * distance_ratio * distance);
  const double last_gain = nearest - middle;
  if (!(last_gain > agreement * nearest))
    return nearest;
  const double gain_ratio = last_gain / (middle - farthest);
  if (gain_ratio > 0 && gain_ratio < max_gain_ratio)
    return nearest + last_gain * gain_ratio / (1 - gain_ratio);
  return HUGE_VAL;
}

/// Walks away from the ray's origin in geometric steps, until the function is down to `final_fraction` of its
/// first value. A true singularity falls off a little at each step. Rounding goes up and down, and a wrong
/// branch is left in a single step.
bool falls_steadily(const Ray& ray, double value_at_origin, double final_fraction) {
  // In probing steps: the end of the walk, well beyond the distances at which rounding can look smooth.
  constexpr double walk_length = 64;
  // A step with this fraction of the whole fall is a jump. It is twice what `walk_ratio` allows otherwise.
  constexpr double jump_fraction = 0.7;
  // A fall by this fraction shows a singularity, whatever the value at the origin is. Empirical.
  constexpr double clear_fall = 0.05;

  double distance = ray.min_distance();
  const double end = std::min(walk_length * ray.function.probing_step(), ray.max_distance());
  const double first = ray.value(distance);
  double latest = first;
  double largest_drop = 0;
  while (latest > final_fraction * first && walk_ratio * distance <= end) {
    distance *= walk_ratio;
    const double next = ray.value(distance);
    if (!(next <= (1 + agreement) * latest))
      return false;
    largest_drop = std::max(largest_drop, latest - next);
    latest = next;
  }
  const double fall = first - latest;
  const bool is_gradual = std::isfinite(first) && largest_drop < jump_fraction * fall;
  return is_gradual && (fall > clear_fall * first || agree(first, value_at_origin));
}

/// Whether the function is rough all along the ray, and `value` is no more than the highest that such
/// roughness gives. Rounding near a 0/0, or a wrong branch, leaves the function smooth a little way off.
bool is_top_of_noise(const Ray& ray, double value) {
  // The points are then many roundings of single precision apart, and beyond the reach of a 0/0.
  constexpr double usual_spacing = 2e-5;
  constexpr double min_spacing = 1e-6;
  // The search has seen some million values, and the deviation of a root is known only roughly.
  constexpr double n_deviations = 12;
  const double spacing = std::min(usual_spacing, ray.max_distance() / noise_points);
  if (spacing < min_spacing)
    return false;
  std::array<double, noise_points> roots{};
  for (int k = 0; k < noise_points; ++k)
    roots[k] = std::sqrt(ray.value((k + 1) * spacing));
  const double scatter = n_deviations * deviation_of_noise(roots.data());
  const double slope = std::abs(roots.front() - roots.back()) / (noise_points - 1);
  return std::isfinite(scatter) && scatter > agreement / 2 * std::sqrt(value) &&
         std::sqrt(value) <= std::ranges::max(roots) + slope + scatter;
}

} // namespace

double PieceFunction::probing_step() const {
  // Rounding gives wrong values that look smooth up to about the root of the machine epsilon, 1e-8, from a
  // 0/0. The step must also reach past the gap between a face and the interface that it follows.
  constexpr double usual_step = 1e-6;
  // So that `smooth_values` finds room for its steps in a piece.
  constexpr double min_steps_per_piece = 16;
  const double step = std::max(usual_step, mesh::interface_tolerance(coarse_mesh, piece.on.cell.coarse_cell));
  return std::min(step, piece.on.cell.size / min_steps_per_piece);
}

ValueKind classify_value(const PieceFunction& function, const Point& unit_point, double value) {
  // How far a value may lie above the extrapolated limit, relative to that. The extrapolation is exact for
  // one power, but a cusp is a sum of powers once it is squared.
  constexpr double extrapolation_error = 0.05;
  // A layer may end in anything, so it is followed only until its root is halved.
  constexpr double end_of_layer = 0.25;

  // A face in 1D is a point, with no surroundings to compare with.
  if (function.coarse_mesh.dim() == 1 && function.piece.on.is_face())
    return ValueKind::bounded;
  const double step = function.probing_step();
  const std::vector<Ray> rays = diagonal_rays(function, unit_point, 3 * step);
  // Rounding near a 0/0 is infinite at single points at most. This is a square that overflows.
  const auto is_infinite = [&](const Ray& ray) {
    return std::isinf(ray.value(step)) && std::isinf(ray.value(2 * step)) && std::isinf(ray.value(3 * step));
  };
  if (std::isinf(value) && std::ranges::any_of(rays, is_infinite))
    return ValueKind::unbounded;
  const auto is_level = [&](const Ray& ray) {
    return agree(ray.value(step), value) && agree(ray.value(2 * step), value) &&
           agree(ray.value(3 * step), value);
  };
  if (std::ranges::any_of(rays, is_level))
    return ValueKind::bounded;
  if (std::ranges::any_of(rays, [&](const Ray& ray) { return is_top_of_noise(ray, value); }))
    return ValueKind::noisy;
  for (const Ray& ray : rays) {
    const double limit = limit_along(ray);
    // Where a numerator has been rounded to zero, a 0/0 looks like a pole. So a pole must fall all the way
    // out, through the distances at which rounding would make the values erratic.
    if (std::isinf(limit) && falls_steadily(ray, value, 0))
      return ValueKind::unbounded;
    const bool is_within_limit = std::isfinite(limit) && value <= (1 + extrapolation_error) * limit;
    if (is_within_limit && falls_steadily(ray, value, end_of_layer))
      return ValueKind::bounded;
  }
  return ValueKind::spurious;
}

bool is_steep(const PieceFunction& function, const Point& unit_point, double value) {
  // In probing steps. It exceeds the window at which a search among smooth values ends.
  constexpr double reach_in_steps = 100;
  // Twice the 1% that figures are promised to, since the values are squares.
  constexpr double min_fall = 0.02;
  // Rounding may have a falling envelope too, but is unlikely to fall at each of so many steps.
  constexpr int n_steps = 12;

  const double reach = std::min(reach_in_steps * function.probing_step(), function.piece.on.cell.size / 2);
  bool falls_at_each_step = false;
  for (const Ray& ray : diagonal_rays(function, unit_point, reach)) {
    if (std::abs(ray.value(reach) - value) <= min_fall * value)
      return false;
    std::vector<double> profile{value};
    for (int k = -n_steps; k <= 0; ++k)
      profile.push_back(ray.value(reach * std::pow(walk_ratio, k)));
    if (std::ranges::adjacent_find(profile, std::less_equal()) == profile.end())
      falls_at_each_step = true;
  }
  return falls_at_each_step;
}

std::vector<double> smooth_values(const PieceFunction& function, const mesh::CellOrFace& window,
                                  const Quadrature& quadrature) {
  // Entry k holds the values at the points moved by k steps towards the centre of the window.
  std::array<Table, 4> shifted_values;
  const double step = function.probing_step() / window.cell.size;
  for (int k = 0; k < count(shifted_values); ++k) {
    Quadrature shifted = quadrature;
    for (double& node : shifted.nodes)
      node += (node < 0.5 ? k : -k) * step;
    shifted_values[k] = function.integrand(function.piece.origin,
                                           mesh::mapped_quadrature(function.coarse_mesh, window, shifted));
  }
  std::vector<double> values;
  for (int q = 0; q < shifted_values[0].points(); ++q) {
    const auto f = [&](int k) { return shifted_values[k][function.row][q]; };
    // Two second differences, since rounding passes one by chance too often.
    const double roughness = std::abs(f(0) - 2 * f(1) + f(2)) + std::abs(f(1) - 2 * f(2) + f(3));
    const bool is_smooth = roughness <= agreement * f(0) && std::isfinite(f(0));
    values.push_back(is_smooth ? f(0) : NAN);
  }
  return values;
}

} // namespace pinncheck::measure
