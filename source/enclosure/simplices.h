#pragma once

#include "mesh/coarse_mesh.h"
#include "problem/enclose.h"

namespace pinncheck::enclosure {

struct Simplex {
  std::array<int, 4> vertices = {};
  /// The cell of the mesh that it lies in.
  int cell = 0;
};

/// A conforming mesh of simplices. Vertices that were computed are enclosed, so rounding does not move the
/// domain.
struct Simplices {
  int dim = 1;
  std::vector<problem::IntervalPoint> vertices = {};
  /// For each vertex, in rising order: the nodes of the mesh that it is a mean of.
  std::vector<std::vector<int>> supports = {};
  std::vector<Simplex> cells = {};
};

/// Whether the cells fill the same domain, with the same faces on its boundary, if their sides are taken to
/// be straight. It is known only of straight cells, and of simplices that are curved inside the domain alone.
bool may_be_straightened(const mesh::Mesh& mesh);

/// The cells of a mesh, with straight sides, cut into simplices.
/// Throws Unproven if a hexahedron has a warped face on the boundary or between regions.
Simplices to_simplices(const mesh::Mesh& mesh);

/// Simplices of a grid of about `wanted` that cover a curved domain, and have no `supports`.
Simplices covering(const mesh::CoarseMesh& coarse_mesh, int wanted);

/// Halves every edge.
Simplices refined(const Simplices& coarse);

/// The shape of one simplex.
struct SimplexGeometry {
  Interval volume;
  /// Of the barycentric coordinates.
  std::array<problem::IntervalPoint, 4> gradients = {};
  /// At least the square of the longest edge.
  double squared_diameter = 0;
};

SimplexGeometry geometry_of(const Simplices& simplices, const Simplex& simplex);

/// The box round a simplex, or round its face opposite one vertex.
problem::IntervalPoint bounds_of(const Simplices& simplices, const Simplex& simplex, int without = -1);

Interval dot(const problem::IntervalPoint& a, const problem::IntervalPoint& b);

} // namespace pinncheck::enclosure
