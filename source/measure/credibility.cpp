#include "measure/credibility.h"

#include "support/containers.h"

namespace pinncheck::measure {
namespace {

/// Values agree if they differ by less than this fraction. They are mostly squares, so their roots then
/// differ by a twentieth of the 1% that figures are promised to.
constexpr double agreement = 1e-3;

/// How far a limit may lie above its extrapolation, relative to it. A cusp is a sum of powers once it is
/// squared.
constexpr double extrapolation_error = 0.05;

/// Of the distances on a walk along a ray. No step holds a third of the fall of a power, an exponential or a
/// Gaussian.
constexpr double stride = 1.19;

/// A half-line from a point of a piece, along a diagonal of its unit coordinates.
class Ray {
public:
  Ray(const PieceFunction& f, const Point& origin, const Point& direction)
      : f_(f), origin_(origin), direction_(direction) {}

  /// How far it stays within the piece.
  [[nodiscard]] double room() const {
    const mesh::CellOrFace& patch = f_.piece.on;
    double least = patch.cell.size;
    for (int axis = 0; axis < f_.coarse_mesh.dim(); ++axis) {
      const double offset = origin_[axis] - patch.cell.lower[axis];
      if (direction_[axis] != 0)
        least = std::min(least, direction_[axis] > 0 ? patch.cell.size - offset : offset);
    }
    return least;
  }

  [[nodiscard]] mesh::MappedPoints point(double distance) const {
    return mesh::mapped_point(f_.coarse_mesh, f_.piece.on, origin_ + distance * direction_);
  }

