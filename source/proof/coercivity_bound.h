#pragma once

#include "proof/scalar_model.h"

namespace pinncheck::proof {

/// Which of |grad v|^2 and |v|^2 a squared norm sums.
struct NormParts {
  bool gradient = true;
  bool value = true;
};

/// A t for which a(v, v) >= t |v|^2 is proven, for all v that vanish where the values are given.
/// `ceiling` is a number that t cannot exceed. Throws Unproven if a hypothesis fails.
///
/// On each simplex, v is its Crouzeix-Raviart interpolant plus a rest whose gradient is orthogonal to it and
/// whose L2 norm is at most kappa h times that of its gradient. With coefficients bounded below by intervals,
/// the rest can be minimised out, which leaves a matrix whose definiteness is then proven.
double prove_coercivity(const forms::Formulation& formulation, NormParts norm, double ceiling);

/// By the same method, coarsely: a positive t with a(v, v) >= t |v|^2 in L2, for the form of `model`.
double prove_least_eigenvalue(const forms::Formulation& formulation, const ScalarModel& model);

} // namespace pinncheck::proof
