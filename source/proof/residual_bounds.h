#pragma once

#include "enclosure/branch_and_bound.h"
#include "forms/formulation.h"

namespace pinncheck::proof {

/// Collective. The suprema of the residuals of the equations, and of the conditions, checks and periods.
enclosure::Enclosure enclose_residual(const problem::Problem& problem, const problem::Ansatz& ansatz,
                                      const enclosure::Stopping& stopping);
enclosure::Enclosure enclose_boundary(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                                      const enclosure::Stopping& stopping);

/// Collective. The supremum over the boundary of the rows that each rule gives.
enclosure::Enclosure
enclose_on_boundary(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                    const std::function<Exprs(const forms::BoundaryConditions&)>& rows_of,
                    const enclosure::Stopping& stopping);

/// For a scalar problem: by how much the values miss the given ones, and the flux the given flux.
Exprs value_misfit(const forms::BoundaryConditions& rule);
Exprs flux_misfit(const forms::DivergenceForm& form, const forms::BoundaryConditions& rule);

} // namespace pinncheck::proof
