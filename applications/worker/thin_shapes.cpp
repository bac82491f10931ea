#include "thin_shapes.h"

#include "cad_model.h"

#include "mesh/rings.h"

#include <gmsh.h>

#include <numbers>

namespace pinncheck::worker {
namespace {

/// A thin ring gets this many times the edges of other circles. The edges that cross it are spirals
/// (mesh/rings.h), and a shorter one keeps within a thinner ring. The value is empirical.
constexpr double ring_refinement = 2;

/// If the wanted number of edges is whole, rounding could put it just above that on one arc and just below on
/// the other. This factor puts both below, before they are rounded up.
constexpr double rounding_margin = 0.999;

struct Arc {
  int curve = 0;
  Point centre;
  double radius = 0;
};

std::vector<Arc> all_arcs() {
  std::vector<Arc> arcs;
  for (const auto& [dim, curve] : all_entities(1))
    if (const std::optional<Point> centre = circle_centre(curve))
      arcs.push_back(
          {.curve = curve, .centre = *centre, .radius = length(points_along(curve, {0})[0] - *centre)});
  return arcs;
}

/// The largest radius of the thin rings that an arc bounds, if there are any.
std::optional<double> outer_ring_radius(const Arc& arc, const std::vector<Arc>& arcs) {
  std::optional<double> radius;
  for (const Arc& other : arcs) {
    const bool is_concentric = length(other.centre - arc.centre) < io::kernel_tolerance;
    const double width = std::abs(other.radius - arc.radius);
    if (is_concentric && width > io::kernel_tolerance && width < mesh::thin_ring * arc.radius)
      radius = std::max(radius.value_or(arc.radius), other.radius);
  }
  return radius;
}

void set_edges(int curve, double min_edges) {
  const int n_nodes = static_cast<int>(std::ceil(min_edges)) + 1;
  gmsh::model::mesh::setTransfiniteCurve(curve, n_nodes);
}

} // namespace

void use_structured_grid(double cell_size) {
  for (const auto& [dim, tag] : all_entities()) {
    if (dim == 1) {
      const std::vector<Point> ends = points_along(tag, {0, 1});
      set_edges(tag, length(ends[1] - ends[0]) / cell_size);
    } else if (dim == 2) {
      gmsh::model::mesh::setTransfiniteSurface(tag);
      gmsh::model::mesh::setRecombine(2, tag);
    } else if (dim == 3) {
      gmsh::model::mesh::setTransfiniteVolume(tag);
    }
  }
}

void grade_away_from_short_sides(double cell_size) {
  // Fewer sides cost little as it is.
  constexpr std::size_t many_sides = 100;
  // Empirical: by how much the size may grow over a unit of distance, if the triangles are to keep their
  // shape.
  constexpr double growth = 0.8;
  struct Side {
    Point middle;
    double length = 0;
  };
  std::map<int, Side> sides;
  for (const auto& [dim, curve] : all_entities(1)) {
    Side side{.middle = points_along(curve, {0.5})[0]};
    gmsh::model::occ::getMass(dim, curve, side.length);
    if (side.length < cell_size && !circle_centre(curve))
      sides[curve] = side;
  }
  if (sides.size() < many_sides)
    return;
  gmsh::option::setNumber("Mesh.MeshSizeExtendFromBoundary", 0);
  gmsh::model::mesh::setSizeCallback([sides, cell_size](int dim, int tag, double x, double y, double z) {
    // A short side is one edge. Gmsh would ask hundreds of times along each.
    if (dim == 0 || (dim == 1 && sides.contains(tag)))
      return cell_size;
    double size = HUGE_VAL;
    for (const auto& [curve, side] : sides)
      size = std::min(size, side.length + growth * length(Point(x, y, z) - side.middle));
    return size;
  });
}

void align_thin_rings(double cell_size, double edges_per_turn) {
  const std::vector<Arc> arcs = all_arcs();
  for (const Arc& arc : arcs) {
    const std::optional<double> outer_radius = outer_ring_radius(arc, arcs);
    if (!outer_radius)
      continue;
    double arc_length = 0;
    gmsh::model::occ::getMass(1, arc.curve, arc_length);
    const double edges_per_radian =
        std::max(ring_refinement * edges_per_turn / (2 * std::numbers::pi), *outer_radius / cell_size);
    set_edges(arc.curve, rounding_margin * edges_per_radian * arc_length / arc.radius);
  }
}

} // namespace pinncheck::worker
