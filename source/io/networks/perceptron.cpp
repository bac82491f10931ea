#include "io/networks/perceptron.h"

#include "io/networks/layer_order.h"
#include "network/dense_layers.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <span>

namespace pinncheck::io {
namespace {

[[noreturn]] void refuse_as_no_perceptron(const std::string& reason) {
  throw GraphError(fmt::format("these are not the weights of a plain multilayer perceptron: {}. If the file "
                               "holds several networks, name each under [network.parts]. {}",
                               reason, pytorch_export_advice()));
}

network::Activation checked_activation(const std::string& name) {
  if (const std::optional<network::Activation> activation = network::parse_activation(name))
    return *activation;
  const std::string fault =
      name.empty() ? "the activation is never guessed." : "there is no activation '" + name + "'.";
  throw GraphError(fmt::format(
      "the file holds weights alone, and {}{} Give it as --activation, or as activation under [network]: {}",
      fault, suggestion(name, network::activation_names()), joined(network::activation_names())));
}

/// The tensors whose names differ in their ending alone.
struct StoredLayer {
  std::string name;
  /// [outputs, inputs]
  std::optional<SymbolicArray> matrix = {};
  std::optional<SymbolicArray> bias = {};
  /// With weight normalisation, the matrix gives the direction of each row, and this its Euclidean norm.
  std::optional<SymbolicArray> row_norms = {};
};

enum class Role { matrix, transposed_matrix, bias, row_norms };

struct NameEnding {
  std::string_view text;
  Role role;
};

/// PyTorch has two spellings of weight normalisation. Its "weight" is [outputs, inputs], and the "kernel" of
/// Flax and Keras is [inputs, outputs].
constexpr std::array<NameEnding, 7> name_endings{{{"parametrizations.weight.original0", Role::row_norms},
                                                  {"parametrizations.weight.original1", Role::matrix},
                                                  {"weight_g", Role::row_norms},
                                                  {"weight_v", Role::matrix},
                                                  {"weight", Role::matrix},
                                                  {"kernel", Role::transposed_matrix},
                                                  {"bias", Role::bias}}};

void add_to_layer(const NamedTensor& tensor, Role role, StoredLayer& layer) {
  if (role == Role::bias || role == Role::row_norms) {
    std::optional<SymbolicArray>& place = role == Role::bias ? layer.bias : layer.row_norms;
    if (place)
      refuse_as_no_perceptron(
          fmt::format("layer '{}' has a second tensor of the kind of '{}'", layer.name, tensor.name));
    place = tensor.array;
    return;
  }
  if (tensor.array.rank() != 2 || layer.matrix)
    refuse_as_no_perceptron(fmt::format("'{}' is not the one matrix of a dense layer", tensor.name));
  layer.matrix = role == Role::matrix ? tensor.array : permuted(tensor.array, {1, 0});
}

/// In the order of the file. Each has a matrix, and its other tensors fit that.
std::vector<StoredLayer> group_into_layers(const std::vector<NamedTensor>& tensors) {
  if (tensors.empty() || count(tensors) > max_tensors)
    refuse_as_no_perceptron(fmt::format("there are {} tensors", tensors.size()));
  std::vector<StoredLayer> layers;
  for (const NamedTensor& tensor : tensors) {
    const auto ending = std::ranges::find_if(
        name_endings, [&](const NameEnding& known) { return tensor.name.ends_with(known.text); });
    if (ending == name_endings.end() || tensor.array.elements.empty())
      refuse_as_no_perceptron(
          fmt::format("'{}' is not named as a layer's weight, kernel or bias{}", tensor.name,
                      tensor.array.elements.size() == 1
                          ? ". If it is a learned constant of the equations, name it under [network] scalars"
                          : ""));
    check_finite(tensor);
    std::string name = tensor.name.substr(0, tensor.name.size() - ending->text.size());
    if (!name.empty())
      name.pop_back(); // The separator before the ending, such as "." or "/".
    const auto found = std::ranges::find(layers, name, &StoredLayer::name);
    add_to_layer(tensor, ending->role,
                 found != layers.end() ? *found : layers.emplace_back(StoredLayer{name}));
  }
  for (const StoredLayer& layer : layers)
    if (!layer.matrix || (layer.bias && count(layer.bias->elements) != layer.matrix->shape[0]) ||
        (layer.row_norms && layer.row_norms->shape != ArrayShape{layer.matrix->shape[0], 1}))
      refuse_as_no_perceptron(
          fmt::format("layer '{}' has no matrix, or one that does not fit its other tensors", layer.name));
  return layers;
}

LayerOrder order_of(const std::vector<StoredLayer>& layers, TensorOrder file_order) {
  std::vector<LayerShape> shapes;
  for (const StoredLayer& layer : layers)
    shapes.push_back(
        {.name = layer.name, .n_inputs = layer.matrix->shape[1], .n_outputs = layer.matrix->shape[0]});
  try {
    return order_layers(shapes, file_order);
  } catch (const GraphError& error) {
    refuse_as_no_perceptron(error.what());
  }
}

void scale_to_norm(std::span<double> row, double norm) {
  const double scale = norm / std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0));
  for (double& weight : row) {
    weight *= scale;
    if (!std::isfinite(weight))
      refuse_non_finite_constants();
  }
}

DenseLayer dense_layer_of(const StoredLayer& stored) {
  DenseLayer layer{.n_inputs = static_cast<int>(stored.matrix->shape[1]),
                   .n_outputs = static_cast<int>(stored.matrix->shape[0]),
                   .weights = known_values(*stored.matrix)};
  if (stored.bias)
    layer.bias = known_values(*stored.bias);
  if (stored.row_norms)
    for (int row = 0; row < layer.n_outputs; ++row)
      scale_to_norm(std::span(layer.weights).subspan(row * layer.n_inputs, layer.n_inputs),
                    stored.row_norms->elements[row].constant);
  return layer;
}

std::string unread_warning(const std::vector<std::string>& names) {
  constexpr int max_listed = 40; // So that the warning stays a few lines long.
  std::vector<std::string> quoted;
  for (int k = 0; k < std::min(count(names), max_listed); ++k)
    quoted.push_back("'" + names[k].substr(0, max_quoted_length) + "'");
  if (count(names) > max_listed)
    quoted.push_back(fmt::format("{} more", count(names) - max_listed));
  return fmt::format(
      "The file also holds what is not used here: {}. If the model uses that to scale its inputs or outputs, "
      "write the scaling in [network] inputs or outputs. If it scales its activations, export it as ONNX",
      joined(quoted));
}

} // namespace

InferredPerceptron to_perceptron(const WeightFile& file, const std::string& activation_name) {
  const network::Activation activation = checked_activation(activation_name);
  const std::vector<StoredLayer> stored = group_into_layers(file.tensors);
  const LayerOrder order = order_of(stored, file.order);
  std::vector<DenseLayer> layers;
  for (const int index : order.layers)
    layers.push_back(dense_layer_of(stored[index]));

  std::vector<int> widths{layers.front().n_inputs};
  for (const DenseLayer& layer : layers)
    widths.push_back(layer.n_outputs);
  std::string description =
      fmt::format("{} with {}, from layer '{}' to '{}'", fmt::join(widths, "-"), name_of(activation),
                  stored[order.layers.front()].name, stored[order.layers.back()].name);
  if (order.doubt)
    description += ". " + *order.doubt;
  if (!file.unread.empty())
    description += ". " + unread_warning(file.unread);
  return {network::chain_dense_layers(std::move(layers), activation), description};
}

} // namespace pinncheck::io
