#pragma once

#include "mesh/mapped_points.h"

#include <functional>

namespace pinncheck::fem {

/// The fields with their derivatives up to some order, at the points of a sample.
using FieldFunction = std::function<Jets(const mesh::MappedPoints&, int order)>;

/// The fields as one polynomial on each leaf that this rank owns.
struct PiecewisePolynomial {
  std::vector<mesh::Subcell> active_cells;
  /// In the coordinates that make the leaf the unit box.
  std::vector<Polynomial> pieces;

  /// `at` must lie within the leaf. Derivatives are taken in space, up to order 2.
  [[nodiscard]] Jets on(int leaf, const mesh::MappedPoints& at, int order) const;
};

/// Finds the leaf that holds a patch or a point.
class ActiveCellIndex {
public:
  explicit ActiveCellIndex(const std::vector<mesh::Subcell>& active_cells);

  /// The leaf that is `patch` or was halved to give it; -1 if this rank has none.
  [[nodiscard]] int holding(mesh::Subcell patch) const;
  /// The one leaf, over all ranks, that a point of a box belongs to; -1 if this rank does not own it.
  [[nodiscard]] int holding(int box, const Point& unit) const;

private:
  std::map<mesh::Subcell, int> active_cells_;
};

/// `fields` on samples of its leaves or of patches that were halved from them.
FieldFunction as_function(PiecewisePolynomial fields);

/// Collective. The pieces of all ranks, in order of rank. They must be alike in shape, with one function
/// each.
PiecewisePolynomial gathered(const PiecewisePolynomial& fields, int dim, int degree);

} // namespace pinncheck::fem
