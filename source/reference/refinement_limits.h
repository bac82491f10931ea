#pragma once

#include "forms/formulation.h"

namespace pinncheck::reference {

/// The degrees and the size that a finite element space may have.
struct RefinementLimits {
  /// 2 if there is a multiplier, whose degree is one less, and more for equations of higher order.
  int lowest_degree = 1;
  /// Where a refinement loop starts.
  int first_degree = 4;
  int highest_degree = 8;
  double max_dofs = 0;
  /// Whether `max_dofs` is what fits in the memory, and not the user's or the default cap.
  bool is_set_by_memory = false;
  int n_components = 1;
  int dim = 1;

  /// About how many DoFs there are on so many cells. Each cell owns degree^dim of its nodes.
  [[nodiscard]] double predicted_dofs(double n_cells, int degree) const {
    return n_cells * n_components * std::pow(degree, dim);
  }
};

/// Collective. The limits that follow from the problem's [discretization], its size and the memory. Throws an
/// InputError for a `degree` that cannot be used, and a ComputationError if even the coarse mesh at the
/// lowest degrees is far too large.
RefinementLimits refinement_limits(const forms::Formulation& formulation);

} // namespace pinncheck::reference
