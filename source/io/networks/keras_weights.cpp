#include "io/hdf5_file.h"
#include "io/networks/keras.h"
#include "support/containers.h"

#include <fmt/format.h>

#include <set>

namespace pinncheck::io {
namespace {

constexpr int most_arrays = 3000;

bool is_of_training(const std::string& path) {
  const std::string wrapped = "/" + path + "/";
  const auto has = [&](std::string_view part) { return wrapped.find(part) != std::string::npos; };
  return has("/optimizer/") || has("/metrics/") || has("/_metrics/") || has("/seed_generator/");
}

/// A layer in a list is named after its class, and from the second on numbered: "layers/dense_1" is a
/// "dense".
std::string class_of(const std::string& layer) {
  const std::string last = layer.substr(layer.rfind('/') + 1);
  const std::size_t stem = last.find_last_not_of("0123456789");
  return stem != std::string::npos && last[stem] == '_' ? last.substr(0, stem) : last;
}

} // namespace

std::string keras_export_advice() {
  return "Export the model as ONNX, which holds what it computes:\n"
         "    model.export(\"network.onnx\", format=\"onnx\")\n"
         "Then give that file";
}

Weights keras_variables(const std::string& bytes, const std::string& source) {
  const Hdf5File file(bytes, source);
  Weights weights;
  std::set<std::string> bare_layers;
  long long left = limits::parameters;
  for (const auto& [path, kind] : file.members()) {
    if (is_of_training(path))
      continue;
    if (kind == Hdf5Member::Kind::group) {
      if (path.ends_with("/vars"))
        bare_layers.insert(path.substr(0, path.size() - 5));
      continue;
    }
    const std::size_t vars = ("/" + path).rfind("/vars/");
    if (vars == std::string::npos || kind != Hdf5Member::Kind::dataset)
      throw GraphError(
          fmt::format("'{}' is not where Keras 3 keeps a weight. Load the model in Keras 3, and save "
                      "it as .keras or .weights.h5",
                      path));
    if (count(weights.tensors) == most_arrays)
      throw GraphError(fmt::format("it has more than the limit of {} arrays", most_arrays));
    const Hdf5Array stored = file.array(path, std::min(left, limits::tensor_elements));
    left -= count(stored.values);
    weights.tensors.push_back({path, array_of(stored.shape, stored.values)});
  }
  for (const std::string& layer : bare_layers)
    if (std::none_of(weights.tensors.begin(), weights.tensors.end(),
                     [&](const Weight& weight) { return weight.name.starts_with(layer + "/"); }))
      weights.unread.push_back(layer);
  return weights;
}

Weights read_keras_weights(const std::string& bytes, const std::string& source) {
  const auto not_plain = [](const std::string& what) {
    return GraphError(
        fmt::format("these are not the weights of a plain multilayer perceptron: '{}' belongs to no "
                    "chain of dense layers. Save the whole model as .keras. Or: {}",
                    what, keras_export_advice()));
  };
  Weights weights = keras_variables(bytes, source);
  const std::set<std::string> harmless{"input_layer", "activation", "dropout", "flatten",
                                       "identity",    "re_lu",      "elu"};
  const std::set<std::string> joining{"add",         "subtract", "multiply", "average",
                                      "concatenate", "dot",      "maximum",  "minimum"};
  std::erase_if(weights.unread, [&](const std::string& layer) { return harmless.contains(class_of(layer)); });
  for (const std::string& layer : weights.unread)
    if (joining.contains(class_of(layer)))
      throw not_plain(layer);
  for (Weight& weight : weights.tensors) {
    const bool is_kernel = weight.name.ends_with("/vars/0") && weight.array.rank() == 2;
    const bool is_bias = weight.name.ends_with("/vars/1") && weight.array.rank() == 1;
    if (!is_kernel && !is_bias)
      throw not_plain(weight.name);
    // The first of each class in a list is numbered too, so that it sorts first.
    std::string name = weight.name.substr(0, weight.name.size() - 6);
    for (const std::string_view first : {"/dense/", "/sequential/", "/functional/"})
      for (std::size_t at = name.find(first); at != std::string::npos; at = name.find(first))
        name.insert(at + first.size() - 1, "_0");
    // In the model's own list, a layer of another class may do anything with its matrix.
    const std::string layer = name.substr(0, name.size() - 1);
    if (layer.starts_with("layers/") && std::count(layer.begin(), layer.end(), '/') == 1 &&
        class_of(layer) != "dense")
      throw not_plain(layer);
    weight.name = name + (is_kernel ? "kernel" : "bias");
  }
  return weights;
}

} // namespace pinncheck::io
