#pragma once

// What a pole in a form or in the weight of a norm does to alpha, as in Hardy's inequality.
//
// alpha is the largest t for which a - t N is not negative. constants/poles.h gives the least quotient q(t)
// of that form against the squared gradient, among functions that concentrate at its poles. So the root of q
// is a ceiling for alpha, which a mesh of size h nears only as 1 / log(h)^2.

#include "constants/poles.h"
#include "spectra/wave_limits.h"

namespace pinncheck::spectra {

/// Collective. `guide` must have the operator's essential conditions. The `least_quotient` of the result is
/// in the norm. The theory does not apply to a form of order four, or one whose diffusion vanishes or is
/// unbounded somewhere. That quotient is then unknown, unless all poles are positive ones of the form.
constants::Poles pole_limits(forms::Formulation guide, const WaveSetting& setting);

/// Whether a coefficient of order zero falls to minus infinity somewhere. If that of a - t N does not, no
/// pole takes alpha below t.
bool has_negative_pole(forms::Formulation guide, Expr integrand);

} // namespace pinncheck::spectra
