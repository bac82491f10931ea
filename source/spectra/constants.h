#pragma once

// This folder's entry for the constants on the whole space. given_space.h is the other.

#include "spectra/request.h"

namespace pinncheck::spectra {

/// Collective. By `constants::compute_constants` where that applies, and else by `limit_constants`. Throws an
/// InputError if the form or the norm has a meaning on a mesh only.
constants::Constants constants_for(const Request& request);

} // namespace pinncheck::spectra
