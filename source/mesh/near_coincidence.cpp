#include "mesh/near_coincidence.h"

#include "support/containers.h"

#include <optional>

namespace pinncheck::mesh {
namespace {

/// Unit normals that differ by less than this are parallel. Over the extent, their planes then turn by no
/// more than rounding.
constexpr double parallel = 1e-13;

/// An intersection of planes and spheres: a flat, which is a point, a line, a plane or all of space; or a
/// sphere within a flat, which may be a circle or a pair of points.
struct Locus {
  /// A point of the flat, or the centre of the sphere.
  Point centre;
  /// Orthonormal, and at right angles to the flat.
  std::vector<Point> normals = {};
  std::optional<double> radius = {};

  [[nodiscard]] Point along_flat(Point vector) const {
    for (const Point& normal : normals)
      vector = vector - dot(vector, normal) * normal;
    return vector;
  }
  [[nodiscard]] bool is_point() const { return normals.size() == 3; }
  [[nodiscard]] bool is_discrete() const { return normals.size() + (radius ? 1 : 0) == 3; }
};

/// The least and the greatest signed distance of the points of a locus from a surface.
std::array<double, 2> distances(const Locus& locus, const Interface& surface) {
  const Point offset = locus.centre - surface.point;
  if (surface.kind == Interface::Kind::plane) {
    const double slope = length(locus.along_flat(surface.normal));
    const double reach = slope < parallel ? 0 : slope * locus.radius.value_or(HUGE_VAL);
    return {dot(offset, surface.normal) - reach, dot(offset, surface.normal) + reach};
  }
  const double along = length(locus.along_flat(offset));
  const double across = length(offset - locus.along_flat(offset));
  const double radius = surface.radii[0];
  if (locus.radius)
    return {std::hypot(across, along - *locus.radius) - radius,
            std::hypot(across, along + *locus.radius) - radius};
  return {across - radius, locus.is_point() ? across - radius : HUGE_VAL};
}

/// The part of a locus on which dot(normal, x - centre) = level.
Locus cut_by_plane(Locus locus, const Point& normal, double level) {
  const Point direction = locus.along_flat(normal);
  const double shift = level / length(direction);
  locus.normals.push_back(unit(direction));
  locus.centre = locus.centre + shift * unit(direction);
  if (locus.radius)
    locus.radius = std::sqrt(std::max(0.0, *locus.radius * *locus.radius - shift * shift));
  return locus;
}

/// The surface must cross the locus.
Locus intersection(Locus locus, const Interface& surface) {
  const Point offset = surface.point - locus.centre;
  if (surface.kind == Interface::Kind::plane)
    return cut_by_plane(locus, surface.normal, dot(offset, surface.normal));
  const double squared_radius = surface.radii[0] * surface.radii[0];
  // Two spheres meet on their radical plane.
  if (locus.radius)
    return cut_by_plane(locus, offset,
                        (*locus.radius * *locus.radius + dot(offset, offset) - squared_radius) / 2);
  const Point across = offset - locus.along_flat(offset);
  locus.centre = surface.point - across;
  locus.radius = std::sqrt(std::max(0.0, squared_radius - dot(across, across)));
  return locus;
}

/// Examines `locus`, and its intersections with the surfaces from `first` on.
bool has_near_miss(const Locus& locus, const std::vector<Interface>& surfaces, int first,
                   const BoundingBox& extent, UnresolvedGaps gaps) {
  if (length(locus.centre - extent.centre()) - locus.radius.value_or(0) > extent.diagonal())
    return false;
  const auto is_unresolved = [&](double gap) {
    return gaps.least < std::abs(gap) && std::abs(gap) <= gaps.most;
  };
  for (int k = 0; k < count(surfaces); ++k) {
    const auto [least, greatest] = distances(locus, surfaces[k]);
    if (is_unresolved(least) || is_unresolved(greatest))
      return true;
    const bool crosses = least < -gaps.most && greatest > gaps.most;
    if (k >= first && crosses && !locus.is_discrete() &&
        has_near_miss(intersection(locus, surfaces[k]), surfaces, k + 1, extent, gaps))
      return true;
  }
  return false;
}

} // namespace

// It is enough to start from `surfaces`. The area of a simplex's largest face is at most the sum of the
// others', so two of its heights are within a factor 3 of the least. One of those two vertices lies on any
// given face.
bool nearly_coincide(const std::vector<Interface>& surfaces, const std::vector<Interface>& outlines, int dim,
                     const BoundingBox& extent, UnresolvedGaps gaps) {
  Locus space{extent.centre()};
  for (int axis = dim; axis < 3; ++axis)
    space.normals.emplace_back()[axis] = 1;
  std::vector<Interface> all = surfaces;
  append(all, outlines);
  for (int k = 0; k < count(surfaces); ++k)
    if (has_near_miss(intersection(space, surfaces[k]), all, k + 1, extent, gaps))
      return true;
  return false;
}

} // namespace pinncheck::mesh
