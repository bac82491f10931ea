#pragma once

// Finds jumps of a function by sampling and bisection. A feature much smaller than a cell can escape it, so
// finding none proves nothing.

#include "problem/pointwise.h"

namespace pinncheck::problem {

/// Two points, about 1e-9 of a cell apart or on one face, between which a function jumps.
struct Discontinuity {
  /// Each holds one point. The names only tell the two sides apart.
  mesh::MappedPoints near;
  mesh::MappedPoints far;
  /// Whether the jump lies on a face between two coarse cells. The two points then are one point of that
  /// face, seen from either cell.
  bool on_face = false;
};

/// Gives some functions at mapped points, as jets of order 1 or more in physical space.
using Differentiable = std::function<Jets(const mesh::MappedPoints&)>;

/// Some points at which one of `functions` jumps within one of `entities`.
std::vector<Discontinuity> discontinuities_within(const mesh::CoarseMesh& coarse_mesh,
                                                  const mesh::CellsOrFaces& entities,
                                                  const Differentiable& functions);

/// What rounding does to some functions.
struct Blur {
  /// How far from a given point they may really be evaluated, and how far their values may be off.
  double position = 0;
  double value = 0;
};

/// The same in all coarse cells, and one point on each face between two of them across which there is a jump.
std::vector<Discontinuity> find_discontinuities(const mesh::CoarseMesh& coarse_mesh,
                                                const Differentiable& functions, const Blur& blur = {});

/// The same for expressions, with the fields in the generic state.
std::vector<Discontinuity> find_discontinuities(const mesh::CoarseMesh& coarse_mesh,
                                                const Exprs& expressions);

/// Whether an expression, with the fields in the generic state, differs between a periodic face and its copy.
bool differs_across_a_period(const mesh::CoarseMesh& coarse_mesh, Expr expression);

/// Compiles `expressions`, with the fields in the generic state, together with their gradients.
Differentiable differentiable(const Exprs& expressions, int dim);

} // namespace pinncheck::problem
