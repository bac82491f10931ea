#pragma once

// Finds planes and spheres that almost touch, or almost meet in one point. They may enclose a sliver that the
// mesh generator loses, and a material in that sliver would then vanish from the problem unnoticed.

#include "mesh/interface.h"

namespace pinncheck::mesh {

/// The distances in (min, max]: more than rounding, and yet too small for the mesh generator to resolve.
struct UnresolvedGaps {
  double min = 0;
  double max = 0;
};

/// Whether some of the `surfaces` and `outlines`, with at least one of the `surfaces` among them, come within
/// an unresolved gap of touching or meeting near `bounds`. All must be planes or spheres.
///
/// Imagine the surfaces moving. A piece that they cut out of space can vanish only at a moment when one of
/// them touches the intersection of some others. So for each such intersection, the smallest and the largest
/// signed distance of its points from each further surface is compared with `gaps`.
bool nearly_coincide(const std::vector<Interface>& surfaces, const std::vector<Interface>& outlines, int dim,
                     const BoundingBox& bounds, UnresolvedGaps gaps);

} // namespace pinncheck::mesh
