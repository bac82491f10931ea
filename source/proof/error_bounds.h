#pragma once

/// Encloses the error of a network from both sides, by way of a reconstruction w (reconstruction.h).
///
/// Theorem. In any norm, if the error u - w of the reconstruction is at most E, then by the triangle
/// inequality the error of the network lies within E of the distance from U to w.
///  - In the energy norm, E is the majorant of majorant.h.
///  - In the maximum norm, E is the smaller of two bounds, if either holds. In 1D it is the majorant times
///    the embedding constant. And L (u - w) = rho - div F weakly, with the terms of the majorant, while u - w
///    vanishes on the Dirichlet faces; so symmetrisation.h applies with M = 0.
/// The distance is enclosed by Taylor models, and w is refined until E is small beside it.

#include "fem/piecewise.h"
#include "fem/triangulation.h"
#include "proof/scalar_model.h"
#include "proof/theorem.h"

namespace pinncheck::proof {

struct ErrorBounds {
  /// On |||e||| and on sup|e|.
  Expected<ProvenBound> energy;
  Expected<ProvenBound> uniform;
  /// Why a finer reconstruction failed, if one did. The bounds then come from the best before it.
  std::optional<std::string> refinement_failure = {};
};

/// Collective. Gives this rank's part of a finite element solution, from which a reconstruction is made. No
/// bound relies on its being right. Tests put a failing solver in the place of the real one.
using AuxiliarySolver =
    std::function<fem::PiecewisePolynomial(const forms::Formulation&, const fem::Triangulation&, int degree)>;
fem::PiecewisePolynomial auxiliary_solution(const forms::Formulation& formulation,
                                            const fem::Triangulation& triangulation, int degree);

/// Collective. Refines until the bounds can come near the gap of `stopping`, or the time or the DoFs run
/// out. Throws only an InputError: any other failure becomes the reason why a bound is absent.
ErrorBounds bound_errors(const forms::Formulation& formulation, const ScalarModel& model,
                         const problem::Ansatz& ansatz, const enclosure::Stopping& stopping,
                         const AuxiliarySolver& solver = auxiliary_solution);

} // namespace pinncheck::proof
