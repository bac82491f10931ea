#pragma once

#include "numerics/interval.h"

#include <vector>

namespace pinncheck::inline numerics {

/// A smooth function of one variable.
struct Elementary {
  enum class Kind {
    exp,
    log,
    sin,
    cos,
    sinh,
    cosh,
    tanh,
    sigmoid,
    softplus,
    erf,
    asin,
    acos,
    atan,
    asinh,
    acosh,
    atanh,
    power
  };
  Kind kind = Kind::exp;
  double exponent = 0;
};

/// Entry k holds f^(k)(x) / k! for every x in `at`, for k up to `order`.
/// A power that is no whole number is taken where it is defined: the negative part of a base counts as zero.
std::vector<Interval> taylor_series(const Elementary& f, const Interval& at, int order);

} // namespace pinncheck::inline numerics
