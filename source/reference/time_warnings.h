#pragma once

#include "problem/ansatz.h"

// What only a network in time can get wrong: the order of its inputs, and the seams between its windows.
namespace pinncheck::reference {

/// A jump of an ansatz at one instant, in a function that has an initial condition.
struct TimeJump {
  /// As in [initial]: "u" or "u_t".
  std::string name;
  double time = 0;
  /// The largest at some sample points, and that over the largest value at any sampled time.
  double size = 0;
  double relative_size = 0;
};

/// At each time at which a formula of the ansatz changes its branch. Those of size zero are left out.
std::vector<TimeJump> jumps_in_time(const problem::Problem& problem, const problem::Ansatz& ansatz);

/// Whole sentences on those jumps, and on an order of the inputs that fits the initial values far better.
std::vector<std::string> time_warnings(const problem::Problem& problem, const problem::Ansatz& ansatz);

} // namespace pinncheck::reference
