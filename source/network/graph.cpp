#include "network/graph.h"

#include "support/containers.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace pinncheck::network {

double value_of(Function function, double x, double exponent) {
  switch (function) {
  case Function::tanh: return std::tanh(x);
  case Function::sigmoid: return 1 / (1 + std::exp(-x));
  // In this form the exponential cannot overflow.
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

bool is_piecewise_constant(Function function) {
  using enum Function;
  return contains(std::array{positive, not_negative, is_nan, floor, round}, function);
}

bool has_branches(const Graph& graph) {
  return graph.external || std::ranges::any_of(graph.steps, [](const Step& step) {
           return step.kind == Step::Kind::choose ||
                  (step.kind == Step::Kind::apply && is_piecewise_constant(step.function));
         });
}

Graph pruned(const Graph& graph, int output) {
  // Sources precede their readers, so one backward sweep finds all that the output needs.
  std::vector<bool> is_needed(output + 1);
  is_needed.front() = is_needed.back() = true;
  for (int index = output; index > 0; --index)
    for (const int source : graph.steps[index].sources)
      is_needed[source] = is_needed[source] || is_needed[index];

  Graph result;
  std::vector<int> new_index(output + 1);
  for (int index = 0; index <= output; ++index) {
    if (!is_needed[index])
      continue;
    new_index[index] = count(result.steps);
    Step& step = result.steps.emplace_back(graph.steps[index]);
    for (int& source : step.sources)
      source = new_index[source];
    for (Operand& operand : step.operands)
      if (!operand.is_constant())
        operand.step = new_index[operand.step];
  }
  return result;
}

Graph side_by_side(const std::vector<Graph>& graphs) {
  Graph all{{Step{.kind = Step::Kind::input}}};
  Step outputs{.kind = Step::Kind::gather};
  for (const Graph& graph : graphs) {
    // Its input becomes a step that picks its share of all inputs.
    const int offset = count(all.steps);
    Step share{.kind = Step::Kind::gather, .width = graph.inputs(), .sources = {0}};
    for (int k = 0; k < graph.inputs(); ++k)
      share.operands.push_back({.step = 0, .index = all.steps[0].width++});
    all.steps.push_back(share);
    for (int index = 1; index < count(graph.steps); ++index) {
      Step& step = all.steps.emplace_back(graph.steps[index]);
      for (int& source : step.sources)
        source += offset;
      for (Operand& operand : step.operands)
        operand.step += operand.is_constant() ? 0 : offset;
    }
    outputs.sources.push_back(count(all.steps) - 1);
    for (int k = 0; k < graph.outputs(); ++k)
      outputs.operands.push_back({.step = outputs.sources.back(), .index = k});
  }
  outputs.width = count(outputs.operands);
  all.steps.push_back(outputs);
  return all;
}

} // namespace pinncheck::network
