#pragma once

#include "network/network.h"

#include <filesystem>
#include <memory>
#include <string>

namespace pinncheck::io {

/// Reads ONNX or a Keras 3 model, or weights alone from PyTorch, Flax, Keras, safetensors or NumPy, by what
/// the file holds. Weights alone need an `activation`, which is never guessed.
network::Network read_network(const std::filesystem::path& path, const std::string& activation = "");

} // namespace pinncheck::io
