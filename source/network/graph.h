#pragma once

#include <vector>

namespace pinncheck::network {

/// The functions that a step can apply to each element.
enum class Function {
  tanh,
  sigmoid,
  softplus,
  sin,
  cos,
  sinh,
  cosh,
  asin,
  acos,
  atan,
  asinh,
  acosh,
  atanh,
  exp,
  log,
  erf,
  power,
  /// The three tests are 1 where they hold and 0 elsewhere. NaN is neither positive nor `not_negative`.
  positive,
  not_negative,
  is_nan,
  floor,
  /// To the nearest whole number, and a half to the even one.
  round
};

/// Whether the function is constant between jumps. Its derivatives count as zero.
bool is_piecewise_constant(Function function);

/// One element of the result of a step, or a constant.
struct Operand {
  /// Negative for a constant.
  int step = -1;
  int index = 0;
  double constant = 0;

  bool operator==(const Operand&) const = default;
};

/// Computes a vector of `width` numbers from the results of earlier steps.
struct Step {
  enum class Kind {
    input,
    /// weights * source + bias, with `width` rows of weights.
    dense,
    /// weights[i] * source[i] + bias[i]
    affine,
    /// The `picks`, side by side.
    gather,
    /// `function` of each element.
    apply,
    add,
    subtract,
    multiply,
    /// The second source where the first is above zero, else the third.
    choose
  };
  Kind kind = Kind::input;
  int width = 0;
  std::vector<int> sources = {};
  std::vector<double> weights = {};
  std::vector<double> bias = {};
  std::vector<Operand> operands = {};
  Function function = Function::tanh;
  /// Of `Function::power`.
  double exponent = 0;

  bool operator==(const Step&) const = default;
};

/// A network, as a function of one point. The first step is its input, and the last its output.
struct Graph {
  std::vector<Step> steps;

  [[nodiscard]] int inputs() const { return steps.front().width; }
  [[nodiscard]] int outputs() const { return steps.back().width; }
};

/// Whether the network chooses between branches, and so may have kinks or jumps.
bool has_branches(const Graph& graph);

/// `program` with step `output` as its last, and without the steps that this does not need.
Graph pruned(const Graph& graph, int output);

} // namespace pinncheck::network
