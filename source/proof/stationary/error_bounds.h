#pragma once

/// The refinement loop for stationary problems. It solves, reconstructs and bounds, until the error of the
/// reconstruction is small beside that of the network. distances.h then encloses the latter.

#include "fem/triangulation.h"
#include "proof/stationary/majorant.h"

namespace pinncheck::proof {

/// Collective. Gives this rank's part of a finite element solution, from which a reconstruction is made. No
/// bound relies on its being right. Tests put a failing or a wrong solver in the place of the real one.
using AuxiliarySolver = std::function<fem::PiecewisePolynomial(const fem::Triangulation&, int degree)>;

/// The real one. On a nonlinear problem it finds the solution that `verify` compares with. Its arguments must
/// outlive it.
AuxiliarySolver auxiliary_solver(const forms::Formulation& formulation, const problem::Ansatz& ansatz);

/// Collective. Refines until the bounds can come near the gap of `stopping`, or the time or the DoFs run
/// out. Throws only an InputError: any other failure becomes the reason why a bound is absent.
ErrorBounds bound_stationary_errors(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                                    const enclosure::Stopping& stopping, const AuxiliarySolver& solver);

} // namespace pinncheck::proof
