#pragma once

#include "problem/pointwise.h"

/// Finds jumps by sampling. A feature much smaller than a cell can escape it.
namespace pinncheck::problem {

/// Two points a hair's breadth apart, between which a function jumps.
struct Discontinuity {
  mesh::MappedPoints near;
  mesh::MappedPoints far;
  /// Whether it lies between two boxes, and not within one.
  bool on_face = false;
};

/// Some functions with their gradients.
using Differentiable = std::function<Jets(const mesh::MappedPoints&)>;

/// Jumps of `f` within each of `patches`.
std::vector<Discontinuity> discontinuities_within(const mesh::CoarseMesh& coarse_mesh,
                                                  const mesh::CellsOrFaces& patches, const Differentiable& f);

/// Jumps of `f` anywhere in the domain. `f` may be taken up to `blur` away from where it is asked for.
std::vector<Discontinuity> find_discontinuities(const mesh::CoarseMesh& coarse_mesh, const Differentiable& f,
                                                double blur = 0);

/// Jumps of `expressions` in the generic state of the fields.
std::vector<Discontinuity> find_discontinuities(const mesh::CoarseMesh& coarse_mesh,
                                                const Exprs& expressions);

/// `expressions` in the generic state, with their gradients.
Differentiable differentiable(const Exprs& expressions, int dim);

} // namespace pinncheck::problem