  [[nodiscard]] double value(double distance) const {
    return f_.density(f_.piece.origin, point(distance))[f_.row][0];
  }

private:
  const PieceFunction& f_;
  Point origin_;
  Point direction_;
};

/// Those that stay within the piece for at least `reach`.
std::vector<Ray> rays_from(const PieceFunction& f, const Point& unit, double reach) {
  const int dim = f.coarse_mesh.dim();
  const std::optional<mesh::LocalFace> face = f.piece.on.face;
  std::vector<Ray> rays;
  for (int signs = 0; signs < 1 << dim; ++signs) {
    Point direction;
    for (int axis = 0; axis < dim; ++axis)
      direction[axis] = ((signs >> axis) & 1) != 0 ? 1 : -1;
    if (face) {
      if (direction[face->axis()] > 0)
        continue;
      direction[face->axis()] = 0;
    }
    if (const Ray ray(f, unit, direction); ray.room() >= reach)
      rays.push_back(ray);
  }
  return rays;
}

bool agree(double a, double b) {
  return std::abs(a - b) <= agreement * b && std::isfinite(b);
}

/// The least distance from the ray's origin at which a value means something.
double nearest_distance(const Ray& ray) {
  // Relative to the cell and to the coordinates. Nearer than this, the distance itself has too few digits.
  constexpr double nearest = 1e-13;
  const mesh::MappedPoints origin = ray.point(0);
  const double box_edge = origin.longest_edge / origin.on.cell.size;
  return nearest * (1 + length(origin.x[0]) / box_edge);
}

/// The value that a ray tends to at its origin, from its last three values by Aitken's extrapolation. It is
/// infinite if the last step gains as much as the one before, as for a logarithm or a negative power.
double limit_along(const Ray& ray) {
  // Over steps of a factor 16, the gains of a cusp 1 - d^a shrink by more than this for any a above 0.02.
  constexpr double shrinking = 0.95;
  const double distance = nearest_distance(ray);
  const std::array<double, 3> values{ray.value(distance), ray.value(16 * distance),
                                     ray.value(256 * distance)};
  const double last_gain = values[0] - values[1];
  const double ratio = last_gain / (values[1] - values[2]);
  if (!(last_gain > agreement * values[0]))
    return values[0];
  return ratio > 0 && ratio < shrinking ? values[0] + last_gain * ratio / (1 - ratio) : HUGE_VAL;
}

/// Walks away from the ray's origin in geometric steps, until the function is down to `fraction` of itself. A
/// true singularity falls off a little at each. Noise goes up and down, and a wrong branch is left in one
/// step.
bool falls_steadily(const Ray& ray, double step, double value, double fraction) {
  // A fall by this fraction shows a singularity, whatever the value at the origin is.
  constexpr double marked_fall = 0.05;

  double distance = nearest_distance(ray);
  const double farthest = std::min(64 * step, ray.room());
  const double first = ray.value(distance);
  double latest = first;
  double largest_drop = 0;
  while (latest > fraction * first && stride * distance <= farthest) {
    distance *= stride;
    const double next = ray.value(distance);
    if (!(next <= (1 + agreement) * latest))
      return false;
    largest_drop = std::max(largest_drop, latest - next);
    latest = next;
  }
  const double fall = first - latest;
  return std::isfinite(first) && largest_drop < 0.7 * fall &&
         (fall > marked_fall * first || agree(first, value));
}

} // namespace

double probing_step(const mesh::CoarseMesh& coarse_mesh, const mesh::CellOrFace& piece) {
  // Rounding gives wrong values that look smooth up to about its own root, 1e-8, from a 0/0.
  constexpr double usual = 1e-6;
  return std::min(std::max(usual, mesh::interface_tolerance(coarse_mesh, piece.cell.coarse_cell)),
                  piece.cell.size / 16);
}

Approach approach_to(const PieceFunction& f, const Point& unit, double value) {
  if (f.coarse_mesh.dim() == 1 && f.piece.on.is_face())
    return Approach::bounded;
  const double step = probing_step(f.coarse_mesh, f.piece.on);
  const std::vector<Ray> rays = rays_from(f, unit, 3 * step);
  const auto stays = [&](const Ray& ray) {
    return agree(ray.value(step), value) && agree(ray.value(2 * step), value) &&
           agree(ray.value(3 * step), value);
  };
  if (std::any_of(rays.begin(), rays.end(), stays))
    return Approach::bounded;
  for (const Ray& ray : rays) {
    // Where a numerator has been rounded to zero, a 0/0 looks like a pole. So a pole must fall all the way
    // out, through the distances at which rounding would show as noise. A layer may end in anything.
    const double limit = limit_along(ray);
    if (std::isinf(limit) && falls_steadily(ray, step, value, 0))
      return Approach::unbounded;
    if (std::isfinite(limit) && value <= (1 + extrapolation_error) * limit &&
        falls_steadily(ray, step, value, 0.25))
      return Approach::bounded;
  }
  return Approach::none;
}

bool is_steep(const PieceFunction& f, const Point& unit, double value) {
  // Twice the 1% that figures are promised to, since the values are squares.
  constexpr double fall = 0.02;
  constexpr int walk_steps = 12;
  const double reach = std::min(100 * probing_step(f.coarse_mesh, f.piece.on), f.piece.on.cell.size / 2);
  bool falls = false;
  for (const Ray& ray : rays_from(f, unit, reach)) {
    if (std::abs(ray.value(reach) - value) <= fall * value)
      return false;
    // Noise may have a falling envelope too, but does not fall at every step.
    std::vector<double> profile{value};
    for (int k = -walk_steps; k <= 0; ++k)
      profile.push_back(ray.value(reach * std::pow(stride, k)));
    falls = falls || std::adjacent_find(profile.begin(), profile.end(), std::less_equal()) == profile.end();
  }
  return falls;
}

std::vector<double> smooth_values(const PieceFunction& f, const mesh::CellOrFace& window,
                                  const Quadrature& rule) {
  const double step = probing_step(f.coarse_mesh, f.piece.on) / window.cell.size;
  std::array<Table, 4> shifted;
  for (int k = 0; k < count(shifted); ++k) {
    Quadrature moved = rule;
    for (double& node : moved.nodes)
      node += (node < 0.5 ? k : -k) * step;
    shifted[k] = f.density(f.piece.origin, mesh::mapped_quadrature(f.coarse_mesh, window, moved));
  }
  std::vector<double> values;
  for (int q = 0; q < shifted[0].points(); ++q) {
    const auto v = [&](int k) { return shifted[k][f.row][q]; };
    // Two differences, since noise passes one by chance too often.
    const double roughness = std::abs(v(0) - 2 * v(1) + v(2)) + std::abs(v(1) - 2 * v(2) + v(3));
    values.push_back(roughness <= agreement * v(0) && std::isfinite(v(0)) ? v(0) : NAN);
  }
  return values;
}

} // namespace pinncheck::measure
