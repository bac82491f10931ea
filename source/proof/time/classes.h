#pragma once

#include "proof/time/time_majorant.h"

namespace pinncheck::proof {

/// Collective. Recognises the class of a problem with time, and proves those hypotheses of its theorem that
/// do not depend on a reconstruction. Throws Unproven with the one that fails. The formulation must outlive
/// the result.
TimeMajorant time_majorant(const forms::Formulation& formulation);

} // namespace pinncheck::proof
