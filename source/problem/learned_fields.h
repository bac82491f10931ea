#pragma once

// An inverse problem may learn a coefficient as a function. Whether the network solves the equations with
// that coefficient is a question of its own, and needs a reference that is solved with it.

#include "problem/ansatz.h"

namespace pinncheck::problem {

/// For `ProblemFile::learned_fields`: the network's own output for the definition `name`, as an expression in
/// the variables alone. Throws an InputError if there is none, or if the definition depends on the fields.
Tensor learned_field(const Problem& problem, const Ansatz& ansatz, const std::string& name);

} // namespace pinncheck::problem
