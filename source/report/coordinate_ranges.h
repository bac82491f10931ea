#pragma once

#include "problem/problem.h"

namespace pinncheck::report {

/// The coordinates that the user knows, and then t: their names, and their least and largest values.
struct CoordinateRanges {
  explicit CoordinateRanges(const problem::Problem& problem);

  /// With so many digits of its range.
  [[nodiscard]] std::string text_of(int coordinate, double value, int digits) const;
  /// "x = 0.5"
  [[nodiscard]] std::string setting(int coordinate, double value) const;
  /// "x from 0 to 1, y from 0 to 2"
  [[nodiscard]] std::string text() const;

  std::vector<std::string> names;
  std::vector<double> lower;
  std::vector<double> upper;
};

} // namespace pinncheck::report
