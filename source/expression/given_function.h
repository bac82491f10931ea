#pragma once

#include "numerics/interval.h"
#include "numerics/partial.h"
#include "numerics/point.h"

#include <array>
#include <functional>
#include <string>
#include <vector>

namespace pinncheck::inline expression {

/// A continuous function of up to three arguments that has no formula: the interpolant of a table, or an
/// output of a network. Several threads call it at once.
struct GivenFunction {
  /// For messages.
  std::string name;
  /// At each of some points, its derivative by the arguments that the Partial lists.
  std::function<std::vector<double>(const Partial&, const std::vector<Point>&)> values;
  /// Encloses its values on a box. If this is empty, nothing is known of them.
  std::function<Interval(const std::array<Interval, 3>&)> range = {};
  /// By argument: values at which it has a kink that a mesh should follow. It may have others.
  std::array<std::vector<double>, 3> kinks = {};
  /// Whether it is interpolated between scattered points, and so has kinks in all directions.
  bool is_scattered = false;
};

} // namespace pinncheck::inline expression
