#pragma once

#include "measure/regularity.h"

namespace pinncheck::reference {

/// The fields that [exact] gives.
problem::Ansatz exact_ansatz(const problem::Problem& problem);

/// Collective. Throws an InputError unless [exact] satisfies the equations, the conditions and the
/// interfaces. Returns its largest defect, relative to the terms that cancel.
double check_exact(const forms::Formulation& formulation, const measure::Regularity& regularity,
                   const std::vector<mesh::Subcell>& active_cells);

} // namespace pinncheck::reference
