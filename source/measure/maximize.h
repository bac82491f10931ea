#pragma once

#include "measure/integrate.h"

/// Estimates the maximum of any function that can be evaluated in batches. For a proven one, see
/// enclosure/branch_and_bound.h.
namespace pinncheck::measure {

/// The estimated maximum of a function.
struct Peak {
  /// A value that the function takes, so it errs low.
  double value = 0;
  /// An estimate of how far the true maximum lies above `value`, from what the last steps gained.
  double error = 0;
  /// Where the function takes `value`, in space.
  Point at = {};
  /// There seems to be a pole at `at`. Then `value` means nothing.
  bool is_unbounded = false;
  /// Set by a search over time.
  double time = 0;
};

/// Collective. The maximum of each of the first `n_rows` rows of `integrand`, over the closed pieces of all
/// ranks. No row may be negative: pass squares. It evaluates a grid on each piece, then zooms in on the best
/// points, so it misses a narrow peak that no grid comes near, unless that is at one of the `kinks`.
///
/// NaN is passed over, as it may stand for a removable singularity. So is a value that those close by do not
/// lead up to: see spurious_values.h. A row with no value at all has the maximum 0.
std::vector<Peak> maximize(const mesh::CoarseMesh& coarse_mesh, const std::vector<Piece>& pieces,
                           const Integrand& integrand, int n_rows, const std::vector<Point>& kinks = {});

} // namespace pinncheck::measure
