#pragma once

#include "constants/constants.h"
#include "plotting/figure.h"

namespace pinncheck::report {

/// The numerical range in the complex plane, with zero and the way to its nearest point. Of a range that
/// reaches far, only the part about those is shown.
plotting::Figure numerical_range_plot(const constants::NumericalRange& range);

} // namespace pinncheck::report
