#pragma once

#include "fem/space.h"
#include "mesh/sample.h"

#include <memory>

namespace pinncheck {

/// The shape functions of a leaf in space, at the points of a sample.
struct Shapes {
  Sample at;
  /// For each block, laid out as `BlockElement::basis`. Of an edge element's gradient, only the curl is
  /// right.
  std::vector<std::shared_ptr<const Jets>> blocks;
};

/// Evaluates a space's shape functions with one rule, on leaves and on their sides.
class ShapeTables {
public:
  /// `order` is that of the derivatives. Only if `with_sides` may a patch be a side.
  ShapeTables(const Domain& domain, const Space& space, Rule rule, int order, bool with_sides);

  /// `patch` is the leaf, or a side of it.
  [[nodiscard]] Shapes on(int leaf, const Patch& patch) const;

  /// The function with these values of the leaf's unknowns.
  [[nodiscard]] Jets combine(const Shapes& shapes, const double* values) const;

private:
  const Domain& domain_;
  const Space& space_;
  Rule rule_;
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
Projection project(const Sample& at, const Jets& shapes, const Table& values);

} // namespace pinncheck
