#include "enclosure/continuity.h"

#include "expression/continuity.h"
#include "expression/signs.h"
#include "network/builder.h"
#include "support/containers.h"

// No switch in this file has a default, so the compiler points out each one that lacks a new enumerator.
// Until it is listed, that gets the answer from which nothing can be proven.
namespace pinncheck::enclosure {
namespace {

using network::Function;
using network::Step;

bool is_partial_function(const Step& step) {
  constexpr std::array with_partial_domain{Function::log, Function::asin, Function::acos, Function::acosh,
                                           Function::atanh};
  if (step.kind != Step::Kind::apply)
    return false;
  if (step.function == Function::power)
    return step.exponent < 0 || step.exponent != std::floor(step.exponent);
  return contains(with_partial_domain, step.function);
}

/// Whether a comparison reads an output of the network that may be undefined.
bool compares_doubtful_output(const problem::Ansatz& ansatz) {
  const auto compares_output = [](Expr node) { return compares(node) && node.has(uses::output); };
  if (!ansatz.graph || std::ranges::none_of(nodes_of(ansatz.components), compares_output))
    return false;
  return may_be_undefined(ansatz.inputs) || std::ranges::any_of(ansatz.graph->steps, is_partial_function);
}

/// Whether a network's function is continuous wherever it is defined.
bool is_continuous(Function function) {
  switch (function) {
  case Function::tanh:
  case Function::sigmoid:
  case Function::softplus:
  case Function::sin:
  case Function::cos:
  case Function::sinh:
  case Function::cosh:
  case Function::asin:
  case Function::acos:
  case Function::atan:
  case Function::asinh:
  case Function::acosh:
  case Function::atanh:
  case Function::exp:
  case Function::log:
  case Function::erf:
  case Function::power: return true;
  case Function::positive:
  case Function::not_negative:
  case Function::is_nan:
  case Function::floor:
  case Function::round: break;
  }
  return false;
}

/// The value of element `i` of step `index` wherever element `i` of step `test` is zero. Empty if that alone
/// is not seen to fix it.
///
/// ASSUMED: values that are equal as computed here, in doubles, are equal. For ReLU, ELU and abs nothing is
/// rounded.
std::optional<double> value_where_zero(const network::Graph& graph, int index, int test, int i) {
  if (index == test)
    return 0;
  // If the test is w x + b with w = 1 or -1, then x = -b w, exactly.
  const Step& test_step = graph.steps[test];
  if (test_step.kind == Step::Kind::affine && test_step.sources[0] == index &&
      std::abs(test_step.weights[i]) == 1)
    return -test_step.bias[i] * test_step.weights[i];

  const Step& step = graph.steps[index];
  switch (step.kind) {
  case Step::Kind::gather:
    if (step.operands[i].step < 0)
      return step.operands[i].constant;
    break;
  case Step::Kind::affine:
    if (const std::optional<double> x = value_where_zero(graph, step.sources[0], test, i))
      return step.weights[i] * *x + step.bias[i];
    break;
  case Step::Kind::apply:
    if (const std::optional<double> x = value_where_zero(graph, step.sources[0], test, i))
      return network::value_of(step.function, *x, step.exponent);
    break;
  case Step::Kind::input:
  case Step::Kind::dense:
  case Step::Kind::add:
  case Step::Kind::subtract:
  case Step::Kind::multiply:
  case Step::Kind::choose: break;
  }
  return std::nullopt;
}

/// Whether the two branches of a choice agree wherever its test is zero. A continuous test can change sign
/// only there.
bool branches_agree(const network::Graph& graph, const Step& choice) {
  const int test = choice.sources[0];
  // In min and max, the test is the difference of the branches.
  const Step& test_step = graph.steps[test];
  if (test_step.kind == Step::Kind::subtract &&
      std::ranges::is_permutation(test_step.sources, std::array{choice.sources[1], choice.sources[2]}))
    return true;
  for (int i = 0; i < choice.width; ++i) {
    const std::optional<double> yes = value_where_zero(graph, choice.sources[1], test, i);
    if (!yes || yes != value_where_zero(graph, choice.sources[2], test, i))
      return false;
  }
  return true;
}

/// Whether a step is continuous if all earlier ones are. If that holds for each, the network is, by
/// induction.
bool is_continuous(const network::Graph& graph, const Step& step) {
  switch (step.kind) {
  case Step::Kind::input:
  case Step::Kind::dense:
  case Step::Kind::affine:
  case Step::Kind::gather:
  case Step::Kind::add:
  case Step::Kind::subtract:
  case Step::Kind::multiply: return true;
  case Step::Kind::apply: return is_continuous(step.function);
  case Step::Kind::choose: return branches_agree(graph, step);
  }
  return false;
}

} // namespace

bool is_continuous(const problem::Ansatz& ansatz) {
  // A field may be made of derivatives of the network's outputs, as a velocity is of a stream function. Those
  // jump at a kink.
  const bool uses_derivatives = problem::derivatives_needed(ansatz.components).size() > 1;
  if ((ansatz.has_branches() && uses_derivatives) || compares_doubtful_output(ansatz))
    return false;
  Exprs transforms = ansatz.components;
  append(transforms, ansatz.inputs);
  if (!std::ranges::all_of(transforms, [](Expr transform) { return expression::is_continuous(transform); }))
    return false;
  if (ansatz.graph && ansatz.graph->external)
    return false;
  return !ansatz.graph || std::ranges::all_of(ansatz.graph->steps, [&](const Step& step) {
    return is_continuous(*ansatz.graph, step);
  });
}

} // namespace pinncheck::enclosure
