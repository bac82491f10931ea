#pragma once

#include "expression/expr.h"
#include "mesh/interface.h"

namespace pinncheck::problem {

/// The surfaces on which a step function may change.
struct ZeroSets {
  std::vector<mesh::Interface> interfaces;
  /// Whether they are planes and spheres, and it is proven that the step changes nowhere else within the
  /// extent.
  bool is_exact = true;
};

/// Planes and spheres are recognised however they are typed: `abs(x - 0.5) < 0.1`, `sqrt(x^2 + y^2) < r`,
/// `sin(8*pi*x) > 0` or `atan2(y, x) < 1`. Other surfaces are traced, if `traces`. One that cannot be is left
/// out.
ZeroSets zero_sets_of(Expr step, int dim, const mesh::BoundingBox& extent, bool traces = true);

} // namespace pinncheck::problem
