#pragma once

/// The steps from the typed problem to its weak form were decided by sampling. These checks prove them, so
/// that every solution of the typed problem solves the weak form. Each throws Unproven if it fails.

#include "enclosure/unproven.h"
#include "forms/formulation.h"

namespace pinncheck::proof {

namespace assumed {
/// ASSUMED: a coefficient on a face is zero if it is proven to be below this fraction of the leading one.
/// Such coefficients cancel by |n| = 1, or as a flow runs along a wall, which no enclosure shows exactly. Nor
/// can their terms be bounded by their size: a function in H1 has no gradient on a face, and one in L2 has no
/// values there. The tolerance lies well above the error to which normals are enclosed.
constexpr double max_cancelled_coefficient = 1e-9;
} // namespace assumed

/// There is a weak form, and no derivative in it hides a jump.
void check_weak_form(const forms::Formulation& formulation);

/// That holds, the equations are of second order at most, and their divergence form is the same as what was
/// typed.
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

/// Collective. A size to judge rounding by: a proven lower bound on the largest length of a vector of data in
/// the domain, or a tiny number if that is zero.
double proven_size(const problem::Problem& problem, const Exprs& data);

/// Collective. Whether a datum has the same values on periodic faces, but for rounding.
bool is_periodic_datum(const problem::Problem& problem, Expr datum);

/// Whether a coefficient may jump from place to place. A jump in time alone leaves no term on an interface.
bool may_jump_in_space(Expr coefficient);

/// Whether the residual of a condition is proven not to depend on the fields anywhere on the faces of a set.
bool says_nothing(const forms::Formulation& formulation, int condition_set, Expr residual);

} // namespace pinncheck::proof
