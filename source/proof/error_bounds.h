#pragma once

#include "fem/piecewise.h"
#include "fem/triangulation.h"
#include "proof/uniform_bound.h"

namespace pinncheck::proof {

/// Enclosures of a network's error, as its distance from a surrogate plus or minus the surrogate's own error.
struct ErrorBounds {
  enclosure::Enclosure energy;
  enclosure::Enclosure uniform;
  /// If not empty: why that one has no upper bound.
  std::string no_energy;
  std::string no_uniform;
  std::vector<enclosure::Hypothesis> hypotheses;
  /// If not empty: why a finer surrogate failed.
  std::string no_refinement;
};

/// Collective. The finite element solution of one degree, from which a surrogate is made. No bound relies on
/// its being right.
using AuxiliarySolver =
    std::function<fem::PiecewisePolynomial(const forms::Formulation&, const fem::Triangulation&, int degree)>;
fem::PiecewisePolynomial auxiliary_solution(const forms::Formulation& formulation,
                                            const fem::Triangulation& triangulation, int degree);

/// Collective. Refines the surrogate until the bounds can meet the gap, or the time or the unknowns run out.
/// If a finer surrogate fails, the best so far serves. Throws Unproven if the problem admits neither bound.
ErrorBounds bound_errors(const forms::Formulation& formulation, const ScalarModel& model,
                         const problem::Ansatz& ansatz, const enclosure::Stopping& stopping,
                         const AuxiliarySolver& solver = auxiliary_solution);

} // namespace pinncheck::proof
