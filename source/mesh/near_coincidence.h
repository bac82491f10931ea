#pragma once

#include "mesh/interface.h"

namespace pinncheck::mesh {

/// Gaps that are more than rounding, and yet too small for a mesh generator to resolve.
struct UnresolvedGaps {
  double least = 0;
  double most = 0;
};

/// Whether planes and spheres almost touch, or almost meet in one point. They may then enclose a sliver that
/// a mesh loses. The `outlines` count only together with one of the `surfaces`.
///
/// While surfaces move, a piece that they cut out of space can vanish only at a moment when one of them
/// touches the intersection of some others. So for each such intersection, the least and the greatest signed
/// distance of its points from each further surface is compared with `gaps`.
bool nearly_coincide(const std::vector<Interface>& surfaces, const std::vector<Interface>& outlines, int dim,
                     const BoundingBox& extent, UnresolvedGaps gaps);

} // namespace pinncheck::mesh
