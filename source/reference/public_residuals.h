#pragma once

#include "measure/residuals.h"

#include <pinncheck/verification.h>

namespace pinncheck::reference {

/// Without their warnings.
Residuals to_public(const measure::Residuals& residuals, const Variables& variables);

} // namespace pinncheck::reference
