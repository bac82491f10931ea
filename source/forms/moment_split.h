#pragma once

#include "forms/flux_split.h"

namespace pinncheck::forms {

/// Brings a scalar equation of order three or four into the form div(div(moment)) - div(flux) + source = 0,
/// in which no term holds more than second derivatives of the fields. The moment is a symmetric matrix, or
/// empty for order three. What stands within two derivatives stays there, and a factor in front moves inside
/// by the product rule. Throws a ComputationError if the equation has no such form.
FluxSplit split_moment(Expr residual, int dim);

} // namespace pinncheck::forms
