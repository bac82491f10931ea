#pragma once

// The finite element spaces in which the constants are computed. The mesh is graded beforehand, to where
// eigenfunctions can be rough. Then the degree rises, and only at its end are all cells halved. No step is
// adaptive, so the values form a sequence that can be extrapolated.

#include "constants/poles.h"
#include "reference/hp_mesh.h"

#include <functional>

namespace pinncheck::constants {

/// How many DoFs a space may have, by what it is wanted for.
struct DofCaps {
  double usual = 0;
  /// For more digits of a constant that has a figure already and needs a factorisation.
  double more_digits = 0;
  /// For an inf-sup constant that short waves decide.
  double short_waves = 0;
  /// For a figure of a constant that needs several factorisations.
  double factorized = 0;
};

/// The present space, and the way on to the next. All that changes it or counts its DoFs is collective.
class Spaces {
public:
  /// It starts with a copy of `given`. If that is null, it starts with the coarse mesh, refined until it
  /// resolves the data.
  Spaces(const forms::Formulation& formulation, const fem::Triangulation* given);

  [[nodiscard]] const fem::Triangulation& triangulation() const { return hp_mesh_.triangulation(); }
  [[nodiscard]] const std::vector<mesh::Subcell>& active_cells() const { return hp_mesh_.active_cells(); }
  [[nodiscard]] int degree() const { return hp_mesh_.degree(); }
  [[nodiscard]] double predicted_dofs() const { return hp_mesh_.predicted_dofs(degree()); }
  /// See `Sequence::Term::resolution`.
  [[nodiscard]] double resolution() const { return std::ldexp(degree() * degree(), n_halvings_); }
  [[nodiscard]] DofCaps caps() const;

  // These three prepare the mesh, before a sequence starts.

  /// Refines towards corners, poles, and jumps inside cells. A corner gets `max_levels` at most.
  void grade(const forms::Formulation& formulation, const Poles& poles, std::optional<int> max_levels = {});
  void rebalance() { hp_mesh_.rebalance(); }
  /// From now on only the degree changes, and the default cap is lower. That is for a mesh with cut cells.
  void keep_cells(const forms::Formulation& formulation);

  /// Goes to the first space of a sequence on the present cells.
  void start_sequence();
  /// Goes to a space that is cheap enough to be computed in passing.
  void choose_coarse_space();

  enum class Step { none, degree_raised, cells_halved };
  /// Goes to the next space for which `is_wanted(predicted DoFs)` holds, if there is one. With
  /// `is_for_short_waves` it may give up degrees to afford smaller cells. The resolution always rises.
  Step advance(const std::function<bool(double)>& is_wanted, bool is_for_short_waves);

private:
  reference::HpMesh hp_mesh_;
  double max_dofs_for_waves_;
  double max_factorized_dofs_;
  bool keeps_cells_ = false;
  int n_halvings_ = 0;
};

} // namespace pinncheck::constants
