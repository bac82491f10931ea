#include "network/builder.h"

#include "support/containers.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>
#include <stdexcept>

namespace pinncheck::network {
namespace {

bool is_constant(const Operands& x) {
  return std::all_of(x.begin(), x.end(), [](const Operand& pick) { return pick.step < 0; });
}

bool all_equal(const std::vector<double>& values, double value) {
  return std::all_of(values.begin(), values.end(), [&](double v) { return v == value; });
}

template <class Formula>
std::vector<double> constants(const Operands& x, const Formula& formula) {
  std::vector<double> values;
  for (const Operand& pick : x)
    values.push_back(formula(pick.constant));
  return values;
}

Operands picks_of(const std::vector<double>& values) {
  Operands picks;
  std::transform(values.begin(), values.end(), std::back_inserter(picks), constant_operand);
  return picks;
}

} // namespace

double value_of(Function function, double x, double exponent) {
  switch (function) {
  case Function::tanh: return std::tanh(x);
  case Function::sigmoid: return 1 / (1 + std::exp(-x));
  case Function::softplus: return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
  case Function::sin: return std::sin(x);
  case Function::cos: return std::cos(x);
  case Function::sinh: return std::sinh(x);
  case Function::cosh: return std::cosh(x);
  case Function::asin: return std::asin(x);
  case Function::acos: return std::acos(x);
  case Function::atan: return std::atan(x);
  case Function::asinh: return std::asinh(x);
  case Function::acosh: return std::acosh(x);
  case Function::atanh: return std::atanh(x);
  case Function::exp: return std::exp(x);
  case Function::log: return std::log(x);
  case Function::erf: return std::erf(x);
  case Function::power:
    if (exponent == -1)
      return 1 / x;
    return exponent == 0.5 ? std::sqrt(x) : std::pow(x, exponent);
  case Function::not_negative: return x >= 0 ? 1 : 0;
  case Function::is_nan: return std::isnan(x) ? 1 : 0;
  case Function::floor: return std::floor(x);
  case Function::round: return std::nearbyint(x);
  case Function::positive: break;
  }
  return x > 0 ? 1 : 0;
}

GraphBuilder::GraphBuilder(int inputs) : graph_{{Step{.width = inputs}}} {}

Operands GraphBuilder::all_of(int step) const {
  Operands picks;
  for (int index = 0; index < graph_.steps[step].width; ++index)
    picks.push_back({step, index});
  return picks;
}

Operands GraphBuilder::push(Step step) {
  graph_.steps.push_back(std::move(step));
  return all_of(count(graph_.steps) - 1);
}

int GraphBuilder::step_for(const Operands& x) {
  if (x.front().step >= 0 && x == all_of(x.front().step))
    return x.front().step;
  std::set<int> sources;
  for (const Operand& pick : x)
    if (pick.step >= 0)
      sources.insert(pick.step);
  return push({.kind = Step::Kind::gather,
               .width = count(x),
               .sources = {sources.begin(), sources.end()},
               .operands = x})
      .front()
      .step;
}

Operands GraphBuilder::dense(const Operands& x, std::vector<double> weights) {
  const int width = count(weights) / count(x);
  std::vector<double> sums(width);
  if (!is_constant(x))
    return push({Step::Kind::dense, width, {step_for(x)}, std::move(weights), sums});
  for (int i = 0; i < count(weights); ++i)
    sums[i / count(x)] += weights[i] * x[i % count(x)].constant;
  return picks_of(sums);
}

Operands GraphBuilder::apply(Function function, const Operands& x, double exponent) {
  if (is_constant(x))
    return picks_of(constants(x, [&](double value) { return value_of(function, value, exponent); }));
  if (function == Function::power && exponent == 1)
    return x;
  if (function == Function::power && exponent == 2)
    return multiply(x, x);
  return push({.kind = Step::Kind::apply,
               .width = count(x),
               .sources = {step_for(x)},
               .function = function,
               .exponent = exponent});
}

Operands GraphBuilder::affine(const Operands& x, std::vector<double> scales, std::vector<double> shifts) {
  if (is_constant(x)) {
    for (int i = 0; i < count(x); ++i)
      shifts[i] += scales[i] * x[i].constant;
    return picks_of(shifts);
  }
  if (all_equal(scales, 1) && all_equal(shifts, 0))
    return x;
  const int source = step_for(x);
  // A bias joins its dense step. A scale does not, as the products would be rounded.
  if (const Step& before = graph_.steps[source];
      before.kind == Step::Kind::dense && all_equal(scales, 1) && all_equal(before.bias, 0))
    return push({Step::Kind::dense, before.width, before.sources, before.weights, std::move(shifts)});
  return push({Step::Kind::affine, count(x), {source}, std::move(scales), std::move(shifts)});
}

Operands GraphBuilder::affine(const Operands& x, double scale, double shift) {
  return affine(x, std::vector(x.size(), scale), std::vector(x.size(), shift));
}

Operands GraphBuilder::add(const Operands& a, const Operands& b) {
  if (is_constant(b))
    return affine(a, std::vector(a.size(), 1.0), constants(b, std::identity()));
  return is_constant(a) ? add(b, a) : push({Step::Kind::add, count(a), {step_for(a), step_for(b)}});
}

Operands GraphBuilder::subtract(const Operands& a, const Operands& b) {
  if (is_constant(b))
    return add(a, affine(b, -1, 0));
  if (is_constant(a))
    return affine(b, std::vector(a.size(), -1.0), constants(a, std::identity()));
  return push({Step::Kind::subtract, count(a), {step_for(a), step_for(b)}});
}

Operands GraphBuilder::multiply(const Operands& a, const Operands& b) {
  if (is_constant(b))
    return affine(a, constants(b, std::identity()), std::vector(a.size(), 0.0));
  return is_constant(a) ? multiply(b, a) : push({Step::Kind::multiply, count(a), {step_for(a), step_for(b)}});
}

Operands GraphBuilder::divide(const Operands& a, const Operands& b) {
  if (!is_constant(a) || !is_constant(b))
    return multiply(a, apply(Function::power, b, -1));
  Operands quotients = a;
  for (int i = 0; i < count(a); ++i)
    quotients[i].constant /= b[i].constant;
  return quotients;
}

Operands GraphBuilder::choose(const Operands& test, const Operands& yes, const Operands& no) {
  if (!is_constant(test))
    return push({Step::Kind::choose, count(test), {step_for(test), step_for(yes), step_for(no)}});
  Operands chosen;
  for (int i = 0; i < count(test); ++i)
    chosen.push_back(test[i].constant > 0 ? yes[i] : no[i]);
  return chosen;
}

Operands GraphBuilder::activate(const std::string& name, const Operands& x, double slope) {
  using std::numbers::pi, std::numbers::sqrt2;
  if (name == "tanh")
    return apply(Function::tanh, x);
  if (name == "sin")
    return apply(Function::sin, x);
  if (name == "sigmoid")
    return apply(Function::sigmoid, x);
  if (name == "softplus")
    return apply(Function::softplus, x);
  if (name == "silu")
    return multiply(x, apply(Function::sigmoid, x));
  if (name == "gelu")
    return multiply(x, affine(apply(Function::erf, affine(x, 1 / sqrt2, 0)), 0.5, 0.5));
  if (name == "gelu_tanh") {
    const double scale = std::sqrt(2 / pi);
    const Operands inner = multiply(x, affine(multiply(x, x), 0.044715 * scale, scale));
    return multiply(x, affine(apply(Function::tanh, inner), 0.5, 0.5));
  }
  if (name == "elu")
    return choose(x, x, affine(apply(Function::exp, x), slope, -slope));
  if (name == "relu")
    return choose(x, x, Operands(x.size()));
  if (name == "leaky_relu")
    return choose(x, x, affine(x, slope, 0));
  throw std::invalid_argument("no activation is named " + name);
}

Graph GraphBuilder::finish(const Operands& outputs) {
  const int last = step_for(outputs);
  return pruned(graph_, last);
}

} // namespace pinncheck::network
