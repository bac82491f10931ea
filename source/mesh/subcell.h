#pragma once

#include "mesh/coarse_mesh.h"
#include "mesh/local_face.h"

#include <optional>
#include <tuple>

namespace pinncheck::mesh {

/// A coarse cell, or a part of one that halving gave: the cube lower + [0, size]^dim in its unit coordinates.
/// The cells of a refined mesh are subcells, and so are the pieces of adaptive quadrature and of proofs.
struct Subcell {
  int coarse_cell = 0;
  Point lower = {};
  double size = 1;

  bool operator<(const Subcell& other) const {
    return std::tie(coarse_cell, size, lower) < std::tie(other.coarse_cell, other.size, other.lower);
  }
};

/// One face of a subcell.
struct Subface {
  Subcell cell;
  LocalFace face;
};

/// For what works alike on subcells and on subfaces, as quadrature does.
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

/// A list of those. A list of subcells or of subfaces converts to it.
struct CellsOrFaces : std::vector<CellOrFace> {
  using vector::vector;
  CellsOrFaces(const std::vector<Subcell>& cells) : vector(cells.begin(), cells.end()) {}
  CellsOrFaces(const std::vector<Subface>& faces) : vector(faces.begin(), faces.end()) {}
  CellsOrFaces(std::vector<CellOrFace> both) : vector(std::move(both)) {}
};

/// Whether a subface lies in a face of its coarse cell.
inline bool is_in_coarse_face(const Subface& side) {
  const int end = side.face.coordinate();
  return side.cell.lower[side.face.axis()] + end * side.cell.size == end;
}

/// Every coarse cell, whole.
std::vector<Subcell> all_coarse_cells(const CoarseMesh& coarse_mesh);

/// Every face of every coarse cell. One between two cells is listed from both.
std::vector<Subface> all_coarse_faces(const CoarseMesh& coarse_mesh);

/// The halves, quarters or eighths.
std::vector<Subcell> children(const Subcell& cell, int dim);
std::vector<Subface> children(const Subface& side, int dim);
CellsOrFaces children(const CellOrFace& patch, int dim);
/// The subcell that `cell` was halved from.
Subcell parent(const Subcell& cell);

/// The faces of a subcell that lie on the boundary of the domain.
std::vector<Subface> boundary_faces(const CoarseMesh& coarse_mesh, const Subcell& cell);
/// The faces of a subcell that lie on the first of two periodic parts.
std::vector<Subface> periodic_faces(const CoarseMesh& coarse_mesh, const Subcell& cell, const Period& period);
/// The whole boundary, by the faces of coarse cells.
std::vector<Subface> boundary_faces(const CoarseMesh& coarse_mesh);

/// The face of the input mesh that a subface lies in, or -1. It must lie in a face of its coarse cell.
inline int input_face_of(const CoarseMesh& coarse_mesh, const Subface& side) {
  return coarse_mesh.cells[side.cell.coarse_cell].input_faces[side.face.number];
}

/// The whole face of the coarse cell, seen from the coarse cell beyond it.
Subface neighbouring_coarse_face(const CoarseMesh& coarse_mesh, const Subface& side);
/// A point on a subface, in the unit coordinates of the coarse cell that lies beyond it.
Point point_in_neighbour(const CoarseMesh& coarse_mesh, const Subface& side, const Point& unit);
/// The same subface, seen from the subcell of the same size beyond it. It must not lie on the boundary.
Subface neighbouring_face(const CoarseMesh& coarse_mesh, const Subface& side);

/// The grid with `nodes`, given on [0, 1], along each axis of the subcell or subface.
Grid grid_on(const CellOrFace& patch, int dim, const std::vector<double>& nodes);
/// A grid within `cell`, in coordinates that make it the unit cell.
Grid relative_to(const Subcell& cell, int dim, Grid grid);
/// Point `index` of a grid.
Point grid_point(const Grid& grid, int index);

/// The circle or sphere that a face of a coarse cell lies on, if there is one.
const SphericalManifold* spherical_manifold_of(const CoarseMesh& coarse_mesh, const Subface& side);

} // namespace pinncheck::mesh
