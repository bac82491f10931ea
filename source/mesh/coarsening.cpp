#include "mesh/coarsening.h"

#include "mesh/cell_shape.h"
#include "mesh/coarse_mesh.h"
#include "mesh/decimation.h"
#include "mesh/local_face.h"
#include "mesh/rectilinear.h"
#include "mesh/remeshed.h"
#include "support/containers.h"

#include <pinncheck/errors.h>

#include <algorithm>

namespace pinncheck::mesh {
namespace {

/// How many cells of a grid span the domain's diameter, by dimension.
/// Empirical: on larger cells the highest degree does not resolve ordinary solutions, and smaller ones cost
/// time.
constexpr std::array boxes_per_diameter{16.0, 8.0, 5.0};

/// A mesh is replaced only by one with at most this fraction of its coarse cells. A smaller gain is not worth
/// the loss of its cells' shapes.
constexpr double max_remaining_fraction = 0.7;

double n_coarse_cells(const Mesh& mesh) {
  double n_corners = 0;
  bool is_split = !mesh.periods.empty();
  for (const Cell& cell : mesh.cells) {
    n_corners += count(cell.nodes);
    is_split = is_split || is_simplex(cell, mesh.dim);
  }
  return is_split ? n_corners : count(mesh.cells);
}

/// Of the straight cell with the same corners.
struct Extent {
  double longest_edge = 0;
  /// The least distance of a corner's neighbour from the face that the corner spans with its other
  /// neighbours. It is negative if the cell is twisted or not convex.
  double thickness = HUGE_VAL;
};

Extent extent_of(const Mesh& mesh, const Cell& cell) {
  const bool is_affine = is_simplex(cell, mesh.dim);
  Extent extent;
  double orientation = 0;
  for (int corner = 0; corner < (is_affine ? 1 : count(cell.nodes)); ++corner) {
    std::array<Point, 3> edges{Point(1, 0, 0), Point(0, 1, 0), Point(0, 0, 1)};
    for (int axis = 0; axis < mesh.dim; ++axis) {
      const int neighbour = is_affine ? axis + 1 : corner ^ (1 << axis);
      const double sign = vertex_coordinate(corner, axis) == 0 ? 1 : -1;
      edges[axis] = sign * (mesh.nodes[cell.nodes[neighbour]] - mesh.nodes[cell.nodes[corner]]);
      extent.longest_edge = std::max(extent.longest_edge, length(edges[axis]));
    }
    const double determinant = dot(cross(edges[0], edges[1]), edges[2]);
    if (corner == 0)
      orientation = std::copysign(1.0, determinant);
    for (int axis = 0; axis < mesh.dim; ++axis) {
      const double area = length(cross(edges[(axis + 1) % 3], edges[(axis + 2) % 3]));
      extent.thickness = std::min(extent.thickness, area > 0 ? orientation * determinant / area : 0);
    }
  }
  return extent;
}

bool is_folded(const Mesh& mesh, const Face& face) {
  if (face.cells.size() == 1)
    return false;
  const Point normal = normal_through(positions_of(mesh, face.nodes), mesh.dim);
  const Point middle = centroid(mesh, face.nodes);
  const auto height = [&](int cell) { return dot(normal, centroid(mesh, mesh.cells[cell].nodes) - middle); };
  return !(height(face.cells[0]) * height(face.cells[1]) < 0);
}

bool may_be_replaced(const Mesh& mesh) {
  // Relative to its longest edge. A thinner cell is nearly degenerate.
  constexpr double min_thickness = 1e-6;
  // A cell of a layer is this many times thinner than it is long, and than the thickest cell.
  constexpr double layer_ratio = 20;
  // A mesher's slivers are a smaller fraction of the cells.
  constexpr double min_layer_fraction = 0.02;

  std::vector<Extent> extents;
  for (const Cell& cell : mesh.cells) {
    extents.push_back(extent_of(mesh, cell));
    if (!(extents.back().thickness > min_thickness * extents.back().longest_edge))
      return false;
  }
  const double thickest = std::ranges::max(extents, {}, &Extent::thickness).thickness;
  const auto n_in_layers = std::ranges::count_if(extents, [&](const Extent& extent) {
    return layer_ratio * extent.thickness < std::min(extent.longest_edge, thickest);
  });
  return static_cast<double>(n_in_layers) <= min_layer_fraction * count(mesh.cells) &&
         std::ranges::none_of(mesh.faces, [&](const Face& face) { return is_folded(mesh, face); });
}

bool is_well_shaped(const Mesh& mesh) {
  try {
    return !has_curved_cells(mesh) ||
           least_jacobian_ratio(make_coarse_mesh(mesh)) > well_shaped_jacobian_ratio;
  } catch (const InputError&) {
    return false;
  }
}

} // namespace

std::optional<Mesh> coarsened(const Mesh& mesh) {
  // A grid this small is taken without a try at simplices. In 3D it is the number of cells that 100 give.
  constexpr int few_cells = 400;
  if (!may_be_replaced(mesh))
    return std::nullopt;
  double max_cells = max_remaining_fraction * n_coarse_cells(mesh);
  const int pieces_per_box = mesh.periods.empty() ? 1 : 1 << mesh.dim;
  std::optional<Mesh> grid = rectilinear_grid(mesh, diameter(mesh) / boxes_per_diameter.at(mesh.dim - 1),
                                              max_cells / pieces_per_box);
  if (grid && count(grid->cells) <= few_cells)
    return grid;
  if (grid)
    max_cells = max_remaining_fraction * pieces_per_box * count(grid->cells);
  std::optional<Mesh> simplices = decimated(mesh);
  return simplices && n_coarse_cells(*simplices) <= max_cells && is_well_shaped(*simplices) ? simplices
                                                                                            : grid;
}

} // namespace pinncheck::mesh
