#pragma once

#include "expression/expr.h"
#include "mesh/subcell.h"

/// Derivatives along the boundary, as expressions, for the boundary term of a Sobolev loss. With n the unit
/// normal and P = I - n n^T, the surface gradient and the surface Hessian of f are
///   P grad f   and   P grad(P grad f) P.
namespace pinncheck::loss {

/// The outward unit normal of a face. On a circle or a sphere it is a function of position, whose derivatives
/// hold the curvature. Elsewhere it is the plain symbol, which differentiation takes for a constant.
Exprs normal_field(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& face);

/// Whether the derivatives of `normal_field` are right: the face is flat, or lies on a circle or a sphere.
bool has_known_curvature(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& face);

/// `rows`, and then for each of them the entries of its surface gradient and, for order 2, of its surface
/// Hessian. The order must be 0, 1 or 2. Nothing is added for order 0, nor in 1D, where a face is a point.
Exprs with_surface_derivatives(const Exprs& rows, const Exprs& unit_normal, int order);

} // namespace pinncheck::loss
