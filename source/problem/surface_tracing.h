#pragma once

#include "expression/expr.h"
#include "mesh/interface.h"

namespace pinncheck::problem {

/// The zero set of a smooth function of the coordinates, within `extent`, by points on it. In 2D it may be
/// any curves that do not cross. In 3D it must be such curves swept along an axis, or a graph over a
/// coordinate plane. Of anything else nothing is given.
std::vector<mesh::Interface> trace_zero_set(Expr level, int dim, const mesh::BoundingBox& extent);

} // namespace pinncheck::problem
