#pragma once

/// The inf-sup constant of a symmetric form that is not coercive, such as Helmholtz's.
///
/// Theorem. Let the form a of quadratic_form.h have beta >= 0, and take m > 0 with sigma >= -m / 2. Then
///   |||v|||^2 = a(v, v) + m |v|^2 >= int A grad v . grad v + m |v|^2 / 2
/// is a norm. Suppose that for some j and delta > 0, at least j eigenvalues of a against L2 lie below -delta,
/// and at most j lie below delta. Then for each v in V there is a z in V of the same norm with
///   a(v, z) >= theta |||v||| |||z|||,      theta = delta / (m + delta).
/// If sigma is known only to lie in some ranges, this holds for each such sigma.

#include "proof/inequalities/energy_constants.h"
#include "proof/inequalities/form_mesh.h"

namespace pinncheck::proof {

/// The constants of energy_constants.h for this norm, with this theta. sigma may hold u, which then lies
/// within `values_on` each subcell, and within `all_values`. Throws Unproven if the model is not symmetric,
/// or no delta is found.
EnergyConstants constants_from_spectral_gap(const ScalarModel& model, const ValuesOn& values_on = {},
                                            const Interval& all_values = {});

} // namespace pinncheck::proof
