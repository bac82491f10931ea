#pragma once

#include "network/program.h"

#include <string>

namespace pinncheck {

using Picks = std::vector<Pick>;

inline Pick constant_pick(double value) {
  return {.constant = value};
}

/// Writes a program, given as operations on lists of elements. Constants are folded.
/// Lists that an operation joins must be equally long.
class Builder {
public:
  explicit Builder(int inputs);

  [[nodiscard]] Picks input() const { return all_of(0); }

  /// `weights` has one row, as long as `x`, for each result.
  Picks dense(const Picks& x, std::vector<double> weights);
  Picks apply(Function function, const Picks& x, double exponent = 0);
  Picks add(const Picks& a, const Picks& b);
  Picks subtract(const Picks& a, const Picks& b);
  Picks multiply(const Picks& a, const Picks& b);
  Picks divide(const Picks& a, const Picks& b);
  /// scale * x + shift
  Picks affine(const Picks& x, double scale, double shift);
  /// `yes` where `test` is above zero, else `no`.
  Picks choose(const Picks& test, const Picks& yes, const Picks& no);

  /// A usual activation by its lower-case name. `slope` belongs to "leaky_relu" and "elu".
  Picks activate(const std::string& name, const Picks& x, double slope = 1);

  Program finish(const Picks& outputs);

private:
  [[nodiscard]] Picks all_of(int step) const;
  Picks push(Step step);
  /// The step whose result is `x`, added if need be.
  int step_for(const Picks& x);
  Picks affine(const Picks& x, std::vector<double> scales, std::vector<double> shifts);

  Program program_;
};

/// The value of a function, without its derivatives.
double value_of(Function function, double x, double exponent);

} // namespace pinncheck
