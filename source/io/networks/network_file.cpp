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

network::Network read_by_format(const std::string& bytes, const std::filesystem::path& path,
                                const std::string& activation) {
  const std::string source = path.string();
  const auto from_graph = [&](network::Graph graph, const std::string& inferred = "") {
    return network::Network{source, std::make_shared<const network::Graph>(std::move(graph)), inferred};
  };
  const auto from_weights = [&](const WeightFile& file) {
    InferredPerceptron perceptron = to_perceptron(file, activation);
    return from_graph(std::move(perceptron.graph), perceptron.description);
  };
  switch (format_of(bytes, path)) {
  case Format::zip: {
    ZipArchive archive(bytes);
    if (contains(archive.names(), "config.json"))
      return from_graph(
          read_keras_model(archive.read("config.json"), archive.read("model.weights.h5"), source));
    if (const std::optional<WeightFile> state_dict = read_pytorch_archive(archive))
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

network::Network read_network(const std::filesystem::path& path, const std::string& activation) {
  const std::string bytes = read_file(path, "network");
  try {
    return read_by_format(bytes, path, activation);
  } catch (const GraphError& error) {
    throw InputError(fmt::format("{}: {}.", path.string(), error.what()));
  }
}

} // namespace pinncheck::io
