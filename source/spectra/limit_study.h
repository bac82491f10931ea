#pragma once

// The constants of a stated operator on its whole space. They are computed in the spaces of
// constants/spaces.h, and concluded from as constants/conclusions.h does.

#include "spectra/request.h"

namespace pinncheck::spectra {

/// Collective. No figure is proven. Throws a ComputationError if the problem has no bilinear form, or if even
/// the first space cannot be computed in.
constants::Constants limit_constants(const Request& request);

} // namespace pinncheck::spectra
