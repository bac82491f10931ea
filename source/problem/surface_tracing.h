#pragma once

// Finds points on the zero set of a smooth function, for a mesh generator to lay a spline through.

#include "expression/expr.h"
#include "mesh/interface.h"

namespace pinncheck::problem {

/// The zero set of `level`, a function of the coordinates, within `bounds`. In 2D it may be any curves that
/// do not cross. In 3D it must be such curves swept along an axis, or a graph over a coordinate plane. For
/// anything else, and in 1D, the result is empty. A very small component may be missed.
std::vector<mesh::Interface> trace_zero_set(Expr level, int dim, const mesh::BoundingBox& bounds);

} // namespace pinncheck::problem
