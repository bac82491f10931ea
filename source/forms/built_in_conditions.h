#pragma once

// Notices a Dirichlet condition that is built into a network, but missing from the problem file.
//
// Such a condition is not in the network's loss, and so is easily left out. The reference would then have
// zero flux there, and solve another problem.

#include "forms/formulation.h"
#include "problem/ansatz.h"

namespace pinncheck::forms {

/// `problem::network_ansatz`, with one more check. It throws an InputError that asks for the condition if, on
/// a face that has none, the network's flux is not zero and its value is fixed: constant along the face, or
/// independent of the weights.
problem::Ansatz checked_ansatz(const Formulation& formulation, const network::Network& network);

} // namespace pinncheck::forms
