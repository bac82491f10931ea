#pragma once

/// The coercivity of a linear system of second order, such as that of elasticity.
///
/// For the vector v of the errors in the system's unknowns, which vanish where they are held, the form is
///   a(v, z) = int (C grad v + P v) : grad z + (Q grad v + R v) . z + int_N B v . z.
///
/// Theorem. Let the term in C be at least a0 |grad v|^2 with a0 > 0, and let |grad v|^2 >= mu |v|^2. Let b
/// bound the sum of the norms of P and Q, let R >= r and B >= -B0, and let c0 and c1 be the factors of
/// trace.h for the open faces. For some s in (0, a0), set
///   b' = b + 2 B0 c1,      a1 = a0 - s,      r1 = r - B0 c0 - b'^2 / (4 s).
/// Then
///   a(v, v) >= lambda |v|^2,          lambda = a1 mu + r1,
///   a(v, v) >= alpha |grad v|^2,      alpha = a1 + min(r1, 0) / mu.
///
/// a0 is the least eigenvalue of C, if that is positive. Otherwise let S take the symmetric part of the
/// gradient of each vector field. Let C >= gamma on the range of S, and let eta bound the norm of C - S C S,
/// which is zero in elasticity. Then a0 = gamma / K^2 - eta, with Korn's constant K.

#include "proof/common/theorem.h"
#include "proof/inequalities/crouzeix_raviart.h"

namespace pinncheck::proof {

struct SystemConstants {
  /// alpha and lambda. Both are positive.
  double of_gradient = 0;
  double of_value = 0;
  /// The L2 norm of v on the open faces is at most this times the root of a(v, v).
  double trace = 0;
  /// a(v, z) <= continuity |grad v| |grad z|, if all unknowns are held all round. Else it is infinite.
  double continuity = HUGE_VAL;
  std::vector<enclosure::Hypothesis> hypotheses = {};
};

/// Throws Unproven unless the equations are linear, and alpha and lambda are proven to be positive. Terms in
/// functions that are no unknowns, such as a pressure, are left to the caller.
SystemConstants system_constants(const DivergenceSystem& system);

/// Collective. A positive t with a(v, v) >= t ||v||^2, for a stationary system without multipliers. Throws
/// Unproven if there is none.
double prove_system_coercivity(const forms::Formulation& formulation, NormParts norm);

} // namespace pinncheck::proof
