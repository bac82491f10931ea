#pragma once

// What all refinement loops share: a mesh and a degree that grow within limits. Each loop keeps its own goal,
// and decides between h and p.

#include "fem/triangulation.h"
#include "reference/refinement_limits.h"

namespace pinncheck::reference {

/// For each of this rank's active cells: whether to halve it.
using Marks = std::vector<bool>;

/// A triangulation with one degree on all its cells. A copy has a triangulation of its own.
class HpMesh {
public:
  /// Collective. It starts with the coarse cells, at `limits.first_degree`.
  HpMesh(const forms::Formulation& formulation, const RefinementLimits& limits);
  /// Collective. It starts with a copy of `triangulation`.
  HpMesh(const fem::Triangulation& triangulation, const RefinementLimits& limits);

  [[nodiscard]] const fem::Triangulation& triangulation() const { return triangulation_; }
  [[nodiscard]] const std::vector<mesh::Subcell>& active_cells() const {
    return triangulation_.active_cells();
  }
  [[nodiscard]] int degree() const { return degree_; }
  [[nodiscard]] const RefinementLimits& limits() const { return limits_; }
  RefinementLimits& limits() { return limits_; }

  [[nodiscard]] Marks no_marks() const;
  [[nodiscard]] Marks all_marks() const;
  /// Collective. Dörfler marking: adds the cells with the largest `indicators`, which together hold
  /// `fraction` of their sum, unless their indicator is below `least`. Cells on the deepest level do not
  /// count.
  void mark_largest(std::vector<double> indicators, double fraction, Marks& marks, double least = 0) const;
  /// Collective. How many marked cells, on all ranks, can be halved.
  [[nodiscard]] double n_marked(const Marks& marks) const;

  /// Collective. About how many DoFs these cells have at `degree`.
  [[nodiscard]] double predicted_dofs(int degree) const;
  /// Collective. The same at the present degree, once `n_halved` cells are halved, or all if there are fewer.
  [[nodiscard]] double predicted_dofs_after_halving(double n_halved) const;
  /// Collective. Scales all predictions so that they give `n_dofs` for the present mesh and degree.
  void calibrate(long long n_dofs);

  /// Collective. Raises the degree by one, unless that passes a limit. Returns whether it has.
  bool try_raise_degree();
  /// These two heed no limit. The second is collective, and leaves children with their parent's rank.
  void set_degree(int degree) { degree_ = degree; }
  void halve(const Marks& marks) { triangulation_.refine(marks); }
  /// Collective. Evens out the ranks' numbers of cells.
  void rebalance() { triangulation_.rebalance(); }

private:
  [[nodiscard]] double n_cells() const;

  fem::Triangulation triangulation_;
  RefinementLimits limits_;
  int degree_;
  /// The true number of DoFs over that which `limits_` predicts.
  double calibration_ = 1;
};

} // namespace pinncheck::reference
