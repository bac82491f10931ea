#include "io/networks/network_file.h"

#include "io/networks/keras.h"
#include "io/networks/onnx_reader.h"
#include "io/networks/perceptron.h"
#include "io/networks/state_dict.h"
#include "io/networks/zip_archive.h"
#include "support/containers.h"
#include "support/files.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

enum class Format { zip, safetensors, hdf5, pickle, msgpack, onnx };

/// By the first of the `bytes`, which must not be empty. For the two formats without a magic string the
/// extension counts too, so that a damaged file gets the right message. ONNX has no mark at all.
Format format_of(const std::string& bytes, const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().string());
  if (bytes.starts_with("PK"))
    return Format::zip;
  // Its first 8 bytes are a length, whose highest byte is zero, and then JSON begins.
  if (extension == ".safetensors" || (bytes.size() > 8 && bytes[7] == '\0' && bytes[8] == '{'))
    return Format::safetensors;
  if (bytes.starts_with("\x89HDF"))
    return Format::hdf5;
  if (bytes.starts_with("\x80"))
    return Format::pickle;
  // A map of 1 to 15 entries, or one with a 16-bit length. An ONNX model starts with none of these bytes.
  const auto first = static_cast<unsigned char>(bytes[0]);
  if ((first > 0x80 && first <= 0x8F) || first == 0xDE || extension == ".msgpack")
    return Format::msgpack;
  return Format::onnx;
}

/// Takes the numbers of these names out of `file`.
std::map<std::string, double> take_scalars(const std::vector<std::string>& names, WeightFile& file) {
  std::map<std::string, double> scalars;
  for (const std::string& name : names) {
    const auto tensor = std::ranges::find(file.tensors, name, &NamedTensor::name);
    if (tensor != file.tensors.end()) {
      if (tensor->array.elements.size() != 1)
        throw GraphError(fmt::format("'{}' holds {} numbers. Under [network] scalars, name a single one",
                                     name, tensor->array.elements.size()));
      scalars[name] = tensor->array.elements[0].constant;
      file.tensors.erase(tensor);
    } else if (file.unread_scalars.contains(name)) {
      scalars[name] = file.unread_scalars.at(name);
      std::erase(file.unread, name);
    }
  }
  return scalars;
}

/// Leaves the tensors of one network in `file`. The prefix "net1" is that of "net1.0.bias", and not of
/// "net10.0.bias".
void keep_selected(const WeightSelection& selection, WeightFile& file) {
  if (selection.prefix.empty())
    return;
  std::vector<NamedTensor> kept;
  for (NamedTensor& tensor : file.tensors) {
    const auto is_prefix = [&](const std::string& prefix) {
      const auto is_in_word = [&](std::size_t k) {
        return k < tensor.name.size() && std::isalnum(static_cast<unsigned char>(tensor.name[k])) != 0;
      };
      return tensor.name.starts_with(prefix) && !(is_in_word(prefix.size() - 1) && is_in_word(prefix.size()));
    };
    if (is_prefix(selection.prefix))
      kept.push_back(std::move(tensor));
    else if (std::ranges::none_of(selection.other_prefixes, is_prefix))
      file.unread.push_back(tensor.name);
  }
  if (kept.empty())
    throw GraphError(fmt::format(
        "no tensor's name starts with '{}'. Mend that prefix under [network] parts{}", selection.prefix,
        file.unread.empty()
            ? ""
            : fmt::format("; one name is '{}'", file.unread.back().substr(0, max_quoted_length))));
  file.tensors = std::move(kept);
}

network::Network read_by_format(const std::string& bytes, const std::filesystem::path& path,
                                const std::string& activation, const WeightSelection& selection) {
  const std::string source = path.string();
  const auto from_graph = [&](network::Graph graph) {
    if (!selection.prefix.empty())
      throw GraphError(
          "it holds one whole model, and a prefix is for a file of weights alone. Leave the prefix out");
    return network::Network{source, std::make_shared<const network::Graph>(std::move(graph))};
  };
  const auto from_weights = [&](WeightFile file) {
    const std::map<std::string, double> scalars = take_scalars(selection.scalars, file);
    keep_selected(selection, file);
    InferredPerceptron perceptron = to_perceptron(file, activation);
    return network::Network{source, std::make_shared<const network::Graph>(std::move(perceptron.graph)),
                            perceptron.description, scalars};
  };
  switch (format_of(bytes, path)) {
  case Format::zip: {
    ZipArchive archive(bytes);
    if (contains(archive.names(), "config.json"))
      return from_graph(
          read_keras_model(archive.read("config.json"), archive.read("model.weights.h5"), source));
    if (const std::optional<WeightFile> state_dict =
            read_pytorch_archive(archive, selection.prefix.empty() ? StateDicts::one : StateDicts::several))
      return from_weights(*state_dict);
    return from_weights(read_npz(archive));
  }
  case Format::safetensors: return from_weights(read_safetensors(bytes));
  case Format::hdf5: return from_weights(read_keras_weights(bytes, source));
  case Format::msgpack: return from_weights(read_flax(bytes));
  case Format::pickle:
    throw GraphError(
        "it is a bare pickle. Save the state dict with torch.save of PyTorch 1.6 or later. Or: " +
        pytorch_export_advice());
  case Format::onnx: break;
  }
  return from_graph(read_onnx(bytes, path));
}

} // namespace

network::Network read_network(const std::filesystem::path& path, const std::string& activation,
                              const WeightSelection& selection) {
  const std::string bytes = read_file(path, "network");
  try {
    return read_by_format(bytes, path, activation, selection);
  } catch (const GraphError& error) {
    throw InputError(fmt::format("{}: {}.", path.string(), error.what()));
  }
}

} // namespace pinncheck::io
