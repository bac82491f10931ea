#pragma once

// The two ways in which this folder states a number that it does not know exactly. Neither is an enclosure.

#include <cmath>

namespace pinncheck::constants {

/// A value, with an estimate of how far the true one may lie from it on either side.
struct Estimated {
  double value = 0;
  double error = 0;
};

/// The numbers from `lower` to `upper`. Either may be infinite. By default it is empty.
struct Range {
  double lower = HUGE_VAL;
  double upper = -HUGE_VAL;

  /// Widens the range to hold `value`. NaN is passed over.
  void add(double value) {
    lower = std::fmin(lower, value);
    upper = std::fmax(upper, value);
  }
};

} // namespace pinncheck::constants
