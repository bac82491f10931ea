#pragma once

#include "problem/problem.h"

// The time interval and the table [initial] of a problem with time.
namespace pinncheck::problem {

/// Sets `problem.evolution` and `problem.initial`. The equations must have been read. Throws an InputError
/// for a wrong interval, and for an initial condition that is missing or surplus.
void add_evolution(Problem& problem, Scope& scope);

/// All expressions in [initial], for a mesh to follow their jumps. Empty if the problem has no time.
Exprs initial_data(const ProblemFile& file, Scope& scope);

/// The interval that `time` gives. Throws an InputError if it is none.
TimeSpan read_span(const std::array<SourceText, 2>& ends, Scope& scope);

} // namespace pinncheck::problem
