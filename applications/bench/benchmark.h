#pragma once

#include <pinncheck/commands.h>

namespace pinncheck {

/// Times the evaluator and the loss gradient, as docs/performance.md describes.
Outcome benchmark();

/// Solves Poisson's equation, or elasticity, on a cube with about so many unknowns of degree 4.
Outcome benchmark_solver(long long unknowns, bool is_elastic);

} // namespace pinncheck
