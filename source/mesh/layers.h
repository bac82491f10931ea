#pragma once

// Boundary layer meshes in 2D. Halving cells both ways needs 1 / d of them for a layer of width d. Cells that
// are stretched along the boundary need log(1 / d): see Melenk, hp-Finite Element Methods for Singular
// Perturbations (2002), section 3.3.

#include "mesh/coarse_mesh.h"
#include "mesh/subcell.h"

#include <functional>

namespace pinncheck::mesh {

using FaceTest = std::function<bool(const CoarseMesh&, const Subface&)>;

/// The coarse mesh of a mesh in 2D, with the cells along the boundary cut parallel to it, again and again, as
/// long as one of its faces `is_too_thick`.
///
/// A coarse cell is then no longer the part of an input cell next to a corner. So the result serves to solve
/// and to integrate, and not to select faces or to prove.
CoarseMesh with_boundary_layers(const Mesh& mesh, const FaceTest& is_too_thick);

} // namespace pinncheck::mesh
