#pragma once

// The user's [exact] solution. A wrong one would give false errors, so it is checked before it is used.

#include "measure/regularity.h"
#include "measure/time_slabs.h"
#include "reference/hp_loop.h"

namespace pinncheck::reference {

/// The fields that [exact] gives.
problem::Ansatz exact_ansatz(const problem::Problem& problem);

/// Collective. Throws an InputError unless [exact] satisfies the equations, the conditions and the
/// interfaces, at Gauss points of this rank's `active_cells`. Returns its largest mean residual, relative to
/// the terms that cancel in it. Throws a ComputationError if values at points cannot show that.
double check_exact(const forms::Formulation& formulation, const measure::Regularity& regularity,
                   const std::vector<mesh::Subcell>& active_cells);

/// Collective. The same for a problem with time, at some instants, and with its initial conditions.
double check_exact(const forms::Formulation& formulation, const measure::Regularity& regularity,
                   const std::vector<measure::TimeSlab>& slabs);

/// Whether a computed solution shows that there is no other.
bool can_show_uniqueness(const forms::Formulation& formulation);

struct ConfirmedExact {
  /// The largest that `check_exact` returned.
  double defect = 0;
  std::optional<ComputedSolution> computed;
};

/// Collective. Checks [exact] on the coarse cells. If `can_show_uniqueness`, it also needs a computed
/// solution: `known`, or else a rough one, whose computation throws a ComputationError if the problem is
/// singular.
ConfirmedExact confirm_exact(const forms::Formulation& formulation, const measure::Regularity& regularity,
                             const measure::Seminorms& seminorms, std::optional<ComputedSolution> known = {});

/// An estimate of how far [exact] is from the solution, relative to its size, given what `check_exact`
/// returned.
constexpr double relative_error_of_exact(double defect) {
  // Empirical. The terms that cancel are larger than the solution's part in them.
  constexpr double amplification = 20;
  constexpr double rounding = 1e-14;
  return amplification * defect + rounding;
}

} // namespace pinncheck::reference
