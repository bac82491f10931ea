#pragma once

// The surfaces on which a step function may change, found from its formula, so that a mesh can follow them.

#include "expression/expr.h"
#include "mesh/interface.h"

namespace pinncheck::problem {

struct ZeroSets {
  /// They may repeat each other, and the step need not change on all of each.
  std::vector<mesh::Interface> interfaces;
  /// Whether they are all planes and spheres, and it is proven that within the bounding box the step changes
  /// nowhere but on them, to `BoundingBox::rounding`.
  bool is_exact = true;
};

/// Whether a surface that is not recognised from its formula is traced numerically. That takes time, and its
/// result is never exact.
enum class Tracing { off, on };

/// Planes, spheres, cylinders and ellipsoids are recognised however they are typed: `abs(x - 0.5) < 0.1`,
/// `sqrt(x^2 + y^2) < r`, `sin(8*pi*x) > 0` or `atan2(y, x) < 1`. A surface that is neither recognised nor
/// traced is left out.
ZeroSets zero_sets_of(Expr step, int dim, const mesh::BoundingBox& bounds, Tracing tracing);

} // namespace pinncheck::problem
