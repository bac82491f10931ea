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

/// What to take of a file of weights that holds more than one perceptron.
struct WeightSelection {
  /// How the names of the network's tensors start, and those of the other networks that are read from the
  /// file.
  std::string prefix = {};
  std::vector<std::string> other_prefixes = {};
  /// The names of learned numbers. Those that the file has go into `Network::scalars`.
  std::vector<std::string> scalars = {};
};

/// The format is told from the content. Weights alone, from PyTorch, Flax, Keras, safetensors or NumPy, need
/// the name of an `activation`, which is never guessed; other files ignore it. Throws an InputError that
/// names the file.
network::Network read_network(const std::filesystem::path& path, const std::string& activation = "",
                              const WeightSelection& selection = {});

} // namespace pinncheck::io
