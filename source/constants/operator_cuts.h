#pragma once

// Coefficients that jump inside a cell. All degrees may misplace such a jump alike, or miss a film, so their
// agreement shows nothing. Instead the constants are computed twice more: with each cut cell filled by its
// lowest material, and by its highest.
//
// That is a heuristic. alpha rises with the diffusion and with the reaction, so the two fillings bracket it
// if the materials are ordered alike in both. Continuity and inf-sup need not be monotone.

#include "constants/conclusions.h"
#include "measure/cut_cells.h"

namespace pinncheck::constants {

/// The active cells within which an operator's coefficients jump. Its loads do not count.
struct OperatorCuts {
  /// This rank's cut cells, with the largest `relative_offset` of all ranks.
  measure::Cuts local = {};
  /// The centre of one cut cell or face, the same on all ranks. Empty if no rank has any.
  std::optional<Point> example = {};
};

/// Collective.
OperatorCuts find_operator_cuts(const forms::Formulation& formulation,
                                const std::vector<mesh::Subcell>& active_cells);

/// For each of `active_cells`: whether it is cut, and large enough to gain from being halved.
std::vector<bool> cut_cells_to_halve(const forms::Formulation& formulation,
                                     const std::vector<mesh::Subcell>& active_cells);

/// Widens the errors of `found` to hold the constants of the two `fillings`. Withholds a figure that they
/// move too far, naming `place` in the reason, and a sign that they do not agree on.
OperatorConclusions allowing_for_cuts(OperatorConclusions found,
                                      const std::array<OperatorConclusions, 2>& fillings,
                                      const std::string& place);

/// Widens the errors of `found` for jumps that run close along faces: see `measure::Cuts`.
OperatorConclusions allowing_for_offset(OperatorConclusions found, double relative_offset);

} // namespace pinncheck::constants
