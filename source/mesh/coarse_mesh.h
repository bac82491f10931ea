#pragma once

// The coarse mesh: the input mesh as lines, quadrilaterals or hexahedra alone, each with a polynomial mapping
// of the unit cell. Finite elements, quadrature and proofs all work on it, so none of them knows a simplex.

#include "mesh/local_face.h"
#include "mesh/mesh.h"
#include "numerics/polynomial.h"

#include <optional>
#include <tuple>

namespace pinncheck::mesh {

/// In place of an index, for a face inside an input cell that was split.
constexpr int no_input_face = -1;
/// In place of an index, for a face on the boundary. Callers rely on its being below every index.
constexpr int no_neighbour = -1;

/// A cell of the input mesh, or the part of one next to a corner, as an image of the unit cell with a
/// positive Jacobian. Its vertices and faces are numbered as in local_face.h; the arrays have room for 3D.
struct CoarseCell {
  int input_cell = 0;
  /// Indices into `CoarseMesh::vertices`.
  std::array<int, 8> vertices = {};
  /// For each vertex: the corners of the input cell that it is the centroid of. A mesh with layers has none.
  std::array<Corners, 8> placement = {};
  /// For each face: the face of the input mesh that it lies in, or `no_input_face`.
  std::array<int, 6> input_faces = {};
  /// For each face: the coarse cell across it, or `no_neighbour`. A periodic face has a neighbour.
  std::array<int, 6> neighbours = {};
  /// For each face that has a neighbour: the number that the neighbour gives it.
  std::array<int, 6> neighbour_faces = {};
  /// One function for each physical coordinate, of the unit coordinates.
  Polynomial mapping = {};

  [[nodiscard]] bool is_curved() const { return mapping.degree > 1; }
  [[nodiscard]] bool at_boundary(LocalFace face) const { return neighbours[face.number] == no_neighbour; }
};

/// An input mesh with its coarse cells. Cells that share an edge run along it in the same direction.
struct CoarseMesh {
  Mesh input;
  /// The input mesh's nodes, then the centroids of its edges, faces and cells if those were split. The
  /// centroids lie where they would if all cells were straight: only the mappings know of curvature.
  std::vector<Point> vertices = {};
  std::vector<CoarseCell> cells = {};
  /// For each vertex: a number from 0 up that it has in common with its periodic copies, and with no other.
  std::vector<int> periodic_ids = {};

  /// Overrides, on some subcells and subfaces, the point at which comparisons such as `x < 0.3` are decided.
  ///
  /// Each mapped point usually decides them for itself, so a jump of the data may cut through a cell. On a
  /// subcell or subface that is listed here, all points decide them at the one physical point that is stored,
  /// and so all see the material of that point. Solving with the cut cells filled by one material, and then
  /// by another, shows how much the cut matters. In a problem as the user posed it, the map is empty.
  ///
  /// The key is a CellOrFace spelled out: the subcell's `coarse_cell`, `size` and `lower`, then the face or
  /// nothing. It must match exactly, so neither the children nor the faces of a listed subcell are affected.
  std::map<std::tuple<int, double, Point, std::optional<LocalFace>>, Point> deciding_points = {};

  [[nodiscard]] int dim() const { return input.dim; }
  [[nodiscard]] const Cell& input_cell_of(int coarse_cell) const {
    return input.cells[cells[coarse_cell].input_cell];
  }
};

enum class Splitting { if_needed, always };

/// With `if_needed`, it keeps the cells whole if none is a simplex, the mesh is not periodic, and its edges
/// can be oriented consistently. Otherwise it splits every cell, at the centroids of its edges, its faces and
/// itself, into one coarse cell for each corner; the edges of such a mesh can always be oriented.
///
/// Throws an InputError for a cell that is degenerate, folded over its neighbour or as wide as a period, and
/// for tetrahedra mixed with hexahedra.
CoarseMesh make_coarse_mesh(Mesh mesh, Splitting splitting = Splitting::if_needed);

/// Where a point of a coarse cell, given in its unit coordinates, lies in the reference cell of its input
/// cell.
Point reference_point(const CoarseMesh& coarse_mesh, int coarse_cell, const Point& unit_point);

/// A measure of distortion: the ratio of the smallest to the largest Jacobian determinant in a curved coarse
/// cell, sampled on a grid, for the worst such cell. It is 1 if no cell is curved.
double least_jacobian_ratio(const CoarseMesh& coarse_mesh);

} // namespace pinncheck::mesh
