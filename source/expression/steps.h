#pragma once

#include "expression/tape.h"
#include "numerics/point.h"

#include <map>

/// Step functions of position: expressions that depend on the coordinates through comparisons alone, and on
/// nothing else. They are how `if` marks materials, sources and parts of the boundary.
namespace pinncheck::inline expression {

/// Whether an expression depends on the coordinates and on nothing else.
bool is_geometric(Expr expression);

/// Whether an expression is a step function or a constant.
bool is_step(Expr expression);

/// The largest step functions within `roots`, less the constants that only scale them: of
/// `2*if(x > 0 and y > 0, 400, 1)` that is the test with its `and`. `roots` can jump only where one of them
/// does.
Exprs steps_in(const Exprs& roots);

/// For each `abs`, `min` and `max` of the coordinates outside those steps: a test that changes at its kink.
Exprs kinks_in(const Exprs& roots);

/// `root` with the nodes that `replacements` lists by their ids replaced.
Expr replaced(Expr root, const std::map<int, Expr>& replacements);

/// Geometric expressions at one point, with every comparison decided right there.
std::vector<double> values_at(const Tape& tape, const Point& x);

} // namespace pinncheck::inline expression
