#pragma once

#include "measure/integrate.h"

namespace pinncheck::measure {

struct Peak {
  /// A value that the function takes, so it errs low.
  double value = 0;
  /// What the last steps of the search gained.
  double error = 0;
  Point at = {};
  bool is_unbounded = false;
};

/// Collective. The largest value of each of `rows` functions, none negative, on closed pieces. It samples
/// each piece, then zooms in on the best. NaN is passed over, as it may stand for a removable singularity.
/// So is a value that those close by do not lead up to: it is rounding, or a branch from beyond a face.
std::vector<Peak> maximize(const mesh::CoarseMesh& coarse_mesh, const std::vector<Piece>& pieces,
                           const Integrand& density, int rows);

} // namespace pinncheck::measure
