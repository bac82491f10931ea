#pragma once

// Where a singularly perturbed problem has layers, as its coefficients tell before anything is solved.

#include "forms/formulation.h"

namespace pinncheck::forms {

/// The same problem on the `mesh::with_boundary_layers` that resolves them. Nothing if it has no thin layer,
/// is not in 2D, has time, or is to keep its mesh.
std::optional<Formulation> with_boundary_layers(const Formulation& formulation);

} // namespace pinncheck::forms
