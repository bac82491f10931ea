#pragma once

// A stationary problem on an interval is a system of ODEs. Whatever its orders, it takes as many conditions
// as they add up to, and those may stand anywhere: all at one end, or at points inside. A Galerkin method
// cannot place them so freely, and so such a problem is collocated: see fem/collocation_rows.h.

#include "forms/formulation.h"

namespace pinncheck::forms {

/// Sets `form`, `boundary` and `side_conditions`, and returns true, if the problem is such a system with the
/// right number of independent conditions. Its equations stay whole, as the sources of that form.
bool try_collocation(Formulation& formulation);

/// For a message: how many conditions such a system takes and has, as a sentence. Empty if the two agree, or
/// if the problem is no such system.
std::string miscount_of_conditions(const problem::Problem& problem);

} // namespace pinncheck::forms
