#pragma once

#include "proof/branch_and_bound.h"

namespace pinncheck {

/// Collective. The suprema of the residuals of the equations, and of the conditions, checks and periods.
Enclosure enclose_residual(const Problem& problem, const Ansatz& ansatz, const Stopping& stopping);
Enclosure enclose_boundary(const Problem& problem, const Ansatz& ansatz, const Stopping& stopping);

/// Collective. The supremum over the boundary of the rows that each rule gives.
Enclosure enclose_on_boundary(const Problem& problem, const Ansatz& ansatz,
                              const std::function<Exprs(const FaceRule&)>& rows_of, const Stopping& stopping);

/// For a scalar problem: by how much the values miss the given ones, and the flux the given flux.
Exprs value_misfit(const FaceRule& rule);
Exprs flux_misfit(const Form& form, const FaceRule& rule);

} // namespace pinncheck
