#pragma once

#include "analysis/regularity.h"

namespace pinncheck {

/// The fields that [exact] gives.
Ansatz exact_ansatz(const Problem& problem);

/// Collective. Throws an InputError unless [exact] satisfies the equations, the conditions and the
/// interfaces. Returns its largest defect, relative to the terms that cancel.
double check_exact(const Problem& problem, const Regularity& regularity, const std::vector<Patch>& leaves);

} // namespace pinncheck
