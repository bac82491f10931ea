#pragma once

// The boundary of a problem whose weak form was typed. Its written conditions are essential. Its natural ones
// follow from the form, and are spelled out here, so that the problem can go the way of any strong one.

#include "problem/problem.h"

namespace pinncheck::forms {

/// Boundary faces with the same essential conditions, which may be none.
struct HeldFaces {
  /// In rising order.
  std::vector<int> input_faces;
  /// As in BoundaryConditions. Both are empty if no value is given.
  Exprs projector = {};
  Exprs values = {};
  /// The residuals of the conditions on first derivatives, which a form of order four may have.
  Exprs slopes = {};
};

/// They cover the boundary. Throws an InputError if a condition is not essential, or two conflict.
std::vector<HeldFaces> essential_conditions_of(const problem::Problem& problem);

/// Why the form is not that of any equations and conditions, as a sentence; nothing if it is.
std::optional<std::string> why_no_strong_form(const problem::Problem& problem);

/// On terms that stand where all their test functions vanish.
std::vector<std::string> idle_term_warnings(const problem::Problem& problem);

/// For a problem that has a strong form. A bending moment or a shear force that is zero is left to be
/// implied.
void add_natural_conditions(problem::Problem& problem);

} // namespace pinncheck::forms
