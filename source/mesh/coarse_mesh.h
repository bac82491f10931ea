#pragma once

#include "mesh/local_face.h"
#include "mesh/mesh.h"
#include "numerics/polynomial.h"

#include <tuple>

#include <optional>

namespace pinncheck::mesh {

/// A cell of the mesh, or the part of one next to a corner, as an image of the unit box with a positive
/// Jacobian. Side 2a of a box is where its coordinate a is 0, and side 2a + 1 where it is 1.
struct CoarseCell {
  int input_cell = 0;
  /// Vertex k lies at the binary digits of k.
  std::array<int, 8> vertices = {};
  /// For each side: the mesh's face that it lies in, or -1 inside the cell.
  std::array<int, 6> input_faces = {};
  /// For each side: the box beyond it, or -1 on the boundary; and that box's side.
  std::array<int, 6> neighbours = {};
  std::array<int, 6> neighbour_faces = {};
  /// The coordinates in space.
  Polynomial mapping = {};
};

/// A mesh, and the boxes that all computing is done on. Boxes that share an edge run along it the same way.
struct CoarseMesh {
  Mesh input;
  /// The mesh's nodes come first. Further vertices lie where they would if all cells were straight.
  std::vector<Point> vertices = {};
  std::vector<CoarseCell> cells = {};
  /// For each vertex: a number from 0 up that it shares with its periodic copies, and with no other.
  std::vector<int> periodic_ids = {};
  /// For some patches, each by its box, size, lowest corner and side: one point that decides the comparisons
  /// on all of it. That fills a cell with one of the materials that cut it. It is empty in a problem as it
  /// was posed.
  std::map<std::tuple<int, double, Point, std::optional<LocalFace>>, Point> deciding_points = {};

  [[nodiscard]] int dim() const { return input.dim; }
};

/// Keeps quadrilaterals and hexahedra whole where it can, and else cuts every cell into one box a corner.
/// Refuses degenerate and folded cells.
CoarseMesh make_coarse_mesh(Mesh mesh);

/// Over the curved boxes, the least ratio of a box's smallest Jacobian to its largest; 1 if there is none.
double least_jacobian_ratio(const CoarseMesh& coarse_mesh);

} // namespace pinncheck::mesh
