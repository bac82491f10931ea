#pragma once

/// Encloses the suprema of a network's residuals. That needs no theorem beyond branch and bound, so it serves
/// any problem. Where there are several residuals, their Euclidean length is meant. All functions that return
/// an enclosure are collective. With time, a supremum is over the whole interval too.

#include "enclosure/branch_and_bound.h"
#include "forms/formulation.h"

namespace pinncheck::proof {

/// Of the equations, inside the cells. Jumps of the flux across an interface, or of a field in time, are no
/// part of it. Throws Unproven in 3D with time.
enclosure::Enclosure enclose_residual(const problem::Problem& problem, const problem::Ansatz& ansatz,
                                      const enclosure::Stopping& stopping);

/// Of some expressions at the start, and of the initial conditions there. The problem must have time.
enclosure::Enclosure enclose_at_start(const problem::Problem& problem, const problem::Ansatz& ansatz,
                                      const Exprs& rows, const enclosure::Stopping& stopping);
enclosure::Enclosure enclose_initial(const problem::Problem& problem, const problem::Ansatz& ansatz,
                                     const enclosure::Stopping& stopping);

/// Of the conditions and checks on the boundary, and of the mismatch between periodic parts.
enclosure::Enclosure enclose_boundary(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                                      const enclosure::Stopping& stopping);

/// Collective. At least the length of the difference in a vector of coefficients between periodic faces. Both
/// faces take the normal of the first.
double bound_periodic_mismatch(const problem::Problem& problem, const Exprs& coefficients);

/// Of the expressions that `rows_of` gives for each set of boundary conditions, on that set's faces. A set
/// without rows adds nothing.
enclosure::Enclosure
enclose_on_boundary(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                    const std::function<Exprs(const forms::BoundaryConditions&)>& rows_of,
                    const enclosure::Stopping& stopping);

/// For a scalar problem: of m = U - g_D on the Dirichlet faces.
enclosure::Enclosure enclose_dirichlet_residual(const forms::Formulation& formulation,
                                                const problem::Ansatz& ansatz,
                                                const enclosure::Stopping& stopping);

/// For a scalar problem: r_N = flux(u) . n - g_N(u), and its enclosure at U on the natural faces.
Expr natural_residual(const forms::DivergenceForm& form, const forms::BoundaryConditions& conditions);
enclosure::Enclosure enclose_natural_residual(const forms::Formulation& formulation,
                                              const problem::Ansatz& ansatz,
                                              const enclosure::Stopping& stopping);

} // namespace pinncheck::proof
