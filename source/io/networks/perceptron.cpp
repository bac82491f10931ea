#include "io/networks/perceptron.h"

#include "io/networks/layer_order.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

namespace pinncheck::io {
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
  check_trained(weight.name, weight.array);
  const std::size_t stem = weight.name.size() - ending->first.size();
  const std::string name = weight.name.substr(0, stem == 0 ? 0 : stem - 1);
  auto layer = std::find_if(layers.begin(), layers.end(), [&](const Layer& l) { return l.name == name; });
  Layer& own = layer != layers.end() ? *layer : layers.emplace_back(Layer{name});
  if (ending->second == Use::bias || ending->second == Use::lengths) {
    std::optional<Array>& place = ending->second == Use::bias ? own.bias : own.lengths;
    if (place)
      not_plain(fmt::format("layer '{}' has a second tensor of the kind of '{}'", name, weight.name));
    place = weight.array;
  } else if (weight.array.rank() == 2 && own.matrix.elements.empty()) {
    own.matrix = permuted(weight.array, ending->second == Use::matrix ? Shape{0, 1} : Shape{1, 0});
  } else {
    not_plain(fmt::format("'{}' is not the one matrix of a dense layer", weight.name));
  }
}

LayerOrder order_of(const std::vector<Layer>& layers, bool is_as_defined) {
  std::vector<LayerShape> shapes;
  for (const Layer& layer : layers)
    shapes.push_back({layer.name, layer.matrix.shape[1], layer.matrix.shape[0]});
  try {
    return order_layers(shapes, is_as_defined);
  } catch (const GraphError& error) {
    not_plain(error.what());
  }
}

std::string unread_note(const std::vector<std::string>& names) {
  constexpr int most_named = 40;
  constexpr int longest_name = 60;
  std::vector<std::string> quoted;
  for (int k = 0; k < std::min(count(names), most_named); ++k)
    quoted.push_back("'" + names[k].substr(0, longest_name) + "'");
  if (count(names) > most_named)
    quoted.push_back(fmt::format("{} more", count(names) - most_named));
  return fmt::format(
      "The file also holds what is not used here: {}. If the model scales its inputs, outputs or "
      "activations by that, write so under [network], or export it as ONNX",
      joined(quoted));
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
  if (weights.tensors.empty() || count(weights.tensors) > most_tensors)
    not_plain(fmt::format("there are {} tensors", weights.tensors.size()));
  std::vector<Layer> layers;
  for (const Weight& weight : weights.tensors)
    add_tensor(weight, layers);
  for (const Layer& layer : layers)
    if (layer.matrix.elements.empty() ||
        (layer.bias && count(layer.bias->elements) != layer.matrix.shape[0]) ||
        (layer.lengths && layer.lengths->shape != Shape{layer.matrix.shape[0], 1}))
      not_plain(
          fmt::format("layer '{}' has no matrix, or one that does not fit its other tensors", layer.name));
  const LayerOrder order = order_of(layers, weights.is_as_defined);
  std::vector<const Layer*> chain;
  for (const int index : order.layers)
    chain.push_back(&layers[index]);
  network::GraphBuilder builder(static_cast<int>(chain[0]->matrix.shape[1]));
  network::Operands x = builder.input();
  std::vector<int> widths{count(x)};
  for (const Layer* layer : chain) {
    x = builder.dense(layer == chain[0] ? x : builder.activate(activation, x), matrix_of(*layer));
    x = layer->bias ? builder.add(x, layer->bias->elements) : x;
    widths.push_back(count(x));
  }
  std::vector<std::string> sentences{fmt::format("{} with {}, from layer '{}' to '{}'",
                                                 fmt::join(widths, "-"), activation, chain.front()->name,
                                                 chain.back()->name)};
  if (!order.doubt.empty())
    sentences.push_back(order.doubt);
  if (!weights.unread.empty())
    sentences.push_back(unread_note(weights.unread));
  return {builder.finish(x), joined(sentences, ". ")};
}

} // namespace pinncheck::io
