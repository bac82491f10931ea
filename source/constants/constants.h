#pragma once

// The constants of an operator's bilinear form a(v, w); docs/constants.md defines them. This header is the
// folder's entry. The work has four stages:
//
//   spaces.h        chooses ever finer finite element spaces;
//   study.h         gathers evidence: eigenvalues in those spaces (operator_spectrum.h), and the limits that
//                   no space attains (symbol_range.h, poles.h, short_waves.h);
//   conclusions.h   makes an estimate, an error and a sign for each constant out of that evidence;
//   results.h       turns those into figures, verdicts and warnings.
//
// Only `Constants::alpha_lower` is proven, by proof/coercivity_bound.h. All else is an estimate.

#include "constants/energy_norm.h"
#include "constants/range.h"
#include "fem/piecewise.h"
#include "fem/triangulation.h"
#include <pinncheck/expected.h>

namespace pinncheck::constants {

/// Where a nonlinear problem is linearised. For a linear one, leave both empty.
struct Linearization {
  /// The cells to start from, if `state` is a finite element function: it must be known on them. They are
  /// copied, and never changed. If null, the start is the coarse mesh.
  const fem::Triangulation* triangulation = nullptr;
  fem::FieldFunction state = {};
};

/// The discrete alpha in one space: a row of the refinement table.
struct Level {
  long long n_dofs = 0;
  int degree = 0;
  double alpha = 0;
};

/// A figure is absent if the constant does not exist or did not converge, and a verdict if zero lies within
/// the error. `warnings` then gives the reason too, except for what the `Effort` did not ask for.
struct Constants {
  Norm norm = Norm::h1;
  /// From the coarsest space to the finest. Empty if the operator has no constants in this norm.
  std::vector<Level> levels = {};
  /// The coercivity constant. At a saddle point it is that of the block without the multipliers.
  Expected<Estimate> alpha = {};
  /// What rounding and the eigensolver may move alpha by. A smaller alpha cannot be told from zero.
  double rounding = 0;
  /// The best guess at alpha, even where that has no figure. It may be infinite, or NaN if there is none.
  double alpha_guess = NAN;
  /// Whether alpha is positive.
  Expected<bool> is_coercive = {};
  /// A proven lower bound on alpha. It may be negative.
  Expected<double> alpha_lower = {};
  Expected<Estimate> continuity = {};
  /// At a saddle point it is that of the constraint.
  Expected<Estimate> inf_sup = {};
  /// Whether inf-sup is positive. At a saddle point, `true` needs alpha to be so too.
  Expected<bool> is_well_posed = {};
  Expected<Estimate> poincare = {};
  /// See embedding.h.
  Expected<Estimate> embedding = {};
  /// The function that minimises a(v, v) / |v|^2 in the last of `levels`. Only with `Effort::all`.
  fem::PiecewisePolynomial mode = {};
  std::vector<std::string> warnings = {};
};

enum class Effort {
  /// One entry of `levels`, of low degree, and no figure. A given triangulation is not refined.
  coarse_estimate,
  /// alpha, extrapolated, and whether the operator is coercive.
  alpha,
  all
};

/// Collective. Throws a ComputationError if the problem has no weak form, unless that itself shows it not to
/// be coercive, or if even the first space cannot be computed in.
Constants compute_constants(const forms::Formulation& formulation, Norm norm, const Linearization& at,
                            Effort effort);

} // namespace pinncheck::constants
