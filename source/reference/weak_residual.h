#pragma once

// The residual of a typed weak form F: the largest F(U; v) over the test functions v of norm 1. It needs no
// more derivatives of the network U than the form has, so it serves networks with kinks too.

#include "forms/formulation.h"
#include "problem/ansatz.h"

#include <pinncheck/verification.h>

namespace pinncheck::reference {

/// Collective. The problem must have a typed form. The test functions are those of a finite element space, so
/// the figure errs on the low side.
DualNorm dual_norm_of_residual(const forms::Formulation& formulation, const problem::Ansatz& network);

} // namespace pinncheck::reference
