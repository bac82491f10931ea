#pragma once

#include "numerics/point.h"

#include <map>
#include <set>
#include <string>
#include <vector>

namespace pinncheck::mesh {

/// A subset of a cell's corners, one bit each: an edge, a face or the whole cell.
using Corners = unsigned;

/// How far the middle of an edge, a face or the cell lies from where the cell's lower terms put it.
struct NodeOffset {
  Corners corners = 0;
  Point offset = {};
  /// Of a simplex that is fitted to a curved interface: the term of higher order that is meant. With l0, l1
  /// and l2 the corners' barycentric coordinates by rising node, the bubble is multiplied by
  /// (l1 - l0)^powers[0] (l2 - l0)^powers[1].
  std::array<int, 2> powers = {};
};

/// An edge that is an arc of a circle, or a face that is a piece of a sphere.
struct SphericalManifold {
  Corners corners = 0;
  Point centre = {};
};

/// A line, triangle, quadrilateral, tetrahedron or hexahedron, turning either way.
struct Cell {
  /// Of a quadrilateral or hexahedron, corner k lies at the binary digits of k in the unit box.
  std::vector<int> nodes;
  /// The ids of its physical groups.
  std::vector<int> groups = {};
  /// Empty unless the cell is of second order, or fitted to a curved interface.
  std::vector<NodeOffset> node_offsets = {};
  /// Of a simplex only. Its edges come before its faces.
  std::vector<SphericalManifold> spherical_manifolds = {};
  /// Its number in the file.
  long long number = 0;
};

struct Face {
  /// In rising order.
  std::vector<int> nodes;
  /// One on the boundary, else two.
  std::vector<int> cells = {};
  std::vector<int> groups = {};
  /// It has one cell, but is tied to another face and so is no boundary.
  bool is_periodic = false;

  [[nodiscard]] bool on_boundary() const { return cells.size() == 1 && !is_periodic; }
};

/// Faces that are tied to their copies, a shift away.
struct Period {
  std::string name;
  Point shift = {};
  std::set<int> faces = {};
  /// The copy of each of their nodes.
  std::map<int, int> copies = {};

  /// The copies of some nodes, in rising order.
  [[nodiscard]] std::vector<int> shifted(std::vector<int> nodes) const;
};

/// A conforming mesh, as it was read. All nodes are in use.
struct Mesh {
  /// The file's name, for messages.
  std::string source;
  int dim = 1;
  std::vector<Point> nodes = {};
  std::vector<Cell> cells = {};
  std::vector<Face> faces = {};
  /// The physical groups of cells and of faces, by id. A name may be empty.
  std::map<int, std::string> regions = {};
  std::map<int, std::string> parts = {};
  std::vector<Period> periods = {};
  std::vector<std::string> warnings = {};
};

/// The diagonal of the box round the mesh.
double diameter(const Mesh& mesh);

/// How many diameters it lies from the origin. Its coordinates are coarser by that factor.
double remoteness(const Mesh& mesh);

/// The number of pieces that share no face.
int count_pieces(const Mesh& mesh);

} // namespace pinncheck::mesh
