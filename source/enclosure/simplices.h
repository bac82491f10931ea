#pragma once

#include "mesh/coarse_mesh.h"
#include "numerics/vector_algebra.h"
#include "problem/enclose.h"

/// Meshes of straight simplices that fill or cover the domain, with enclosed geometry. The proof of
/// coercivity needs them, since the interpolation constants of Crouzeix-Raviart elements are known on
/// simplices.
namespace pinncheck::enclosure {

/// A line, triangle or tetrahedron, of either orientation.
struct Simplex {
  /// Indices into `Simplices::vertices`. The first dim + 1 count.
  std::array<int, 4> vertices = {};
  /// The cell of the input mesh that it was cut from. It lies within that cell's regions unless an interface
  /// is curved. It is 0, and means nothing, in a `covering`.
  int cell = 0;
};

/// A conforming mesh of simplices. Each vertex is one exact point, such as the midpoint of an edge, of which
/// an enclosure is stored. So rounding does not move the domain.
struct Simplices {
  int dim = 1;
  std::vector<problem::IntervalPoint> vertices = {};
  /// For each vertex, in rising order: the nodes of the input mesh that it is a convex combination of.
  /// Together, those of a face on the boundary are the nodes of the input face that it lies in. Empty in a
  /// `covering`.
  std::vector<std::vector<int>> supports = {};
  std::vector<Simplex> cells = {};
};

/// Whether the cells are proven to fill the same domain, with the same boundary faces, if they are all made
/// straight. That can be shown of straight cells, and of simplices that are curved inside the domain alone.
/// It says nothing of the regions: a curved interface moves.
bool may_be_straightened(const mesh::Mesh& mesh);

/// The cells of a mesh, made straight and cut into simplices: a quadrilateral into 2, and a hexahedron into
/// 24. The mesh must be one that `may_be_straightened` and `mesh::make_coarse_mesh` accept. The first
/// vertices are its nodes. Throws Unproven if the tetrahedra would not fill the hexahedra's domain and
/// regions.
Simplices to_simplices(const mesh::Mesh& mesh);

/// About `wanted` simplices of a uniform grid, whose union contains the exact domain. Use it for a curved
/// domain, which no straight simplices fill. It must not be `refined`. Throws Unproven if the domain is known
/// too coarsely for that grid.
Simplices covering(const mesh::CoarseMesh& coarse_mesh, int wanted);

/// Halves every edge, and so cuts each simplex into 2^dim.
Simplices refined(const Simplices& coarse);

/// Enclosures of the shape of one simplex. The gradients are the whole line if it may be degenerate.
struct SimplexGeometry {
  Interval volume;
  /// Entry i is the gradient of the barycentric coordinate of vertex i. It is normal to the opposite face and
  /// points inward.
  std::array<problem::IntervalPoint, 4> gradients = {};
  /// An upper bound on the square of the longest edge.
  double squared_diameter = 0;
};

SimplexGeometry geometry_of(const Simplices& simplices, const Simplex& simplex);

/// The bounding box of a simplex. If `opposite_vertex` is from 0 to dim, that of the face opposite this
/// vertex.
problem::IntervalPoint bounds_of(const Simplices& simplices, const Simplex& simplex,
                                 int opposite_vertex = -1);

} // namespace pinncheck::enclosure
