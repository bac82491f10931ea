#pragma once

#include "fem/space.h"
#include "mesh/mapped_points.h"

#include <memory>

namespace pinncheck::fem {

/// The shape functions of a leaf in space, at the points of a sample.
struct ShapeValues {
  mesh::MappedPoints at;
  /// For each block, laid out as `BlockElement::basis`. Of an edge element's gradient, only the curl is
  /// right.
  std::vector<std::shared_ptr<const Jets>> blocks;
};

/// Evaluates a space's shape functions with one rule, on leaves and on their sides.
class ShapeTables {
public:
  /// `order` is that of the derivatives. Only if `with_sides` may a patch be a side.
  ShapeTables(const mesh::CoarseMesh& coarse_mesh, const Space& space, Quadrature rule, int order,
              bool with_sides);

  /// `patch` is the leaf, or a side of it.
  [[nodiscard]] ShapeValues on(int leaf, const mesh::CellOrFace& patch) const;

  /// The function with these values of the leaf's unknowns.
  [[nodiscard]] Jets combine(const ShapeValues& shapes, const double* values) const;

private:
  const mesh::CoarseMesh& coarse_mesh_;
  const Space& space_;
  Quadrature rule_;
  int order_;
  /// For each block, the first one with the same element.
  std::vector<int> twins_;
  /// On the unit box, by side + 1 and by block.
  std::vector<std::vector<Jets>> references_;
};

/// The matrix of weighted inner products of a block's shape functions, and their inner products with a
/// function. On a side, only the tangential part of an edge element counts.
struct Projection {
  Table gram;
  std::vector<double> right;
};

/// `values` has a row for each component of the block.
Projection project(const mesh::MappedPoints& at, const Jets& shapes, const Table& values);

} // namespace pinncheck::fem
