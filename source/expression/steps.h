#pragma once

#include "expression/tape.h"
#include "numerics/point.h"

/// Finds where formulas jump or have kinks, so that a mesh can be made to follow those places.
///
/// A step function depends on the coordinates through comparisons alone, and on nothing else, as
/// `if(x < 0, 1, 10)` does. It is piecewise constant. Users write them to mark materials, sources and parts
/// of the boundary.
namespace pinncheck::inline expression {

/// Whether an expression depends on position and on nothing else. False for a constant.
bool is_geometric(Expr expression);

/// Whether an expression is a step function or a constant.
bool is_step(Expr expression);

/// Whether an expression is computed from constants, regions and comparisons alone. Unlike those of a step
/// function, its comparisons may hold anything.
bool changes_only_at_comparisons(Expr expression);

/// The step functions in `roots` that are not part of a larger one, each once. A comparison of the
/// coordinates can make `roots` jump only where one of these does. Constants that only shift or scale one are
/// left off: of `2*if(x > 0 and y > 0, 400, 1)*u`, the result is `x > 0 and y > 0`.
Exprs steps_in(const Exprs& roots);

/// For each kink of an `abs`, `min`, `max` or a table that depends on position alone, and is not within a
/// step function: a comparison that changes at its kink. Each is listed once.
Exprs kinks_in(const Exprs& roots);

/// `root` with each subexpression that is a key of `replacements` replaced by that key's value.
Expr replaced(Expr root, const ExprMap<Expr>& replacements);

/// The values of a tape's expressions at `x`. They may depend on the coordinates only. There is no cell here,
/// so comparisons are decided at `x` itself.
std::vector<double> values_at(const Tape& tape, const Point& x);

} // namespace pinncheck::inline expression
