#pragma once

// A mesh only describes a domain, its regions and its parts. The reference is refined from it and never
// coarsened, so each needless cell makes every solve, integral and proof dearer. This file replaces a mesh by
// a leaner one with the same description.

#include "mesh/mesh.h"

#include <optional>

namespace pinncheck::mesh {

/// A mesh whose `least_jacobian_ratio` is lower has a strongly distorted cell, which slows convergence.
/// Empirical.
constexpr double well_shaped_jacobian_ratio = 0.03;

/// A mesh of the same domain, regions and parts, up to `flatness_tolerance`, with far fewer coarse cells. It
/// has no periods, but its periodic faces still match as a rule.
///
/// Nothing if there is no such mesh. Also nothing if `mesh` has layers of stretched cells, which its maker
/// knew to be needed, or a doubtful cell, which `make_coarse_mesh` is to judge.
std::optional<Mesh> coarsened(const Mesh& mesh);

} // namespace pinncheck::mesh
