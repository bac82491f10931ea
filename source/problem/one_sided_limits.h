#pragma once

#include "expression/expr.h"
#include "mesh/mapped_points.h"
#include "network/graph.h"

#include <optional>

/// A value on a face is the limit from its own cell. A formula that is 0/0 on the face, or that changes
/// branch there, does not give that limit by itself.
namespace pinncheck::problem {

/// Whether they are made of operations that are smooth for all arguments. Then each value is its own limit.
bool is_entire(const Exprs& expressions);
bool is_entire(const network::Graph& graph);

/// The rows of `f` at points on a side. Where a value does not continue those just inside, it is replaced by
/// their limit. A true pole or layer stays.
Table limits_on_face(const mesh::MappedPoints& at, const std::function<Table(const mesh::MappedPoints&)>& f);

/// How far from `x` a network in single precision may change branch, if it is meant to change at `x`.
double threshold_rounding(const Point& x);

/// The sample with its points at least that far from each interface between regions, so that a network with a
/// branch for each region takes that of the sample's cell. Nothing if no point is so close.
std::optional<mesh::MappedPoints> clear_of_interfaces(const mesh::MappedPoints& at);

} // namespace pinncheck::problem
