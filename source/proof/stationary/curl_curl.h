#pragma once

/// The majorant for curl(a curl E) + c E = f, with positive a and c. It needs no constant of the domain.
///
/// Theorem. Let H = a curl E. Take any w and Y in H(curl). Let w have E's tangential values where those are
/// given, and Y those of H on the rest of the boundary. Then e = E - w obeys
///   int a |curl e|^2 + c |e|^2  <=  M^2 = int |Y - a curl w|^2 / a + |f - curl Y - c w|^2 / c.
/// In 2D, w may miss its tangential values by rho_N, which adds C_T^2 |rho_N|^2 to M^2. C_T bounds the L2
/// norm of a function z on those faces by the root of int z^2 / a + |grad z|^2 / c.

#include "proof/stationary/majorant.h"

namespace pinncheck::proof {

/// Collective. Throws Unproven unless the problem has this form. In 3D all faces of the boundary must be
/// normal to an axis.
Majorant curl_curl_majorant(const forms::Formulation& formulation);

} // namespace pinncheck::proof
