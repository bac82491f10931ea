#pragma once

// The errors in the norms of [norms]. Each is made of two seminorms: over the domain, and over the boundary.

#include "measure/seminorms.h"

#include <pinncheck/verification.h>

namespace pinncheck::reference {

/// One for each norm that `seminorms` has, from the errors in all of those.
std::vector<OwnNormError> own_norm_errors(const problem::Problem& problem,
                                          const measure::Seminorms& seminorms,
                                          const std::vector<Expected<NormError>>& by_seminorm);

/// The same list without figures.
std::vector<OwnNormError> absent_own_norms(const problem::Problem& problem,
                                           const measure::Seminorms& seminorms, const Absence& absence);

/// Whole sentences on figures that are absent, or known less well than promised.
std::vector<std::string> own_norm_warnings(const std::vector<OwnNormError>& errors);

} // namespace pinncheck::reference
