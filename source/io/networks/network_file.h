// Reads a network from a file of any format. This is the entry to the folder:
//   onnx_reader.h   ONNX, traced operator by operator on the arrays of symbolic_array.h
//   keras.h         models of Keras 3, traced layer by layer on the same arrays
//   weights.h       files of weights alone, of which perceptron.h makes a network

#pragma once

#include "network/network.h"

#include <filesystem>
#include <memory>
#include <string>

namespace pinncheck::io {

/// The format is told from the content. Weights alone, from PyTorch, Flax, Keras, safetensors or NumPy, need
/// the name of an `activation`, which is never guessed; other files ignore it. Throws an InputError that
/// names the file.
network::Network read_network(const std::filesystem::path& path, const std::string& activation = "");

} // namespace pinncheck::io
