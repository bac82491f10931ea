#pragma once

// A condition is classified at one point of each face. These checks sample the rest of the face.

#include "forms/boundary.h"
#include "mesh/mapped_points.h"

namespace pinncheck::forms {

/// Sets to zero those components of the normals that are only rounding. Then a row that the normal annuls,
/// as one of cross(n, E) = 0 on a face along the axes, is zero all over the face.
mesh::MappedPoints with_clean_normals(mesh::MappedPoints points);

/// For each condition: the weights of those rows that could vanish on a part of a face. A weight that follows
/// the normal alone can do so only through a branch such as `max`.
std::vector<Exprs> varying_weights(const problem::Problem& problem);

/// One point decides whether a row of a condition is imposed on a whole face, or left out. That is wrong if
/// its coefficients vanish on only a part of the face, as those of `max(0, y - 0.5)*(u - 1) = 0` may. Throws
/// an InputError then, unless the row is left out in favour of other written ones.
void check_holds_on_whole_face(const problem::Problem& problem, const problem::Condition& condition,
                               const Exprs& weights, const mesh::MappedPoints& classified_at,
                               const mesh::Subface& face, bool has_free_flux);

/// One point decides whether a row gives a value. Throws a ComputationError, so that there is no weak form,
/// if such a row of this condition holds a derivative on another part of the face. That may be so of
///   u = max(0, y - 0.5)*v_x.
void check_gives_values_on_whole_face(const problem::Problem& problem, const problem::Condition& condition,
                                      const BoundaryConditions& set, const mesh::Subface& face, double time);

} // namespace pinncheck::forms
