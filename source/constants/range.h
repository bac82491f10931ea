#pragma once

// This folder states a number that it does not know exactly as the public Estimate, or as a Range. Neither is
// an enclosure.

#include <pinncheck/operator_constants.h>

#include <cmath>

namespace pinncheck::constants {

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
