#include "network_files/network_file.h"

#include "network_files/onnx_reader.h"
#include "network_files/perceptron.h"
#include "support/files.h"
#include "support/text.h"

#include <fmt/format.h>

#include "support/errors.h"

#include <algorithm>
#include <cmath>

namespace pinncheck {
namespace {

/// Constants that were folded may have become NaN although no stored one is.
void check_finite(const Program& program, const std::string& source) {
  const auto finite = [](double x) { return std::isfinite(x); };
  for (const Step& step : program.steps) {
    // A clip with an open end subtracts an infinite bound.
    const bool may_be_infinite = step.kind == Step::Kind::affine;
    if (!std::all_of(step.weights.begin(), step.weights.end(), finite) ||
        std::any_of(step.bias.begin(), step.bias.end(),
                    [&](double x) { return may_be_infinite ? std::isnan(x) : !finite(x); }))
      throw InputError(source +
                       ": the network's constants give NaN or infinity. Export an earlier checkpoint.");
  }
}

/// Nothing if the bytes are to be read as ONNX.
std::optional<Weights> weights_in(const std::string& bytes, const std::string& extension) {
  if (bytes.starts_with("PK"))
    return read_archive(bytes);
  if (extension == ".safetensors" || (bytes.size() > 8 && bytes[7] == '\0' && bytes[8] == '{'))
    return read_safetensors(bytes);
  if (bytes.starts_with("\x80") || bytes.starts_with("\x89HDF"))
    throw GraphError("it is a bare pickle or an HDF5 file. Save the state dict with torch.save of PyTorch "
                     "1.6 or later. Or: " +
                     export_advice());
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

} // namespace

Network read_network(const std::filesystem::path& path, const std::string& activation) {
  const std::string bytes = read_file(path, "network");
  Perceptron found;
  try {
    const auto weights = weights_in(bytes, lower_case(path.extension().string()));
    found = weights ? to_perceptron(*weights, known_activation(activation, path.string()))
                    : Perceptron{read_onnx(bytes, path), ""};
  } catch (const GraphError& error) {
    throw InputError(fmt::format("{}: {}.", path.string(), error.what()));
  }
  check_finite(found.program, path.string());
  return {path.string(), std::make_shared<const Program>(std::move(found.program)), found.description};
}

} // namespace pinncheck
