#pragma once

/// The largest error in a parabolic problem, by De Giorgi's method. Unlike the comparison principle, it takes
/// a residual that is the divergence of F.
///
/// Theorem. In the problem of parabolic.h, in one or two dimensions, let C, B, c0' and c1' be as in
/// symmetrisation.h, and let V be the volume of the domain. Let S bound sup|e| during the step, and S0 at its
/// start. With g = sup|rho_N| + B S,
///   S <= exp(C h / m) (S0 + h (sup|rho| + c0' g) / m + L (sup|F| + c1' g)).
/// With D = 2 (1 + c1') / sqrt(k) + c0' sqrt(h / m),
///   L = 2^(3/2) (D^2 V^2 h^2 / (4 m^2 k^3))^(1/6)  in 1D,      L = 4 (D^2 V h / (4 pi m k^2))^(1/4)  in 2D.

#include "proof/inequalities/symmetrisation.h"

namespace pinncheck::proof {

struct DeGiorgiConstants {
  int dim = 1;
  /// m and k, which are lower bounds, and V.
  double mass = 0;
  double diffusion = 0;
  double volume = 0;
  LowerOrderTerms lower_order = {};
};

/// Upper bounds on sup|F|, sup|rho| and sup|rho_N| during a step.
struct LargestResiduals {
  double flux = 0;
  double source = 0;
  double natural = 0;
};

/// S. It is infinite if the term in B cannot be moved to the left.
double bound_parabolic_supremum(const DeGiorgiConstants& constants, double at_start, const Interval& duration,
                                const LargestResiduals& residuals);

} // namespace pinncheck::proof
