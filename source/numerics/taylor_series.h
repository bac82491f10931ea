#pragma once

#include "numerics/interval.h"

#include <vector>

/// Enclosures of the Taylor coefficients of the elementary functions, from which `compose` builds Taylor
/// models.
namespace pinncheck::inline numerics {

/// A function of one variable that is smooth inside its domain.
struct Elementary {
  enum class Kind {
    exp,
    log,
    sin,
    cos,
    sinh,
    cosh,
    tanh,
    /// 1 / (1 + exp(-x))
    sigmoid,
    /// log(1 + exp(x))
    softplus,
    erf,
    asin,
    acos,
    atan,
    asinh,
    acosh,
    atanh,
    /// x^exponent
    power
  };
  Kind kind = Kind::exp;
  /// Of `Kind::power` only.
  double exponent = 0;
};

/// `order` + 1 intervals: entry k holds f^(k)(x) / k! for every x in `at`. An entry is the whole line if that
/// derivative may be unbounded there, and entry 0 also if `at` may leave the domain of f.
///
/// The exception is a power whose exponent is no integer. If `at` reaches zero from below or crosses it, the
/// function is taken to be max(x, 0)^exponent. Otherwise sqrt(x) could never be bounded on a cell that
/// touches x = 0, since the enclosure of x is a little wider than the cell.
std::vector<Interval> taylor_series(const Elementary& f, const Interval& at, int order);

} // namespace pinncheck::inline numerics
