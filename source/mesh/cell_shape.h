#pragma once

#include "mesh/mesh.h"

/// Reference cells, and the map from them into space. The reference simplex has corner 0 at the origin and
/// corner k on axis k - 1.
namespace pinncheck::mesh {

/// True of triangles and tetrahedra. A line counts as a box.
bool is_simplex(const Cell& cell, int dim);

/// The mean of some corners of the reference cell.
Point reference_middle(const Cell& cell, int dim, Corners corners);

std::vector<Corners> faces_of(const Cell& cell, int dim);

/// The nodes at some corners, in rising order: a key that neighbouring cells agree on.
std::vector<int> nodes_at(const Cell& cell, Corners corners);

/// That of the polynomials that stand in for circles, spheres and other curved interfaces.
constexpr int curved_degree = 9;

/// The factor of a bulge's shift at a point of the reference cell.
double node_offset_weight(const Cell& cell, int dim, const NodeOffset& bulge, const Point& reference);

bool is_curved(const Mesh& mesh, int cell);
bool has_curved_cells(const Mesh& mesh);

/// The degree of a polynomial that gives `position` to rounding, in each variable of a box within the cell.
int map_degree(const Mesh& mesh, int cell);

/// Where a point of the reference cell lies.
Point position(const Mesh& mesh, int cell, const Point& reference);

} // namespace pinncheck::mesh
