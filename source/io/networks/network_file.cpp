#include "io/networks/network_file.h"

#include "io/networks/keras.h"
#include "io/networks/onnx_reader.h"
#include "io/networks/perceptron.h"
#include "io/networks/zip_archive.h"
#include "support/files.h"
#include "support/text.h"

#include <fmt/format.h>

#include "support/containers.h"
#include "support/errors.h"

#include <algorithm>
#include <cmath>

namespace pinncheck::io {
namespace {

/// Constants that were folded may have become NaN although no stored one is.
void check_finite(const network::Graph& graph, const std::string& source) {
  const auto finite = [](double x) { return std::isfinite(x); };
  for (const network::Step& step : graph.steps) {
    // A clip with an open end subtracts an infinite bound.
    const bool may_be_infinite = step.kind == network::Step::Kind::affine;
    if (!std::all_of(step.weights.begin(), step.weights.end(), finite) ||
        std::any_of(step.bias.begin(), step.bias.end(),
                    [&](double x) { return may_be_infinite ? std::isnan(x) : !finite(x); }))
      throw InputError(source +
                       ": the network's constants give NaN or infinity. Export an earlier checkpoint.");
  }
}

/// Nothing if the bytes are to be read as ONNX.
std::optional<Weights> weights_in(const std::string& bytes, const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().string());
  if (bytes.starts_with("PK"))
    return read_archive(bytes);
  if (extension == ".safetensors" || (bytes.size() > 8 && bytes[7] == '\0' && bytes[8] == '{'))
    return read_safetensors(bytes);
  if (bytes.starts_with("\x89HDF"))
    return read_keras_weights(bytes, path.string());
  if (bytes.starts_with("\x80"))
    throw GraphError(
        "it is a bare pickle. Save the state dict with torch.save of PyTorch 1.6 or later. Or: " +
        export_advice());
  // A map of msgpack starts with one of these bytes, and an ONNX model with none.
  const auto first = static_cast<unsigned char>(bytes[0]);
  if ((first > 0x80 && first <= 0x8F) || first == 0xDE || extension == ".msgpack")
    return read_flax(bytes);
  return std::nullopt;
}

std::string known_activation(const std::string& given, const std::string& source) {
  std::string name = lower_case(given) == "swish" ? "silu" : lower_case(given);
  if (!contains(activation_names(), name))
    throw InputError(fmt::format(
        "{}: the file holds weights alone, and {}{} Give it as --activation, or as activation under "
        "[network]: {}.",
        source, name.empty() ? "the activation is never guessed." : "there is no activation '" + given + "'.",
        suggestion(name, activation_names()), joined(activation_names())));
  return name;
}

/// The description is empty if the file says what the network computes.
Perceptron network_in(const std::string& bytes, const std::filesystem::path& path,
                      const std::string& activation) {
  if (bytes.starts_with("PK"))
    if (Zip zip(bytes); contains(zip.names(), "config.json"))
      return {read_keras_model(zip.read("config.json"), zip.read("model.weights.h5"), path.string()), ""};
  if (const auto weights = weights_in(bytes, path))
    return to_perceptron(*weights, known_activation(activation, path.string()));
  return {read_onnx(bytes, path), ""};
}

} // namespace

network::Network read_network(const std::filesystem::path& path, const std::string& activation) {
  const std::string bytes = read_file(path, "network");
  Perceptron found;
  try {
    found = network_in(bytes, path, activation);
  } catch (const GraphError& error) {
    throw InputError(fmt::format("{}: {}.", path.string(), error.what()));
  }
  check_finite(found.graph, path.string());
  return {path.string(), std::make_shared<const network::Graph>(std::move(found.graph)), found.description};
}

} // namespace pinncheck::io
