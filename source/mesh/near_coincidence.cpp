#include "mesh/near_coincidence.h"

#include "support/containers.h"

#include <optional>

namespace pinncheck::mesh {
namespace {

/// In radians: a plane that is tilted by less against a subspace is parallel to it. Across the domain, their
/// distance then changes by no more than `BoundingBox::rounding`.
constexpr double parallel_angle = 1e-13;

/// An intersection of planes and spheres. It is an affine subspace (a point, a line, a plane or all of
/// space), or a sphere within one (a pair of points, a circle or a sphere).
struct Locus {
  /// A point of the subspace; the centre, if it is a sphere.
  Point centre;
  /// An orthonormal basis of the directions that are normal to the subspace.
  std::vector<Point> normals = {};
  /// Empty for the subspace itself.
  std::optional<double> radius = {};

  /// The part of `vector` that is parallel to the subspace.
  [[nodiscard]] Point tangential_part(Point vector) const {
    for (const Point& normal : normals)
      vector = vector - dot(vector, normal) * normal;
    return vector;
  }
  [[nodiscard]] bool is_point() const { return normals.size() == 3; }
  /// Whether it is a point or a pair of points.
  [[nodiscard]] bool is_discrete() const { return normals.size() + (radius ? 1 : 0) == 3; }
};

/// Either end may be infinite.
struct DistanceRange {
  double min = 0;
  double max = 0;
};

/// The signed distances of the points of a locus from a plane or a sphere.
DistanceRange signed_distances(const Locus& locus, const Interface& surface) {
  const Point offset = locus.centre - surface.point;
  if (surface.kind == Interface::Kind::plane) {
    const double tilt = length(locus.tangential_part(surface.normal));
    const double variation = tilt < parallel_angle ? 0 : tilt * locus.radius.value_or(HUGE_VAL);
    return {dot(offset, surface.normal) - variation, dot(offset, surface.normal) + variation};
  }
  const double tangential = length(locus.tangential_part(offset));
  const double normal = length(offset - locus.tangential_part(offset));
  const double radius = surface.radii[0];
  if (locus.radius)
    return {std::hypot(normal, tangential - *locus.radius) - radius,
            std::hypot(normal, tangential + *locus.radius) - radius};
  return {normal - radius, locus.is_point() ? normal - radius : HUGE_VAL};
}

/// The part of a locus on which dot(normal, x - centre) = level.
Locus cut_by_plane(Locus locus, const Point& normal, double level) {
  const Point direction = locus.tangential_part(normal);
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
  const Point normal_part = offset - locus.tangential_part(offset);
  locus.centre = surface.point - normal_part;
  locus.radius = std::sqrt(std::max(0.0, squared_radius - dot(normal_part, normal_part)));
  return locus;
}

/// Compares `locus` with all the surfaces, and then recurses into its intersections with those from `first`
/// on, so that each set of surfaces is intersected once.
bool has_unresolved_gap(const Locus& locus, const std::vector<Interface>& surfaces, int first,
                        const BoundingBox& bounds, UnresolvedGaps gaps) {
  const bool is_far_from_domain =
      length(locus.centre - bounds.centre()) - locus.radius.value_or(0) > bounds.diagonal();
  if (is_far_from_domain)
    return false;
  const auto is_unresolved = [&](double gap) {
    return gaps.min < std::abs(gap) && std::abs(gap) <= gaps.max;
  };
  for (int k = 0; k < count(surfaces); ++k) {
    const DistanceRange distances = signed_distances(locus, surfaces[k]);
    if (is_unresolved(distances.min) || is_unresolved(distances.max))
      return true;
    const bool crosses = distances.min < -gaps.max && distances.max > gaps.max;
    if (k >= first && crosses && !locus.is_discrete() &&
        has_unresolved_gap(intersection(locus, surfaces[k]), surfaces, k + 1, bounds, gaps))
      return true;
  }
  return false;
}

} // namespace

// It is enough to intersect sets that hold one of the `surfaces`. Take a thin simplex with a face on one of
// them. The area of its largest face is at most the sum of the others', so two of its heights are within a
// factor 3 of the smallest. One of the two vertices at those heights lies on that face. The caller allows for
// the factor.
bool nearly_coincide(const std::vector<Interface>& surfaces, const std::vector<Interface>& outlines, int dim,
                     const BoundingBox& bounds, UnresolvedGaps gaps) {
  Locus whole_space{.centre = bounds.centre()};
  for (int axis = dim; axis < 3; ++axis)
    whole_space.normals.emplace_back()[axis] = 1;
  std::vector<Interface> all = surfaces;
  append(all, outlines);
  for (int k = 0; k < count(surfaces); ++k)
    if (has_unresolved_gap(intersection(whole_space, surfaces[k]), all, k + 1, bounds, gaps))
      return true;
  return false;
}

} // namespace pinncheck::mesh
