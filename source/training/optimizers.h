#pragma once

#include "training/objective.h"

namespace pinncheck::training {

/// Is told the parameters after each step, with their loss. It returns false to stop.
using Watcher = std::function<bool(const std::vector<double>& parameters, double loss)>;

/// Adam, with the usual decay rates of 0.9 and 0.999. `start` is shown to the watcher too.
void run_adam(Objective& objective, std::vector<double> start, int steps, double rate, const Watcher& watch);

/// Gauss-Newton with Levenberg's damping and geodesic acceleration (Transtrum and Sethna, arXiv:1201.5885).
/// It stops early once no step lowers the loss.
void run_gauss_newton(Objective& objective, std::vector<double> start, int steps, const Watcher& watch);

/// libLBFGS.
void run_lbfgs(Objective& objective, std::vector<double> start, int steps, const Watcher& watch);

} // namespace pinncheck::training
