#pragma once

#include "proof/stationary/majorant.h"

namespace pinncheck::proof {

/// Collective. Recognises the class of a stationary problem, and proves those hypotheses of its theorem that
/// do not depend on a reconstruction. Throws Unproven with the one that fails. The formulation must outlive
/// the result.
Majorant stationary_majorant(const forms::Formulation& formulation);

} // namespace pinncheck::proof
