#pragma once

// The value of a function on a face is defined as its limit from within the cell: its trace. Evaluating it
// right on the face does not give that if it is 0/0 there, as a network times a distance function often is,
// or if a network changes branch there.

#include "expression/expr.h"
#include "mesh/mapped_points.h"
#include "network/graph.h"

#include <optional>

namespace pinncheck::problem {

/// Whether they are built from operations whose value on a face always equals their limit, so that
/// `limits_on_face` can be skipped. This is wider than "entire" in analysis: an expression may have kinks,
/// and compare positions. A false answer is safe, and only costs time.
bool is_entire(const Exprs& expressions);
bool is_entire(const network::Graph& graph);

/// The values of `function` at `points`, which lie on a face. Each is compared with an extrapolation along
/// the inward normal, and replaced by the limit if it does not continue the values inside. A true pole or a
/// thin layer stays. It calls `function` four or five times.
Table limits_on_face(const mesh::MappedPoints& points,
                     const std::function<Table(const mesh::MappedPoints&)>& function);

/// How far from `x` a network in single precision may change branch, if it is meant to change at `x`.
double threshold_rounding(const Point& x);

/// `points` with each `x` at least that far from the interfaces between regions, so that a network with a
/// branch for each region takes that of the points' cell. Nothing if no point needs to move.
std::optional<mesh::MappedPoints> moved_off_interfaces(const mesh::MappedPoints& points);

} // namespace pinncheck::problem
