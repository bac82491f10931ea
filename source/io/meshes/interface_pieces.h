#pragma once

#include "io/meshes/cad_model.h"

namespace pinncheck::io {

/// An entity of the model that lies on an interface.
struct InterfacePiece {
  Entity entity;
  /// Negative for the copy of a trace on a periodic part.
  int interface = 0;
};

/// Leaves in Gmsh's model the pieces of the geometry's interfaces across which the data jump, and their
/// traces on the boundary across which the conditions change, and nothing else. So the lines of `x > 0.4 and
/// x < 0.6 and ...` end at the corners of their rectangle, and a test on the boundary puts no face inside the
/// domain.
std::vector<InterfacePiece> add_interface_pieces(const Geometry& geometry);

} // namespace pinncheck::io
