#pragma once

// Assembles a weak form in a LagrangeSpace, with the compiled integrands of fem/.

#include "discrete/lagrange_space.h"

namespace pinncheck::discrete {

/// Both are for the `free_functions` of the space.
struct AssembledForm {
  /// The Jacobian, by test function and trial function.
  linear_algebra::LocalMatrix matrix;
  /// The form's value for each test function.
  linear_algebra::LocalVector vector;
};

/// At the `state`, which must be known in the whole domain, or at zero if that is empty. No cell integral may
/// have a condition. Throws fem::NotFinite.
AssembledForm assemble(const LagrangeSpace& space, const forms::WeakForm& form,
                       const fem::FieldFunction& state);

} // namespace pinncheck::discrete
