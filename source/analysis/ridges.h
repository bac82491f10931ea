#pragma once

#include "problem/problem.h"

namespace pinncheck {

/// A vertex in 2D, or an edge in 3D, at which the solution may behave like (distance)^exponent.
struct Ridge {
  Point at;
  /// Exact for a scalar problem with isotropic coefficients; otherwise a cautious guess.
  double exponent = 1;
  /// The boxes round it, each with its two sides that meet there.
  std::vector<std::array<int, 3>> wedges = {};
};

/// The corners of the boundary and of the materials, and the places where the kind of condition changes.
std::vector<Ridge> find_ridges(const Problem& problem);

/// For each of `leaves`, the ridges that it touches.
std::vector<std::vector<int>> touching(const std::vector<Ridge>& ridges, const std::vector<Patch>& leaves);

} // namespace pinncheck
