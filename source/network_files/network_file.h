#pragma once

#include "network/program.h"

#include <filesystem>
#include <memory>
#include <string>

namespace pinncheck {

struct Network {
  /// The file's name, for messages.
  std::string source;
  std::shared_ptr<const Program> program;
  /// For a file of weights alone: the architecture that was inferred.
  std::string inferred = {};
};

/// Reads ONNX or a Keras 3 model, or weights alone from PyTorch, Flax, Keras, safetensors or NumPy, by what
/// the file holds. Weights alone need an `activation`, which is never guessed.
Network read_network(const std::filesystem::path& path, const std::string& activation = "");

} // namespace pinncheck
