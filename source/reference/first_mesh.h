#pragma once

#include "fem/triangulation.h"
#include "measure/seminorms.h"

namespace pinncheck::reference {

/// The degrees and the size that a reference may have.
struct RefinementLimits {
  int lowest_degree = 1;
  int first_degree = 4;
  int highest_degree = 8;
  double max_dofs = 0;
  /// The unknowns of a leaf are about this times its degree to the power of the dimension.
  int components = 1;
  int dim = 1;
  /// Whether the memory sets `most_unknowns`, and not the cap.
  bool is_set_by_memory = false;

  [[nodiscard]] double predicted_dofs(double leaves, int degree) const {
    return leaves * components * std::pow(degree, dim);
  }
};

/// Collective. From the problem's [discretization], its size and the memory. Throws if even the lowest
/// degrees are far too large.
RefinementLimits refinement_limits(const forms::Formulation& formulation);

/// Collective. Halves the leaves at corners and edges with an exponent below `exponent`, for up to `rounds`
/// rounds. `exponent` falls as 1 / round if `tapers`, so that weaker singularities get fewer levels.
void grade_to_corners(fem::Triangulation& triangulation, const measure::Regularity& regularity,
                      const RefinementLimits& limits, double exponent, int rounds, bool tapers);

/// Collective. Refines a mesh of very few cells, and narrow features in the data.
void resolve_data(fem::Triangulation& triangulation, const forms::Formulation& formulation,
                  const RefinementLimits& limits);

/// Collective. Refines where the data and the shape alone show a need: a mesh of very few cells, narrow
/// features in the data, singular corners, and jumps in the boundary values.
void prepare_mesh(fem::Triangulation& triangulation, const forms::Formulation& formulation,
                  const measure::Regularity& regularity, const measure::Seminorms& seminorms,
                  const RefinementLimits& limits);

} // namespace pinncheck::reference
