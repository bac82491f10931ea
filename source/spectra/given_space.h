#pragma once

// The constants of exactly the user's space: --discrete.

#include "spectra/request.h"

namespace pinncheck::spectra {

/// Collective. `elements` is the text of --discrete: a degree such as "2" or "dg1", or a list of them by
/// field, as "v=2,p=1". There is a level for each number of refinements up to `n_refinements`. Throws an
/// InputError if the text is none such, if the space is too large, or if the problem needs what Lagrange
/// elements lack.
constants::Constants given_space_constants(const Request& request, const std::string& elements,
                                           int n_refinements);

} // namespace pinncheck::spectra
