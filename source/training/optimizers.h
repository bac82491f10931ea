#pragma once

#include "training/objective.h"

/// Minimisers of an `Objective`. None returns a result: the observer keeps the parameters that it wants.
namespace pinncheck::training {

/// Is called after each step, with the new parameters and their loss. It returns false to stop.
using StepObserver = std::function<bool(const std::vector<double>& parameters, double loss)>;

/// Adam on the full gradient, with the usual decay rates of 0.9 and 0.999. The loss need not fall at each
/// step. The observer sees the starting parameters too, even if `n_steps` is zero.
void run_adam(Objective& objective, std::vector<double> parameters, int n_steps, double learning_rate,
              const StepObserver& observe);

/// Gauss-Newton with Levenberg's damping and geodesic acceleration (Transtrum and Sethna, arXiv:1201.5885).
/// It stops early once no step lowers the loss. It keeps three dense matrices: the Jacobian, and the normal
/// equations with their factor, which are no larger.
void run_gauss_newton(Objective& objective, std::vector<double> parameters, int n_steps,
                      const StepObserver& observe);

/// L-BFGS, by libLBFGS. It stops early once its line search fails. The observer must not throw, since it is
/// called from C.
void run_lbfgs(Objective& objective, std::vector<double> parameters, int n_steps,
               const StepObserver& observe);

} // namespace pinncheck::training
