#pragma once

#include "support/point.h"

#include <map>
#include <string>
#include <vector>

namespace pinncheck {

/// A subset of a cell's corners, one bit each: an edge, a face or the whole cell.
using Corners = unsigned;

/// How far the middle of an edge, a face or the cell lies from where the cell's lower terms put it.
struct Bulge {
  Corners corners = 0;
  Point shift = {};
};

/// A line, triangle, quadrilateral, tetrahedron or hexahedron, turning either way.
struct Cell {
  /// Of a quadrilateral or hexahedron, corner k lies at the binary digits of k in the unit box.
  std::vector<int> nodes;
  /// The ids of its physical groups.
  std::vector<int> groups = {};
  /// Empty unless the cell is of second order.
  std::vector<Bulge> bulges = {};
  /// Its number in the file.
  long long number = 0;
};

struct Face {
  /// In rising order.
  std::vector<int> nodes;
  /// One on the boundary, else two.
  std::vector<int> cells = {};
  std::vector<int> groups = {};

  [[nodiscard]] bool on_boundary() const { return cells.size() == 1; }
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
  std::vector<std::string> warnings = {};
};

/// The diagonal of the box round the mesh.
double diameter(const Mesh& mesh);

/// The number of pieces that share no face.
int count_pieces(const Mesh& mesh);

} // namespace pinncheck
