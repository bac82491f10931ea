// Makes a Graph from operations on lists of numbers, so that callers need not know about steps.

#pragma once

#include "network/activation.h"
#include "network/graph.h"

#include <string>

namespace pinncheck::network {

/// A vector within a graph that is being built. Its elements may come from different steps, in any order.
using Operands = std::vector<Operand>;

inline Operand constant_operand(double value) {
  return {.constant = value};
}
Operands constant_operands(const std::vector<double>& values);

bool all_constant(const Operands& x);
/// All of `x` must be constant.
std::vector<double> constant_values(const Operands& x);

/// Each operation appends the steps that it needs, and returns its result. On constants it is worked out at
/// once, and appends nothing. All but `dense` act element by element, on lists that must be equally long.
///
///   GraphBuilder builder(2);
///   const Operands z = builder.dense(builder.input(), first_matrix);
///   const Operands hidden = builder.activate(Activation::tanh, z);
///   const Graph graph = builder.finish(builder.dense(hidden, second_matrix));
class GraphBuilder {
public:
  explicit GraphBuilder(int n_inputs);

  [[nodiscard]] Operands input() const { return result_of(0); }

  /// The matrix `weights` times `x`. It is stored row by row, and each row is as long as `x`, which must not
  /// be empty. For a bias, `add` constants to the result.
  Operands dense(const Operands& x, std::vector<double> weights);
  /// `exponent` matters for `Function::power` alone.
  Operands apply(Function function, const Operands& x, double exponent = 0);
  Operands add(const Operands& a, const Operands& b);
  Operands subtract(const Operands& a, const Operands& b);
  Operands multiply(const Operands& a, const Operands& b);
  /// Unless both are constant this is a * (1 / b), which is rounded twice.
  Operands divide(const Operands& a, const Operands& b);
  /// scale * x + shift
  Operands affine(const Operands& x, double scale, double shift);
  Operands negate(const Operands& x) { return affine(x, -1, 0); }
  /// `if_positive` where `test` is above zero, else `otherwise`.
  Operands choose(const Operands& test, const Operands& if_positive, const Operands& otherwise);

  Operands activate(Activation activation, const Operands& x);
  /// The same by a name, which `parse_activation` must know.
  Operands activate(const std::string& name, const Operands& x);
  /// x for x > 0, else alpha (exp(x) - 1).
  Operands elu(const Operands& x, double alpha);
  /// x for x > 0, else alpha x.
  Operands leaky_relu(const Operands& x, double alpha);

  /// The graph that computes `outputs`, of which there must be at least one, without any step they do not
  /// need.
  Graph finish(const Operands& outputs);

private:
  [[nodiscard]] Operands result_of(int step) const;
  Operands append_step(Step step);
  /// The index of a step whose whole result is `x`. If there is none, a gather step is appended.
  int step_for(const Operands& x);
  Operands elementwise(Step::Kind kind, const Operands& a, const Operands& b);
  Operands affine(const Operands& x, std::vector<double> scales, std::vector<double> shifts);

  Graph graph_;
};

} // namespace pinncheck::network
