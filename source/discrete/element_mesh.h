#pragma once

// The input mesh as it is given, refined evenly. Unlike the coarse mesh it keeps its simplices.
//
// An element is an affine image of its reference cell within that of an input cell, whose mapping it
// inherits. A triangle has four children. A tetrahedron has eight, which cut its inner octahedron along the
// shortest diagonal.

#include "discrete/reference_element.h"
#include "mesh/mesh.h"

namespace pinncheck::discrete {

struct Element {
  int input_cell = 0;
  Shape shape = {};
  /// In the input cell's reference coordinates. They are dyadic fractions, and so exact.
  Point origin = {};
  std::array<Point, 3> edges = {Point(1, 0, 0), Point(0, 1, 0), Point(0, 0, 1)};

  /// From the element's own reference coordinates to those of the input cell, and back.
  [[nodiscard]] Point in_input_cell(const Point& local) const;
  [[nodiscard]] Point local_of(const Point& in_input_cell) const;
};

/// A face, as one of its elements sees it.
struct ElementFace {
  int element = 0;
  /// In that element's reference coordinates. The second and the third are neighbours of the first.
  std::vector<Point> corners;
};

struct BoundaryFace {
  ElementFace face;
  int input_face = 0;
};

struct ElementMesh {
  /// It must outlive this object.
  const mesh::Mesh& input;
  int n_refinements = 0;
  /// Those of one input cell stand together, and so do those of each of its descendants.
  std::vector<Element> elements = {};
  std::vector<BoundaryFace> boundary_faces = {};
  /// Periodic ones too. Both sides list the corners in the same order.
  std::vector<std::array<ElementFace, 2>> interior_faces = {};

  [[nodiscard]] Point position(const Element& element, const Point& local) const;
  /// The longest straight distance between adjacent corners.
  [[nodiscard]] double longest_edge(const Element& element) const;
  /// The element that holds a point of an input cell's reference cell.
  [[nodiscard]] int element_at(int input_cell, const Point& reference) const;
};

/// Triangles or tetrahedra.
bool has_simplices(const mesh::Mesh& mesh);

ElementMesh make_element_mesh(const mesh::Mesh& input, int n_refinements);

/// Names a point as a weighted mean of the input mesh's nodes: pairs of a node and a whole weight, in lowest
/// terms. All elements that have the point give it the same name, across periodic faces too.
using PointName = std::vector<std::pair<int, long long>>;

/// That of the point `index / divisor` of an element's reference cell.
PointName name_of(const ElementMesh& mesh, const Element& element, const NodeIndex& index, int divisor);

} // namespace pinncheck::discrete
