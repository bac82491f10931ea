#include "network/builder.h"

#include "support/assertions.h"
#include "support/containers.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

namespace pinncheck::network {
namespace {

bool all_equal(const std::vector<double>& values, double wanted) {
  return std::ranges::count(values, wanted) == count(values);
}

void assert_length(const Operands& x, int length) {
  PINNCHECK_ASSERT(count(x) == length, "lists of {} and {} elements cannot be paired", x.size(), length);
}

} // namespace

Operands constant_operands(const std::vector<double>& values) {
  Operands operands(values.size());
  std::ranges::transform(values, operands.begin(), constant_operand);
  return operands;
}

bool all_constant(const Operands& x) {
  return std::ranges::all_of(x, &Operand::is_constant);
}

std::vector<double> constant_values(const Operands& x) {
  PINNCHECK_DEBUG_ASSERT(all_constant(x), "an operand depends on the input");
  std::vector<double> values(x.size());
  std::ranges::transform(x, values.begin(), &Operand::constant);
  return values;
}

GraphBuilder::GraphBuilder(int n_inputs) : graph_{{Step{.kind = Step::Kind::input, .width = n_inputs}}} {}

Operands GraphBuilder::result_of(int step) const {
  Operands result;
  for (int index = 0; index < graph_.steps[step].width; ++index)
    result.push_back({.step = step, .index = index});
  return result;
}

Operands GraphBuilder::append_step(Step step) {
  graph_.steps.push_back(std::move(step));
  return result_of(count(graph_.steps) - 1);
}

int GraphBuilder::step_for(const Operands& x) {
  PINNCHECK_ASSERT(!x.empty(), "a step needs at least one element");
  if (!x.front().is_constant() && x == result_of(x.front().step))
    return x.front().step;
  std::set<int> sources;
  for (const Operand& operand : x)
    if (!operand.is_constant())
      sources.insert(operand.step);
  graph_.steps.push_back({.kind = Step::Kind::gather,
                          .width = count(x),
                          .sources = {sources.begin(), sources.end()},
                          .operands = x});
  return count(graph_.steps) - 1;
}

Operands GraphBuilder::elementwise(Step::Kind kind, const Operands& a, const Operands& b) {
  assert_length(b, count(a));
  return append_step({.kind = kind, .width = count(a), .sources = {step_for(a), step_for(b)}});
}

Operands GraphBuilder::dense(const Operands& x, std::vector<double> weights) {
  const int columns = count(x);
  PINNCHECK_ASSERT(columns > 0 && count(weights) % columns == 0, "{} weights make no rows of {}",
                   weights.size(), columns);
  const int rows = count(weights) / columns;
  if (!all_constant(x))
    return append_step({.kind = Step::Kind::dense,
                        .width = rows,
                        .sources = {step_for(x)},
                        .weights = std::move(weights),
                        .bias = std::vector(rows, 0.0)});
  Operands sums(rows);
  for (int i = 0; i < rows; ++i)
    for (int j = 0; j < columns; ++j)
      sums[i].constant += weights[i * columns + j] * x[j].constant;
  return sums;
}

Operands GraphBuilder::apply(Function function, const Operands& x, double exponent) {
  if (all_constant(x)) {
    Operands result;
    for (const Operand& operand : x)
      result.push_back(constant_operand(value_of(function, operand.constant, exponent)));
    return result;
  }
  if (function == Function::power && exponent == 1)
    return x;
  if (function == Function::power && exponent == 2)
    return multiply(x, x);
  return append_step({.kind = Step::Kind::apply,
                      .width = count(x),
                      .sources = {step_for(x)},
                      .function = function,
                      .exponent = exponent});
}

Operands GraphBuilder::affine(const Operands& x, std::vector<double> scales, std::vector<double> shifts) {
  assert_length(x, count(scales));
  assert_length(x, count(shifts));
  if (all_constant(x)) {
    for (int i = 0; i < count(x); ++i)
      shifts[i] += scales[i] * x[i].constant;
    return constant_operands(shifts);
  }
  const bool only_shifts = all_equal(scales, 1);
  if (only_shifts && all_equal(shifts, 0))
    return x;
  // A shift becomes the bias of a dense step that has none; of a copy, as others may read the original. A
  // scale is not merged into the weights, since the products would be rounded.
  const int source = step_for(x);
  if (only_shifts && graph_.steps[source].kind == Step::Kind::dense &&
      all_equal(graph_.steps[source].bias, 0)) {
    Step with_bias = graph_.steps[source];
    with_bias.bias = std::move(shifts);
    return append_step(std::move(with_bias));
  }
  return append_step({.kind = Step::Kind::affine,
                      .width = count(x),
                      .sources = {source},
                      .weights = std::move(scales),
                      .bias = std::move(shifts)});
}

Operands GraphBuilder::affine(const Operands& x, double scale, double shift) {
  return affine(x, std::vector(x.size(), scale), std::vector(x.size(), shift));
}

Operands GraphBuilder::add(const Operands& a, const Operands& b) {
  if (all_constant(b))
    return affine(a, std::vector(a.size(), 1.0), constant_values(b));
  return all_constant(a) ? add(b, a) : elementwise(Step::Kind::add, a, b);
}

Operands GraphBuilder::subtract(const Operands& a, const Operands& b) {
  if (all_constant(b))
    return add(a, negate(b));
  if (all_constant(a))
    return affine(b, std::vector(a.size(), -1.0), constant_values(a));
  return elementwise(Step::Kind::subtract, a, b);
}

Operands GraphBuilder::multiply(const Operands& a, const Operands& b) {
  if (all_constant(b))
    return affine(a, constant_values(b), std::vector(a.size(), 0.0));
  return all_constant(a) ? multiply(b, a) : elementwise(Step::Kind::multiply, a, b);
}

Operands GraphBuilder::divide(const Operands& a, const Operands& b) {
  assert_length(b, count(a));
  if (!all_constant(a) || !all_constant(b))
    return multiply(a, apply(Function::power, b, -1));
  Operands quotients = a;
  for (int i = 0; i < count(a); ++i)
    quotients[i].constant /= b[i].constant;
  return quotients;
}

Operands GraphBuilder::choose(const Operands& test, const Operands& if_positive, const Operands& otherwise) {
  assert_length(if_positive, count(test));
  assert_length(otherwise, count(test));
  if (!all_constant(test))
    return append_step({.kind = Step::Kind::choose,
                        .width = count(test),
                        .sources = {step_for(test), step_for(if_positive), step_for(otherwise)}});
  Operands chosen;
  for (int i = 0; i < count(test); ++i)
    chosen.push_back(test[i].constant > 0 ? if_positive[i] : otherwise[i]);
  return chosen;
}

Operands GraphBuilder::activate(Activation activation, const Operands& x) {
  using std::numbers::pi, std::numbers::sqrt2;
  switch (activation) {
  case Activation::tanh: return apply(Function::tanh, x);
  case Activation::sin: return apply(Function::sin, x);
  case Activation::sigmoid: return apply(Function::sigmoid, x);
  case Activation::softplus: return apply(Function::softplus, x);
  case Activation::silu: return multiply(x, apply(Function::sigmoid, x));
  case Activation::gelu: return multiply(x, affine(apply(Function::erf, affine(x, 1 / sqrt2, 0)), 0.5, 0.5));
  case Activation::gelu_tanh: {
    // x (1 + tanh(sqrt(2 / pi) (x + c x^3))) / 2, with the c by which PyTorch, JAX and ONNX define it.
    constexpr double cubic_coefficient = 0.044715;
    const double scale = std::sqrt(2 / pi);
    const Operands argument = multiply(x, affine(multiply(x, x), cubic_coefficient * scale, scale));
    return multiply(x, affine(apply(Function::tanh, argument), 0.5, 0.5));
  }
  case Activation::elu: return elu(x, 1);
  case Activation::relu: break;
  }
  return choose(x, x, Operands(x.size(), constant_operand(0)));
}

Operands GraphBuilder::activate(const std::string& name, const Operands& x) {
  const std::optional<Activation> activation = parse_activation(name);
  PINNCHECK_ASSERT(activation.has_value(), "no activation is named '{}'", name);
  return activate(*activation, x);
}

Operands GraphBuilder::elu(const Operands& x, double alpha) {
  return choose(x, x, affine(apply(Function::exp, x), alpha, -alpha));
}

Operands GraphBuilder::leaky_relu(const Operands& x, double alpha) {
  return choose(x, x, affine(x, alpha, 0));
}

Graph GraphBuilder::finish(const Operands& outputs) {
  const int last = step_for(outputs);
  return pruned(graph_, last);
}

} // namespace pinncheck::network
