#pragma once

#include "mesh/patch.h"
#include "proof/taylor_model.h"

namespace pinncheck {

/// A patch, by Taylor models in its own coordinates, each from -1 to 1.
struct EnclosedPatch {
  /// The number of those coordinates.
  int variables = 0;
  std::array<TaylorModel, 3> x = {};
  /// On a side: the outward unit normal.
  std::array<TaylorModel, 3> normal = {};
  /// Of a cube: its volume is the mean of this.
  TaylorModel volume = {};
  const std::vector<int>* regions = nullptr;
};

/// Encloses patches of the true domain. The boxes' maps are polynomials, so the models are widened by a
/// proven bound on how far those lie from each circle and sphere, whose normals are the exact ones.
class PatchEncloser {
public:
  PatchEncloser(const Domain& domain, int order);

  EnclosedPatch operator()(const Patch& patch) const;

private:
  const Domain& domain_;
  int order_;
  /// How far a point of the true domain may lie from its image under a box's map.
  double slack_ = 0;
};

} // namespace pinncheck
