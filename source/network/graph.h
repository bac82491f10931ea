// A neural network as a computational graph: a list of steps, each of which computes a vector of numbers from
// the vectors of earlier steps. Every file format is translated into this one form, and evaluation, training
// and proofs all start from it. GraphBuilder (builder.h) makes graphs, and Evaluator (evaluator.h) runs them.

#pragma once

#include <memory>
#include <vector>

namespace pinncheck::network {

/// The functions of one number that a step can apply. Other activations are composed of these.
enum class Function {
  tanh,
  /// 1 / (1 + exp(-x))
  sigmoid,
  /// log(1 + exp(x))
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
  /// x to the power `Step::exponent`.
  power,
  /// The three tests are 1 where they hold and 0 elsewhere. NaN is neither positive nor `not_negative`.
  positive,
  not_negative,
  is_nan,
  floor,
  /// To the nearest integer, and a half to the even one.
  round
};

/// f(x), by the C library. `exponent` matters for `Function::power` alone.
double value_of(Function function, double x, double exponent);

/// Whether the function is constant between jumps. Its derivatives count as zero.
bool is_piecewise_constant(Function function);

/// One number in a graph: element `index` of the result of `step`, or else `constant`.
struct Operand {
  static constexpr int no_step = -1;

  int step = no_step;
  int index = 0;
  double constant = 0;

  [[nodiscard]] bool is_constant() const { return step == no_step; }
  bool operator==(const Operand&) const = default;
};

/// Computes a vector `out` of `width` numbers from the results of earlier steps. Below, a, b and c are the
/// results of its `sources`, in order.
struct Step {
  enum class Kind {
    /// The network's input. Only the first step is of this kind.
    input,
    /// out = weights * a + bias. The matrix has `width` rows, and is stored row by row.
    dense,
    /// out[i] = weights[i] * a[i] + bias[i]
    affine,
    /// out[i] = operands[i]. The sources list each step that an operand refers to.
    gather,
    /// out[i] = function(a[i])
    apply,
    /// out[i] = a[i] + b[i], and likewise for the next two.
    add,
    subtract,
    multiply,
    /// out[i] = b[i] where a[i] > 0, and c[i] where a[i] <= 0. It is NaN where a[i] is.
    choose
  };
  Kind kind = Kind::input;
  int width = 0;
  /// Indices into `Graph::steps`.
  std::vector<int> sources = {};
  std::vector<double> weights = {};
  std::vector<double> bias = {};
  std::vector<Operand> operands = {};
  Function function = Function::tanh;
  double exponent = 0;

  bool operator==(const Step&) const = default;
};

struct ExternalFunction;

/// A network, as a function of one point. The first step is its input, and the last its output.
struct Graph {
  std::vector<Step> steps;
  /// If set, this computes the network, and the steps give only the numbers of inputs and outputs: see
  /// external.h.
  std::shared_ptr<const ExternalFunction> external = {};

  /// The numbers of inputs and of outputs.
  [[nodiscard]] int inputs() const { return steps.front().width; }
  [[nodiscard]] int outputs() const { return steps.back().width; }
};

/// Whether the network chooses between branches, as ReLU does, and so may have kinks or jumps. An external
/// one may.
bool has_branches(const Graph& graph);

/// `graph` with step `output` as its last, and without the steps that this does not depend on. The input
/// always stays.
Graph pruned(const Graph& graph, int output);

/// One graph whose inputs are those of all `graphs` in turn, and likewise its outputs.
Graph side_by_side(const std::vector<Graph>& graphs);

} // namespace pinncheck::network
