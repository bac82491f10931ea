#pragma once

// A PINN often has a flux, a stress or a vorticity as a field of its own, with an equation that gives it.
// Putting that into the other equations and the conditions leaves a problem of second or fourth order. Its
// conditions may be any that the system takes: two on a stream function and none on the vorticity, say.

#include "forms/divergence_form.h"

namespace pinncheck::forms {

/// The systems to try in turn for a stationary problem: with all components eliminated that equations of
/// first order give, and then also those that equations of second order give. Each differs from the typed
/// one. In a flow, the gradient of the constraint is added where that makes the viscous term elliptic.
std::vector<System> eliminations(const problem::Problem& problem);

} // namespace pinncheck::forms
