#pragma once

#include "mesh/coarse_mesh.h"

/// How far the mappings that the coarse cells store lie from mappings of the exact domain. They are rounded,
/// and a polynomial can only approximate a circle or a sphere. mapping_error.cpp has the derivation.
namespace pinncheck::enclosure {

/// Bounds on each coordinate of the exact mapping less the stored one, in any cell. Both are infinite if the
/// mesh follows its circles and spheres too loosely for the derivation.
struct MappingError {
  double position = 0;
  /// Times 2 degree^2, it bounds the derivatives by unit coordinates.
  double tangent_scale = 0;
};

/// It encloses every curved face, so call it once for a mesh.
MappingError mapping_error_of(const mesh::CoarseMesh& coarse_mesh);

} // namespace pinncheck::enclosure
