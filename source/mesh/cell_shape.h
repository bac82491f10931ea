#pragma once

// The reference cells of the input mesh, and their mappings into space.
//
// The reference line, quadrilateral and hexahedron are [0, 1]^dim. The reference simplex has corner 0 at the
// origin and corner k at 1 on axis k - 1. A cell's mapping is the (multi)linear one of its corners, plus a
// term for each node offset, plus one for each spherical manifold.

#include "mesh/mesh.h"

namespace pinncheck::mesh {

/// The degree of the polynomials that stand in for circles, spheres and other curved interfaces. A lower one
/// would need smaller cells to follow them as closely; a higher one makes each mapped point dearer.
constexpr int curved_degree = 9;

/// True of triangles and tetrahedra. A line counts as a tensor-product cell.
bool is_simplex(const Cell& cell, int dim);

constexpr bool has_corner(Corners corners, int corner) {
  return ((corners >> corner) & 1U) != 0;
}

inline Corners all_corners(const Cell& cell) {
  return (1U << cell.nodes.size()) - 1;
}

/// The nodes at some corners, in rising order: a key for an edge or a face that neighbouring cells agree on.
std::vector<int> nodes_at(const Cell& cell, Corners corners);

/// The inverse of that: the cell's corners that are among `nodes`.
Corners corners_at(const Cell& cell, const std::vector<int>& nodes);

/// Face k of a simplex lies opposite corner k. The faces of other cells are numbered as LocalFace is.
std::vector<Corners> faces_of(const Cell& cell, int dim);

/// The mean of some corners of the reference cell.
Point reference_centroid(const Cell& cell, int dim, Corners corners);

/// The reference coordinates of each of these corners, by rising corner.
std::vector<Point> reference_corners(const Cell& cell, int dim, Corners corners);

/// The manifold of the cell's edge or face with exactly these nodes, given in rising order; null if it has
/// none.
const SphericalManifold* find_spherical_manifold(const Cell& cell, const std::vector<int>& nodes);

/// The shape function that multiplies `term.offset`, at a point of the reference cell.
double node_offset_weight(const Cell& cell, int dim, const NodeOffset& term, const Point& reference);

/// The degree, in each variable, of the mappings of the coarse cells that are made from this cell: 1, 2 or
/// `curved_degree`.
int mapping_degree(const Cell& cell);

bool has_curved_cells(const Mesh& mesh);

/// The cell's mapping: where a point of the reference cell lies in space.
Point position(const Mesh& mesh, int cell, const Point& reference);

} // namespace pinncheck::mesh
