#pragma once

#include "problem/problem.h"

namespace pinncheck::problem {

/// Those of [functionals]. One that uses an output of the network's own is followed by a copy that has it:
/// `own` is the `own_scope` of own_outputs.h. Throws an InputError for a mistake in one.
std::vector<Functional> read_functionals(const ProblemFile& file, const mesh::CoarseMesh& coarse_mesh,
                                         Scope& scope, Scope& own);

} // namespace pinncheck::problem
