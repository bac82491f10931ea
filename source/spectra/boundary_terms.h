#pragma once

// A function of H^m has traces of its derivatives below the order m only. A term on the boundary with a
// higher one is unbounded, and the finite element values may run off only at a resolution that no space
// reaches.

#include "spectra/request.h"

namespace pinncheck::spectra {

/// Why the discrete constants of a typed form, or in an own norm, need not tend to any limit, as a clause.
/// Nothing if they do. `norm` is an inner product.
std::optional<std::string> why_traces_are_unbounded(const problem::Problem& problem,
                                                    const forms::VariationalProblem& stated,
                                                    const forms::WeakForm& norm);

} // namespace pinncheck::spectra
