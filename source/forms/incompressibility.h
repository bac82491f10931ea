#pragma once

// The constraint div(v) = 0, whether the velocity is typed as a vector or as scalars.

#include "forms/divergence_form.h"

namespace pinncheck::forms {

/// The components v_i if an equation is a constant multiple of div(v) = 0, but for terms without derivatives.
std::optional<std::vector<int>> velocity_of(Expr constraint, int dim);

/// curl(curl(v)), which a vorticity leaves, is not elliptic. Less the gradient of the constraint div(v) = 0,
/// it is the Laplacian. Nothing if the system is not of this kind. At some corners the two have different
/// solutions: see `measure::CornerSingularity::parts_curl_from_laplacian`.
std::optional<System> with_gradient_of_constraint(System system, int dim);

} // namespace pinncheck::forms
