#pragma once

#include "fem/space.h"

/// Each field and each equation comes in the user's units, so a matrix's blocks may differ by any factor:
/// Stokes flow in the mantle has 1e21 beside 1e5. Nothing here adds or compares numbers of unlike units.
namespace pinncheck::fem {

/// How a matrix is scaled so that its diagonal blocks are about 1, and the others no larger than they must
/// be.
struct Scaling {
  /// Powers of two, one for each unknown that this rank owns.
  DofVector rows = {};
  DofVector columns = {};
  /// Entry (a, b): the size of block a's unknowns that balances, in the equations, those of block b of
  /// size 1.
  Table gains = {};
  /// What `rows` holds for the unknowns of each block.
  std::vector<double> block_rows = {};
};

/// `sizes` holds the largest entry of each block of the matrix. A symmetric matrix stays symmetric.
Scaling make_scaling(const Space& space, Table sizes, bool is_symmetric);

/// Collective. The Euclidean norm of each block of `x`.
std::vector<double> block_norms(const Space& space, const DofVector& x);

/// The size that rounding in each block is relative to: the block's own, or what the others drive in it if
/// that is more. So a pressure that vanishes is measured against the viscous stress.
std::vector<double> amplitudes_of(const Table& gains, std::vector<double> norms);

/// Collective. The norm of `x` with each block divided by its amplitude. Blocks of amplitude zero do not
/// count.
double relative_norm(const Space& space, const DofVector& x, const std::vector<double>& amplitudes);

} // namespace pinncheck::fem
