#include "network/architecture.h"

#include "network/builder.h"
#include "network/evaluator.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

#include <cmath>

namespace pinncheck::network {
namespace {

/// The steps between two dense ones, as a graph whose input is the first. Nothing unless they use no earlier
/// step, and the second takes the last of them.
std::optional<Graph> steps_between(const Graph& graph, int first, int second) {
  Graph part{{{.kind = Step::Kind::input, .width = graph.steps[first].width}}};
  for (int index = first + 1; index < second; ++index) {
    Step& step = part.steps.emplace_back(graph.steps[index]);
    for (int& source : step.sources)
      source -= first;
    for (Operand& operand : step.operands)
      operand.step -= operand.is_constant() ? 0 : first;
    if (std::ranges::any_of(step.sources, [](int source) { return source < 0; }))
      return std::nullopt;
  }
  const bool is_chained = graph.steps[second].sources == std::vector{second - 1};
  return is_chained && part.inputs() == part.outputs() ? std::optional(part) : std::nullopt;
}

/// Exporters spell an activation in many ways, so it is known by its values.
std::optional<std::string> activation_name_of(const Graph& part) {
  // Constants in single precision stay within this, and the two forms of GELU differ by 100 times as much.
  constexpr double tolerance = 2e-6;
  constexpr int n_points = 8;
  constexpr double reach = 3;
  Table points(part.inputs(), n_points);
  for (int i = 0; i < part.inputs(); ++i)
    for (int q = 0; q < n_points; ++q)
      points[i][q] = reach * std::sin(1.0 + i * n_points + q);
  const Table values = evaluate_at(std::make_shared<const Graph>(part), {}, points);
  for (const std::string& name : activation_names()) {
    GraphBuilder builder(part.inputs());
    const Table misfit =
        values -
        evaluate_at(std::make_shared<const Graph>(builder.finish(builder.activate(name, builder.input()))),
                    {}, points);
    if (std::all_of(misfit[0], misfit[misfit.rows()], [](double it) { return std::abs(it) <= tolerance; }))
      return name;
  }
  return std::nullopt;
}

/// Those after all layers but the last, each once. Empty unless the layers form a chain with known
/// activations.
std::vector<std::string> activations_in(const Graph& graph, const std::vector<int>& layers) {
  std::vector<std::string> names;
  for (int k = 1; k < count(layers); ++k) {
    const std::optional<Graph> part = steps_between(graph, layers[k - 1], layers[k]);
    const std::optional<std::string> name = part ? activation_name_of(*part) : std::nullopt;
    if (!name)
      return {};
    if (!contains(names, *name))
      names.push_back(*name);
  }
  return names;
}

/// What the steps from `first` to before `end` do, besides dense layers and moving numbers about.
std::vector<std::string> operations_in(const Graph& graph, int first, int end) {
  // In the order of Function, up to its tests.
  constexpr std::array function_names{"tanh",  "sigmoid", "softplus", "sin",  "cos",   "sinh",
                                      "cosh",  "asin",    "acos",     "atan", "asinh", "acosh",
                                      "atanh", "exp",     "log",      "erf",  "powers"};
  std::vector<std::string> names;
  for (int index = first; index < end; ++index) {
    const Step& step = graph.steps[index];
    std::string name;
    if (step.kind == Step::Kind::apply && !is_piecewise_constant(step.function))
      name = function_names.at(static_cast<int>(step.function));
    else if (step.kind == Step::Kind::apply || step.kind == Step::Kind::choose)
      name = "branches";
    else if (step.kind == Step::Kind::add || step.kind == Step::Kind::subtract)
      name = "sums";
    else if (step.kind == Step::Kind::multiply)
      name = "products";
    else if (step.kind == Step::Kind::affine)
      name = "scaling";
    if (!name.empty() && !contains(names, name))
      names.push_back(name);
  }
  return names;
}

/// A layer whose biases are all zero is taken to have none.
long long n_weights_and_biases(const Graph& graph, const std::vector<int>& layers) {
  long long sum = 0;
  for (const int index : layers) {
    const Step& layer = graph.steps[index];
    const bool has_bias = std::ranges::any_of(layer.bias, [](double bias) { return bias != 0; });
    sum += count(layer.weights) + (has_bias ? layer.width : 0);
  }
  return sum;
}

} // namespace

std::string describe_architecture(const Graph& graph) {
  const std::string ends =
      fmt::format("{} and {}", counted(graph.inputs(), "input"), counted(graph.outputs(), "output"));
  if (graph.external)
    return fmt::format("A model with {}, which its own framework evaluates.", ends);
  std::vector<int> layers;
  std::vector<int> widths;
  for (int index = 0; index < count(graph.steps); ++index)
    if (graph.steps[index].kind == Step::Kind::dense) {
      layers.push_back(index);
      widths.push_back(graph.steps[index].width);
    }
  const long long n_numbers = n_weights_and_biases(graph, layers);
  const std::vector<std::string> activations = activations_in(graph, layers);
  if (activations.empty()) {
    std::string text = fmt::format("A graph with {}.", ends);
    if (!layers.empty())
      text += fmt::format(" Its dense layers have the widths {}, and {} weights and biases.",
                          fmt::join(widths, ", "), n_numbers);
    if (const std::vector<std::string> others = operations_in(graph, 0, count(graph.steps)); !others.empty())
      text += fmt::format(" Its other operations are: {}.", joined(others));
    return text;
  }
  std::string text = fmt::format(
      "A multilayer perceptron of the widths {}-{}, with {} weights and biases and the activation {}.",
      graph.steps[graph.steps[layers.front()].sources[0]].width, fmt::join(widths, "-"), n_numbers,
      joined(activations, " or "));
  if (const std::vector<std::string> before = operations_in(graph, 0, layers.front()); !before.empty())
    text += fmt::format(" Before its first layer come: {}.", joined(before));
  if (const std::vector<std::string> after = operations_in(graph, layers.back(), count(graph.steps));
      !after.empty())
    text += fmt::format(" After its last layer come: {}.", joined(after));
  return text;
}

} // namespace pinncheck::network
