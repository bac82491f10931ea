#pragma once

// The kernel of a seminorm, as far as it consists of constants, rigid motions and other linear functions.
//
// If the form is positive on it, nothing is left out: alpha is the largest number with a(v, v) >= alpha |v|^2
// for all v. Otherwise v is held orthogonal to it in L2. Then the linear functions that the form annihilates
// are left out too, orthogonally in the seminorm, as the rotations are in Korn's second inequality.

#include "spectra/request.h"

namespace pinncheck::spectra {

struct Kernel {
  /// Set if the norm has such a kernel on the space.
  std::optional<constants::KernelSummary> summary = {};
  /// Linear functionals of the test functions, which vanish on the space that is left.
  std::vector<forms::WeakForm> constraints = {};
  /// If nothing is left out, and the form vanishes on such functions: what they are called.
  std::optional<std::string> null_space_of_form = {};
};

/// Collective. Multipliers take no part. `norm` is an inner product.
Kernel find_kernel(const forms::StatedOperator& stated, const forms::WeakForm& norm,
                   const constants::Linearization& at);

} // namespace pinncheck::spectra
