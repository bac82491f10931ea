#pragma once

#include "network/graph.h"

#include <string>

namespace pinncheck::network {

using Operands = std::vector<Operand>;

inline Operand constant_operand(double value) {
  return {.constant = value};
}

/// Writes a program, given as operations on lists of elements. Constants are folded.
/// Lists that an operation joins must be equally long.
class GraphBuilder {
public:
  explicit GraphBuilder(int inputs);

  [[nodiscard]] Operands input() const { return all_of(0); }

  /// `weights` has one row, as long as `x`, for each result.
  Operands dense(const Operands& x, std::vector<double> weights);
  Operands apply(Function function, const Operands& x, double exponent = 0);
  Operands add(const Operands& a, const Operands& b);
  Operands subtract(const Operands& a, const Operands& b);
  Operands multiply(const Operands& a, const Operands& b);
  Operands divide(const Operands& a, const Operands& b);
  /// scale * x + shift
  Operands affine(const Operands& x, double scale, double shift);
  /// `yes` where `test` is above zero, else `no`.
  Operands choose(const Operands& test, const Operands& yes, const Operands& no);

  /// A usual activation by its lower-case name. `slope` belongs to "leaky_relu" and "elu".
  Operands activate(const std::string& name, const Operands& x, double slope = 1);

  Graph finish(const Operands& outputs);

private:
  [[nodiscard]] Operands all_of(int step) const;
  Operands push(Step step);
  /// The step whose result is `x`, added if need be.
  int step_for(const Operands& x);
  Operands affine(const Operands& x, std::vector<double> scales, std::vector<double> shifts);

  Graph graph_;
};

/// The value of a function, without its derivatives.
double value_of(Function function, double x, double exponent);

} // namespace pinncheck::network
