#pragma once

#include "expression/scope.h"
#include "problem/problem_file.h"

namespace pinncheck::problem {

/// The step functions by which [network] outputs chooses between networks. A mesh follows them too, so that
/// the jumps between those networks lie on faces, where they can be integrated. No network is needed for
/// this.
Exprs steps_between_networks(const ProblemFile& file, Scope& scope);

} // namespace pinncheck::problem
