#pragma once

// The input mesh: nodes, cells and faces as they were read, generated or coarsened, with their groups and
// periodicity. `connect` in raw_mesh.h builds one. Computing is done on the coarse mesh that is made from it.

#include "numerics/point.h"

#include <map>
#include <set>
#include <string>
#include <vector>

namespace pinncheck::mesh {

/// A set of a cell's corners: bit k stands for `Cell::nodes[k]`. It names a vertex, an edge, a face or the
/// whole cell.
using Corners = unsigned;

/// One curved term of a cell's mapping: `offset` times the bubble function of an edge, a face or the cell,
/// which is 1 at its centroid and 0 on each face that does not contain it.
///
/// In a second-order cell, `offset` is thus how far the mid-node lies from where the earlier terms put it.
struct NodeOffset {
  Corners corners = 0;
  Point offset = {};
  /// Nonzero only in a simplex that is fitted to a curved interface. With l0, l1 and l2 the barycentric
  /// coordinates of `corners`, by rising node, the bubble is multiplied by
  /// (l1 - l0)^powers[0] (l2 - l0)^powers[1].
  std::array<int, 2> powers = {};
};

/// Marks an edge as an arc of a circle, or a triangular face as a piece of a sphere. The radius is the
/// distance of the corners from `centre`. If the two ends of an edge differ in that, it is a spiral.
struct SphericalManifold {
  Corners corners = 0;
  Point centre = {};
};

/// A line, triangle, quadrilateral, tetrahedron or hexahedron, of either orientation. cell_shape.h has its
/// mapping.
struct Cell {
  /// The corners, as indices into `Mesh::nodes`. In a quadrilateral or hexahedron their order is
  /// lexicographic: the binary digits of k are the reference coordinates of corner k.
  std::vector<int> nodes;
  /// The ids of the regions that it belongs to: Gmsh's physical groups, then any materials.
  std::vector<int> groups = {};
  /// Empty unless the cell is of second order, or fitted to a curved interface.
  std::vector<NodeOffset> node_offsets = {};
  /// Of a simplex only. Those of its edges come before those of its faces.
  std::vector<SphericalManifold> spherical_manifolds = {};
  /// The element's number in the file, for messages.
  long long number = 0;
};

/// A point in 1D, an edge in 2D, a triangle or quadrilateral in 3D.
struct Face {
  /// The corners, as indices into `Mesh::nodes`, in rising order.
  std::vector<int> nodes;
  /// The cells that it bounds: two in the interior, else one.
  std::vector<int> cells = {};
  /// The ids of the parts that it belongs to.
  std::vector<int> groups = {};
  /// Whether it is identified with a shifted copy. It then has one cell, and yet is no boundary.
  bool is_periodic = false;

  [[nodiscard]] bool on_boundary() const { return cells.size() == 1 && !is_periodic; }
};

/// A periodic pair of parts: the second is the first, moved by `shift`.
struct Period {
  /// For messages: "left and right".
  std::string name;
  Point shift = {};
  /// The faces of the first part.
  std::set<int> faces = {};
  /// For each node of the first part, the matching node of the second.
  std::map<int, int> copies = {};

  /// The nodes of the second part that match these nodes of the first, in rising order.
  [[nodiscard]] std::vector<int> shifted(std::vector<int> nodes) const;
};

/// A conforming mesh with at least one cell.
struct Mesh {
  /// The file's name, for messages.
  std::string source;
  int dim = 1;
  /// The corners of the cells, and no others: mid-nodes have become node offsets.
  std::vector<Point> nodes = {};
  std::vector<Cell> cells = {};
  std::vector<Face> faces = {};
  /// The names of the groups of cells and of faces, by id. A name may be empty.
  std::map<int, std::string> regions = {};
  std::map<int, std::string> parts = {};
  std::vector<Period> periods = {};
  /// Whole sentences for the user, each starting with `source`.
  std::vector<std::string> warnings = {};
  /// If this mesh took the place of a finer one: the centroids of that one's cells. A quadrilateral or a
  /// hexahedron is listed once for each of the 2 or 6 simplices that would fill it.
  std::vector<Point> former_centroids = {};
};

/// The diagonal of the nodes' bounding box.
double diameter(const Mesh& mesh);

/// Relative to that diameter: the rounding of coordinates that were printed with six digits, or stored in
/// single precision.
constexpr double six_digit_rounding = 2e-6;

/// About how far the mesh lies from the origin, in diameters. If that is large, its coordinates have fewer
/// significant digits by this factor.
double remoteness(const Mesh& mesh);

/// The number of connected components, where cells are connected through faces. Periodicity joins none.
int count_pieces(const Mesh& mesh);

/// The coordinates of some nodes.
std::vector<Point> positions_of(const Mesh& mesh, const std::vector<int>& nodes);

/// The mean position of some nodes. A coordinate that they all share is reproduced exactly.
Point centroid(const Mesh& mesh, const std::vector<int>& nodes);

/// Whether a face has one cell only, or two that differ in their regions. Its shape is then part of the
/// problem; that of any other face is the mesh generator's choice.
bool bounds_a_region(const Mesh& mesh, const Face& face);

} // namespace pinncheck::mesh
