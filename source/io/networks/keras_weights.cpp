#include "io/hdf5_file.h"
#include "io/networks/keras.h"
#include "support/containers.h"

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>

#include <set>

namespace pinncheck::io {
namespace {

/// Whether one of the parts of the path is `group`.
bool lies_in(const std::string& path, const std::string& group) {
  return boost::contains("/" + path + "/", "/" + group + "/");
}

bool is_training_state(const std::string& path) {
  return lies_in(path, "optimizer") || lies_in(path, "metrics") || lies_in(path, "_metrics") ||
         lies_in(path, "seed_generator");
}

/// "layers/dense" for "layers/dense/vars" and for "layers/dense/vars/0".
std::string layer_of(const std::string& path) {
  return path.substr(0, path.rfind("/vars"));
}

/// A layer in a list is named after its class, and from the second on numbered: "layers/dense_1" is a
/// "dense".
std::string class_of(const std::string& layer) {
  const std::string name = layer.substr(layer.rfind('/') + 1);
  const std::size_t before_number = name.find_last_not_of("0123456789");
  return before_number != std::string::npos && name[before_number] == '_' ? name.substr(0, before_number)
                                                                          : name;
}

/// Gives the first layer of a class in a list the number 0, so that it is ordered before "dense_1".
std::string with_first_layers_numbered(std::string path) {
  for (const std::string_view first : {"/dense/", "/sequential/", "/functional/"})
    for (std::size_t at = path.find(first); at != std::string::npos; at = path.find(first))
      path.insert(at + first.size() - 1, "_0");
  return path;
}

[[noreturn]] void refuse_as_no_perceptron(const std::string& path) {
  throw GraphError(
      fmt::format("these are not the weights of a plain multilayer perceptron: '{}' belongs to no "
                  "chain of dense layers. Save the whole model as .keras. Or: {}",
                  path, keras_export_advice()));
}

} // namespace

std::string keras_export_advice() {
  return "Export the model as ONNX, which holds what it computes:\n"
         "    model.export(\"network.onnx\", format=\"onnx\")\n"
         "Then give that file";
}

WeightFile read_keras_variables(const std::string& bytes, const std::string& source) {
  const Hdf5File hdf5(bytes, source);
  WeightFile file;
  std::set<std::string> layers;
  long long parameters_left = limits::parameters;
  for (const auto& [path, kind] : hdf5.members()) {
    if (is_training_state(path))
      continue;
    if (kind == Hdf5Member::Kind::group) {
      if (path.ends_with("/vars"))
        layers.insert(layer_of(path));
      continue;
    }
    if (!boost::contains("/" + path, "/vars/") || kind != Hdf5Member::Kind::dataset)
      throw GraphError(
          fmt::format("'{}' is not where Keras 3 keeps a weight. Load the model in Keras 3, and save "
                      "it as .keras or .weights.h5",
                      path));
    if (count(file.tensors) == max_tensors)
      throw GraphError(fmt::format("it has more than the limit of {} arrays", max_tensors));
    const Hdf5Array stored = hdf5.array(path, std::min(parameters_left, limits::tensor_elements));
    parameters_left -= count(stored.values);
    file.tensors.push_back({path, constant_array(stored.shape, stored.values)});
  }
  for (const std::string& layer : layers)
    if (std::ranges::none_of(file.tensors,
                             [&](const NamedTensor& tensor) { return tensor.name.starts_with(layer + "/"); }))
      file.unread.push_back(layer);
  return file;
}

WeightFile read_keras_weights(const std::string& bytes, const std::string& source) {
  // Of the layers without variables, the first kind belongs in a plain perceptron, and the second proves that
  // the model is none. Any other, such as a Lambda, is left for a warning.
  const std::set<std::string> harmless{"input_layer", "activation", "dropout", "flatten",
                                       "identity",    "re_lu",      "elu"};
  const std::set<std::string> merging{"add",         "subtract", "multiply", "average",
                                      "concatenate", "dot",      "maximum",  "minimum"};
  WeightFile file = read_keras_variables(bytes, source);
  std::erase_if(file.unread, [&](const std::string& layer) { return harmless.contains(class_of(layer)); });
  for (const std::string& layer : file.unread)
    if (merging.contains(class_of(layer)))
      refuse_as_no_perceptron(layer);
  for (NamedTensor& tensor : file.tensors) {
    const bool is_kernel = tensor.name.ends_with("/vars/0") && tensor.array.rank() == 2;
    const bool is_bias = tensor.name.ends_with("/vars/1") && tensor.array.rank() == 1;
    if (!is_kernel && !is_bias)
      refuse_as_no_perceptron(tensor.name);
    // In the model's own list the name tells the class, and another class than Dense may do anything with its
    // matrix. Elsewhere a layer is named after the attribute that holds it.
    const std::string layer = layer_of(with_first_layers_numbered(tensor.name));
    const bool is_in_list = layer.starts_with("layers/") && std::ranges::count(layer, '/') == 1;
    if (is_in_list && class_of(layer) != "dense")
      refuse_as_no_perceptron(layer);
    tensor.name = layer + (is_kernel ? "/kernel" : "/bias");
  }
  return file;
}

} // namespace pinncheck::io
