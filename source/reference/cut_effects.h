#pragma once

// The part of the reference's error that comes from data which jump inside its cells. Differences between
// degrees do not show it: all degrees may short-circuit a thin layer alike. So the problem is solved again
// with each cut cell filled by its lowest material, and by its highest, and the larger change is added to the
// estimates.

#include "reference/hp_loop.h"

#include <pinncheck/verification.h>

namespace pinncheck::reference {

struct CutEffects {
  /// If any cell is cut: a clause that says where, and what to do.
  std::optional<std::string> clause;
  /// For each seminorm: how far the cut cells can move the solution. It is infinite if a filled problem has
  /// none.
  std::vector<double> changes;
  /// As in `measure::Cuts`.
  double relative_offset = 0;
};

/// Collective. It solves twice if a cell is cut.
CutEffects find_cut_effects(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                            const ComputedSolution& computed);

/// Adds them to the estimates. Where they outweigh an estimate, their clause becomes the shortfall.
void add_cut_effects(const CutEffects& effects, const forms::Formulation& formulation,
                     const measure::Seminorms& seminorms, ComputedSolution& computed);

/// Where cells are cut, a figure that is hardly above its uncertainty may belong to quite another solution.
/// This takes such figures out.
void withhold_doubtful_errors(const CutEffects& effects, std::vector<FieldErrors>& errors);

} // namespace pinncheck::reference
