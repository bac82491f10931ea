#pragma once

// Parts of coarse cells and their faces: refining them, finding their neighbours, and laying grids on them.
// All of it is in unit coordinates; mapped_points.h goes on from there to physical space.

#include "mesh/coarse_mesh.h"
#include "mesh/local_face.h"

#include <optional>
#include <tuple>

namespace pinncheck::mesh {

/// A coarse cell, or a part of one that repeated halving gave. The active cells of a triangulation are
/// subcells, and so are the pieces of adaptive quadrature and of proofs. `Subcell{k}` is all of coarse cell
/// k.
struct Subcell {
  int coarse_cell = 0;
  /// In the coarse cell's unit coordinates, the subcell is the cube `lower` + [0, size]^dim. These numbers
  /// are dyadic fractions, so sums of them are exact and may be compared with `==`.
  Point lower = {};
  double size = 1;

  bool operator<(const Subcell& other) const {
    return std::tie(coarse_cell, size, lower) < std::tie(other.coarse_cell, other.size, other.lower);
  }
};

/// One face of a subcell, seen from that subcell.
struct Subface {
  Subcell cell;
  LocalFace face;
};

/// A subcell or a subface, for what works alike on both, as quadrature does. Either converts to it.
struct CellOrFace {
  Subcell cell;
  /// Empty for the subcell itself.
  std::optional<LocalFace> face;

  CellOrFace() = default;
  CellOrFace(const Subcell& subcell) : cell(subcell) {}
  CellOrFace(const Subface& subface) : cell(subface.cell), face(subface.face) {}
  CellOrFace(const Subcell& subcell, std::optional<LocalFace> local_face) : cell(subcell), face(local_face) {}

  [[nodiscard]] bool is_face() const { return face.has_value(); }
  /// Whether it is a face that is normal to this axis, so that its points share that coordinate.
  [[nodiscard]] bool is_normal_to(int axis) const { return face && face->axis() == axis; }
  /// It must be a face.
  [[nodiscard]] Subface as_face() const { return {cell, face.value()}; }

  bool operator<(const CellOrFace& other) const {
    return std::tie(cell, face) < std::tie(other.cell, other.face);
  }
};

/// A list of subcells or subfaces. A vector of either converts to it.
struct CellsOrFaces : std::vector<CellOrFace> {
  using vector::vector;
  CellsOrFaces(const std::vector<Subcell>& cells) : vector(cells.begin(), cells.end()) {}
  CellsOrFaces(const std::vector<Subface>& faces) : vector(faces.begin(), faces.end()) {}
  CellsOrFaces(std::vector<CellOrFace> both) : vector(std::move(both)) {}
};

/// Asserts that `entity`, if it is a face, has a number from 0 to 2 * dim - 1.
void assert_face_exists(const CellOrFace& entity, int dim);

/// Whether a subface lies in a face of its coarse cell, and not in the interior.
inline bool is_in_coarse_face(const Subface& subface) {
  const int end = subface.face.coordinate();
  return subface.cell.lower[subface.face.axis()] + end * subface.cell.size == end;
}

/// The least even number of points along each of `dim` axes with which `n_entities` cells or faces have
/// `n_points` together. It keeps a sampling as dense on a lean mesh as on any other.
int points_per_axis(int n_entities, int dim, double n_points);

/// Every coarse cell, whole and in order.
std::vector<Subcell> all_coarse_cells(const CoarseMesh& coarse_mesh);

/// Every face of every coarse cell. One between two cells is listed from both.
std::vector<Subface> all_coarse_faces(const CoarseMesh& coarse_mesh);

/// The 2^dim children of a subcell, or the 2^(dim - 1) of a subface, in the order of the vertices that they
/// touch.
std::vector<Subcell> children(const Subcell& cell, int dim);
std::vector<Subface> children(const Subface& subface, int dim);
CellsOrFaces children(const CellOrFace& entity, int dim);

/// The subcell that `cell` is a child of. For a whole coarse cell the result has size 2, and is no subcell.
Subcell parent(const Subcell& cell);

/// The faces of a subcell that lie on the boundary of the domain. Periodic faces are no boundary.
std::vector<Subface> boundary_faces(const CoarseMesh& coarse_mesh, const Subcell& cell);
/// The same for all coarse cells, in their order.
std::vector<Subface> boundary_faces(const CoarseMesh& coarse_mesh);
/// Those of them that lie in one of `input_faces`, which must be sorted.
std::vector<Subface> boundary_faces_among(const CoarseMesh& coarse_mesh, const std::vector<int>& input_faces);

/// The faces of a subcell that lie on the first of the two parts of `period`.
std::vector<Subface> periodic_faces(const CoarseMesh& coarse_mesh, const Subcell& cell, const Period& period);
/// The same for all coarse cells, in their order.
std::vector<Subface> periodic_faces(const CoarseMesh& coarse_mesh, const Period& period);

/// The face of the input mesh that a subface lies in, or `no_input_face`. It must lie in a face of its coarse
/// cell.
inline int input_face_of(const CoarseMesh& coarse_mesh, const Subface& subface) {
  return coarse_mesh.cells[subface.cell.coarse_cell].input_faces[subface.face.number];
}

/// Whether a subface lies on either part of a period.
bool is_periodic(const CoarseMesh& coarse_mesh, const Subface& subface);

/// Records that two whole faces of coarse cells are one.
void make_neighbours(CoarseMesh& coarse_mesh, const Subface& first, const Subface& second);

// The next three functions look across a face, periodic ones included. It must not lie on the boundary.

/// The whole face of the coarse cell that has the number of `subface`, seen from the neighbouring coarse
/// cell.
Subface neighbouring_coarse_face(const CoarseMesh& coarse_mesh, const Subface& subface);
/// A point on a subface, given in the unit coordinates of its coarse cell, in those of the coarse cell across
/// the subface. That is the same cell if the subface lies in its interior.
Point point_in_neighbour(const CoarseMesh& coarse_mesh, const Subface& subface, const Point& unit_point);
/// The same subface, seen from the neighbouring subcell of the same size.
Subface neighbouring_face(const CoarseMesh& coarse_mesh, const Subface& subface);

/// A point of a subcell, in the unit coordinates of its coarse cell.
struct PointInCell {
  Subcell cell;
  Point unit;
};

/// The same point in each subcell of that size that a chain of faces through the point leads to. The first is
/// `start`.
std::vector<PointInCell> copies_of(const CoarseMesh& coarse_mesh, const PointInCell& start);

/// The tensor grid that has `nodes`, given on [0, 1], along each axis of `entity`. The result is in the unit
/// coordinates of the coarse cell.
Grid grid_on(const CellOrFace& entity, int dim, const std::vector<double>& nodes);
/// Converts a grid from the unit coordinates of the coarse cell to those in which `cell` is [0, 1]^dim.
Grid relative_to(const Subcell& cell, int dim, Grid grid);
/// Point `index` of a grid, where the first axis runs fastest.
Point grid_point(const Grid& grid, int index);

/// The circle or sphere that a face of a coarse cell lies on, if it bounds the domain or a region. Null
/// otherwise: a curved edge inside a region may be a spiral through a thin ring, and its shape does not
/// matter.
const SphericalManifold* spherical_manifold_of(const CoarseMesh& coarse_mesh, const Subface& subface);

} // namespace pinncheck::mesh
