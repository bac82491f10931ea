#pragma once

// Keeps the user's units out of the linear algebra.
//
// Each field and each equation comes in its own unit, so the blocks of a matrix may differ by any factor:
// Stokes flow in the mantle has 1e21 beside 1e5. So matrices are equilibrated block by block, and each block
// of a vector is measured against an amplitude of its own. Nothing here adds or compares numbers of unlike
// units.

#include "fem/space.h"
#include "linear_algebra/matrix.h"

namespace pinncheck::fem {

struct BlockScaling {
  /// For each block, the powers of two that its rows and its columns are multiplied by. The diagonal blocks
  /// are then about 1, and the others no larger than they must be.
  std::vector<double> rows;
  std::vector<double> columns;
  /// Entry (a, b) is the size of the DoFs of block a that balances, in their equations, DoFs of size 1 in
  /// block b.
  Table gains;
};

/// `block_sizes` holds the largest magnitude in each block of a matrix. A symmetric matrix stays symmetric.
BlockScaling make_block_scaling(const std::vector<forms::Block>& blocks, const std::vector<Field>& fields,
                                Table block_sizes, linear_algebra::Symmetry symmetry);

/// Collective. The Euclidean norm of each block of `x`.
std::vector<double> block_norms(const Space& space, const DofVector& x);

/// The amplitude of each block of a vector with these `norms`: the size that its rounding is relative to.
/// That is its own norm, or what the other blocks induce in it through `gains` if that is more. So a pressure
/// that vanishes is measured against the viscous stress.
std::vector<double> block_amplitudes(const Table& gains, std::vector<double> norms);

/// Collective. The Euclidean norm of `x` with each block divided by its amplitude. Blocks of amplitude zero
/// do not count.
double relative_norm(const Space& space, const DofVector& x, const std::vector<double>& amplitudes);

} // namespace pinncheck::fem
