#pragma once

// The continuous interior penalty method for equations of order three and four. It keeps the Lagrange
// elements, whose slope jumps from cell to cell, and penalises that jump.

#include "forms/formulation.h"
#include "forms/weak_form.h"

namespace pinncheck::forms {

/// Adds to `form`, which must have the flux and the source of a component of order three or four, all its
/// other terms for elements of `degree`. Throws a ComputationError if a condition on a third derivative does
/// not give the shear force.
void add_interior_penalty(const Formulation& formulation, int component, int degree, WeakForm& form);

} // namespace pinncheck::forms
