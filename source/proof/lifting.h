#pragma once

#include "enclosure/branch_and_bound.h"
#include "enclosure/unproven.h"
#include "forms/formulation.h"
#include "problem/ansatz.h"

namespace pinncheck::proof {

/// Bounds on a function: on its size, and on its derivative by each of a box's coordinates.
struct W1InfinityBound {
  double value = 0;
  double derivative = 0;
};

/// A continuous function on some sides of boxes, bounded by `misfit`, extends to a continuous one on the
/// domain that is bounded by the result, and vanishes beyond `reach` <= 1/2 from them in each box.
///
/// The values at the vertices are spread with hat functions of that reach, then what is left on the edges,
/// then what is left on the sides. The factors count the terms that can meet at a corner.
W1InfinityBound lifted(const W1InfinityBound& misfit, double reach, int dim);

/// Collective. Bounds a function that takes the jumps of the network between regions away.
/// Throws Unproven if it does jump, or may jump elsewhere. `negligible` is a jump that does not matter.
W1InfinityBound lift_jumps(const mesh::CoarseMesh& coarse_mesh, const problem::Ansatz& ansatz,
                           double negligible, const enclosure::Stopping& stopping,
                           std::vector<enclosure::Hypothesis>& hypotheses);

/// Throws Unproven unless the given values are continuous along the boundary. Where two formulas meet, they
/// may differ by 1e-10 times `scale`, as sin(pi) and 0 do.
enclosure::Hypothesis check_continuous_values(const forms::Formulation& formulation, double scale);

} // namespace pinncheck::proof
