#pragma once

/// What a theorem on a class of stationary problems gives to the refinement loop of error_bounds.h.

#include "proof/reconstruction/distances.h"
#include "proof/reconstruction/terms.h"

namespace pinncheck::proof {

struct Majorant {
  /// What is to be reconstructed.
  DivergenceSystem system;
  /// The residuals that the theorem needs, and the norms that it may bound.
  std::vector<Term> terms = {};
  std::vector<Distance> distances = {};
  /// The theorem itself, given the sizes of the terms in the whole domain. It throws Unproven if a hypothesis
  /// on the reconstruction fails, which a finer one may mend.
  std::function<SurrogateErrors(const Reconstruction&, const Sizes&)> conclude = {};
  /// These two steer only. The first is as for `equilibrate`. The second, if set, makes the system's
  /// functions from a finite element solution on the cells of all ranks.
  double eigenvalue = 1;
  std::function<fem::PiecewisePolynomial(const DivergenceSystem&, const fem::PiecewisePolynomial&)>
      functions_of = {};
};

} // namespace pinncheck::proof
