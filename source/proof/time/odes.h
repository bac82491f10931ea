#pragma once

/// Initial value problems for ODEs, written as a system y' = G(t, y) of first order.
///
/// Theorem. Let G be Lipschitz in y on a tube round w, and let R = G(t, w) - w'. While y stays in the tube, e
/// = y - w solves e' = J e + R, where row i of J(t) is a mean of the gradients of G_i over the tube at that
/// time. So ellipsoid.h bounds e. If that bound stays strictly within the tube, then y never reaches its
/// wall, and exists for all times. A linear system needs no tube.
///
/// Each component of y is measured in units of its own amplitude.

#include "proof/time/time_majorant.h"

namespace pinncheck::proof {

/// Throws Unproven unless the equations can be solved for the highest derivative of each component.
TimeMajorant ode_majorant(const forms::Formulation& formulation);

} // namespace pinncheck::proof
