#pragma once

#include "mesh/sample.h"

#include <functional>

namespace pinncheck {

/// The fields with their derivatives up to some order, at the points of a sample.
using FieldFunction = std::function<Jets(const Sample&, int order)>;

/// The fields as one polynomial on each leaf that this rank owns.
struct Piecewise {
  std::vector<Patch> leaves;
  /// In the coordinates that make the leaf the unit box.
  std::vector<Polynomial> pieces;

  /// `at` must lie within the leaf. Derivatives are taken in space, up to order 2.
  [[nodiscard]] Jets on(int leaf, const Sample& at, int order) const;
};

/// Finds the leaf that holds a patch or a point.
class LeafIndex {
public:
  explicit LeafIndex(const std::vector<Patch>& leaves);

  /// The leaf that is `patch` or was halved to give it; -1 if this rank has none.
  [[nodiscard]] int holding(Patch patch) const;
  /// The one leaf, over all ranks, that a point of a box belongs to; -1 if this rank does not own it.
  [[nodiscard]] int holding(int box, const Point& unit) const;

private:
  std::map<Patch, int> leaves_;
};

/// `fields` on samples of its leaves or of patches that were halved from them.
FieldFunction as_function(Piecewise fields);

/// Collective. The pieces of all ranks, in order of rank. They must be alike in shape, with one function
/// each.
Piecewise gathered(const Piecewise& fields, int dim, int degree);

} // namespace pinncheck
