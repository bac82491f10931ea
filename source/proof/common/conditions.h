#pragma once

/// The steps from the typed problem to its weak form were decided by sampling. These checks prove them, so
/// that every solution of the typed problem solves the weak form. Each throws Unproven if it fails.

#include "enclosure/unproven.h"
#include "forms/formulation.h"

namespace pinncheck::proof {

/// The equations are of second order at most, and their divergence form is the same as what was typed.
void check_divergence_form(const forms::Formulation& formulation);

/// The conditions are affine, and each is of one kind at all points of its faces.
void check_conditions(const forms::Formulation& formulation);

/// Whether a coefficient is proven to have no zero on these cells or faces, whatever the fields are.
bool never_vanishes(const problem::Problem& problem, const mesh::CellsOrFaces& on, Expr coefficient);

/// Collective. Whether a vector of coefficients without fields, which are relative to a leading one, vanishes
/// on these faces but for the rounding of their normals.
bool vanishes_on(const problem::Problem& problem, const mesh::CellsOrFaces& faces, const Exprs& ratios);

/// The same, given an upper bound on the length of that vector.
bool is_cancelled(double size);

/// Whether the residual of a condition is proven not to depend on the fields anywhere on the faces of a set.
bool says_nothing(const forms::Formulation& formulation, int condition_set, Expr residual);

} // namespace pinncheck::proof
