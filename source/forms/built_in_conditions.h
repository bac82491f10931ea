#pragma once

#include "forms/formulation.h"
#include "problem/ansatz.h"

namespace pinncheck::forms {

/// A condition that is built into a network is not in its loss, and so is easily left out of the problem
/// file. The reference would then have zero flux there, and solve another problem.
///
/// Throws an InputError that asks for the condition if, on a face that has none, the network's flux is not
/// zero and its value is fixed: constant along the face, or independent of the weights.
void check_built_in_conditions(const Formulation& formulation, const problem::Ansatz& ansatz);

/// `network_ansatz`, after that check.
problem::Ansatz checked_ansatz(const Formulation& formulation, const network::Network& network);

} // namespace pinncheck::forms
