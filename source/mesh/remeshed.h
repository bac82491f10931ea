#pragma once

// What the ways of meshing a domain anew have in common.

#include "mesh/mesh.h"

#include <functional>

namespace pinncheck::mesh {

/// How far rounding may leave a node from a line or a plane that it was placed on. Faces that are this close
/// to one plane count as lying in it.
double flatness_tolerance(const Mesh& mesh);

/// Whether a face belongs to the description of the problem: it bounds a region, or is in a part.
bool is_outline(const Mesh& mesh, const Face& face);

/// A normal of the line or the plane through the first `dim` of these points. Its length is that of the
/// segment, or the area of the parallelogram, that they span.
Point normal_through(const std::vector<Point>& points, int dim);

/// The parts of a face, given its nodes in rising order.
using GroupsOfFace = std::function<std::vector<int>(const std::vector<int>&)>;

/// A mesh of these cells, with the names and the warnings of `original`, and no periods. Nodes that no cell
/// uses are dropped. The others keep their order, on which `NodeOffset::powers` depends.
Mesh remeshed(const Mesh& original, const std::vector<Point>& nodes, std::vector<Cell> cells,
              const GroupsOfFace& groups_of_face);

} // namespace pinncheck::mesh
