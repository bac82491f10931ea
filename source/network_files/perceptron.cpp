#include "network_files/perceptron.h"

#include "support/text.h"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <numeric>

namespace pinncheck {
namespace {

[[noreturn]] void not_plain(const std::string& reason) {
  throw GraphError(fmt::format("these are not the weights of a plain multilayer perceptron: {}. {}", reason,
                               export_advice()));
}

struct Layer {
  std::string name;
  /// (outputs, inputs)
  Array matrix = {};
  std::optional<Array> bias = {};
  /// Of weight normalisation: the length of each row.
  std::optional<Array> lengths = {};
};

/// Files a tensor under its layer, by how its name ends.
void add_tensor(const Weight& weight, std::vector<Layer>& layers) {
  enum class Use { matrix, transposed, bias, lengths };
  static const std::vector<std::pair<std::string, Use>> endings{
      {"parametrizations.weight.original0", Use::lengths},
      {"parametrizations.weight.original1", Use::matrix},
      {"weight_g", Use::lengths},
      {"weight_v", Use::matrix},
      {"weight", Use::matrix},
      {"kernel", Use::transposed},
      {"bias", Use::bias}};
  const auto ending = std::find_if(endings.begin(), endings.end(),
                                   [&](const auto& e) { return weight.name.ends_with(e.first); });
  if (ending == endings.end() || weight.array.elements.empty())
    not_plain(fmt::format("'{}' is not named as a layer's weight, kernel or bias", weight.name));
  if (!std::all_of(weight.array.elements.begin(), weight.array.elements.end(),
                   [](const Pick& p) { return std::isfinite(p.constant); }))
    throw GraphError(fmt::format(
        "tensor '{}' holds NaN or infinity: the training diverged. Give an earlier checkpoint", weight.name));
  const std::size_t stem = weight.name.size() - ending->first.size();
  const std::string name = weight.name.substr(0, stem == 0 ? 0 : stem - 1);
  auto layer = std::find_if(layers.begin(), layers.end(), [&](const Layer& l) { return l.name == name; });
  Layer& own = layer != layers.end() ? *layer : layers.emplace_back(Layer{name});
  if (ending->second == Use::bias || ending->second == Use::lengths)
    (ending->second == Use::bias ? own.bias : own.lengths) = weight.array;
  else if (weight.array.rank() == 2 && own.matrix.elements.empty())
    own.matrix = permuted(weight.array, ending->second == Use::matrix ? Shape{0, 1} : Shape{1, 0});
  else
    not_plain(fmt::format("'{}' is not the one matrix of a dense layer", weight.name));
}

/// A name as its letters, and the numbers between them.
std::pair<std::string, std::vector<double>> split_numbers(const std::string& name) {
  std::pair<std::string, std::vector<double>> parts;
  for (const char c : name) {
    const bool is_digit = c >= '0' && c <= '9';
    if (is_digit && (parts.first.empty() || parts.first.back() != '\0'))
      parts.second.push_back(0);
    if (!is_digit || parts.first.empty() || parts.first.back() != '\0')
      parts.first += is_digit ? '\0' : c;
    if (is_digit)
      parts.second.back() = 10 * parts.second.back() + (c - '0');
  }
  return parts;
}

bool chains(const std::vector<const Layer*>& layers) {
  return std::adjacent_find(layers.begin(), layers.end(), [](const Layer* a, const Layer* b) {
           return a->matrix.shape[0] != b->matrix.shape[1];
         }) == layers.end();
}

/// Layers whose names differ only in numbers run in the order of those. Such runs are chained by their
/// shapes, from the narrowest input; if that leaves a choice, nothing in the file settles it.
std::vector<const Layer*> in_order(const std::vector<Layer>& layers) {
  constexpr int most_runs = 7;
  std::map<std::string, std::multimap<std::vector<double>, const Layer*>> by_letters;
  for (const Layer& layer : layers)
    by_letters[split_numbers(layer.name).first].emplace(split_numbers(layer.name).second, &layer);
  if (count(by_letters) > most_runs)
    not_plain("the order of the layers cannot be told from their names");
  std::vector<int> order(by_letters.size());
  std::iota(order.begin(), order.end(), 0);
  std::multimap<long long, std::vector<const Layer*>> by_input;
  do {
    std::vector<const Layer*> chain;
    for (const int run : order)
      for (const auto& entry : std::next(by_letters.begin(), run)->second)
        chain.push_back(entry.second);
    if (chains(chain))
      by_input.emplace(chain[0]->matrix.shape[1], chain);
  } while (std::next_permutation(order.begin(), order.end()));
  if (by_input.empty())
    not_plain("the shapes of the layers form no chain");
  if (by_input.count(by_input.begin()->first) > 1)
    not_plain("the order of the layers cannot be told from their names and shapes");
  return by_input.begin()->second;
}

std::vector<double> matrix_of(const Layer& layer) {
  std::vector<double> values = known_values(layer.matrix);
  const long long columns = layer.matrix.shape[1];
  for (int row = 0; layer.lengths && row < count(layer.lengths->elements); ++row) {
    const auto first = values.begin() + row * columns;
    const double scale = layer.lengths->elements[row].constant /
                         std::sqrt(std::inner_product(first, first + columns, first, 0.0));
    std::transform(first, first + columns, first, [&](double x) { return scale * x; });
  }
  return values;
}

} // namespace

const std::vector<std::string>& activation_names() {
  static const std::vector<std::string> names{"tanh",      "sin",      "sigmoid", "silu", "gelu",
                                              "gelu_tanh", "softplus", "elu",     "relu"};
  return names;
}

Perceptron to_perceptron(const Weights& weights, const std::string& activation) {
  constexpr int most_tensors = 3000;
  if (weights.empty() || count(weights) > most_tensors)
    not_plain(fmt::format("there are {} tensors", weights.size()));
  std::vector<Layer> layers;
  for (const Weight& weight : weights)
    add_tensor(weight, layers);
  for (const Layer& layer : layers)
    if (layer.matrix.elements.empty() ||
        (layer.bias && count(layer.bias->elements) != layer.matrix.shape[0]) ||
        (layer.lengths && layer.lengths->shape != Shape{layer.matrix.shape[0], 1}))
      not_plain(
          fmt::format("layer '{}' has no matrix, or one that does not fit its other tensors", layer.name));
  const std::vector<const Layer*> chain = in_order(layers);
  Builder builder(static_cast<int>(chain[0]->matrix.shape[1]));
  Picks x = builder.input();
  std::vector<int> widths{count(x)};
  for (const Layer* layer : chain) {
    x = builder.dense(layer == chain[0] ? x : builder.activate(activation, x), matrix_of(*layer));
    x = layer->bias ? builder.add(x, layer->bias->elements) : x;
    widths.push_back(count(x));
  }
  return {builder.finish(x), fmt::format("{} with {}, from layer '{}' to '{}'", fmt::join(widths, "-"),
                                         activation, chain.front()->name, chain.back()->name)};
}

} // namespace pinncheck
