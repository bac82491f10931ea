#pragma once

#include <pinncheck/commands.h>

/// The measurements behind docs/performance.md. scripts/benchmark reads their JSON.
namespace pinncheck {

/// Times the network's evaluator and the gradient of a loss, on perceptrons with random weights.
Outcome benchmark_networks();

enum class BenchmarkEquation { poisson, advection, elasticity, stokes, curl };

/// Collective. Solves once on the unit cube, with degree 4, or 3 for edge elements, and about `n_dofs` DoFs,
/// and reports the iterations, the error and the memory. It is timed from outside.
Outcome benchmark_solver(long long n_dofs, BenchmarkEquation equation);

} // namespace pinncheck
