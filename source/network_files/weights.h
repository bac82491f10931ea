#pragma once

#include "network_files/symbolic_array.h"

#include <string>

/// Files that hold weights alone. Their readers throw GraphError, and run nothing that a file holds.
namespace pinncheck {

struct Weight {
  std::string name;
  /// Its elements are constants.
  Array array;
};

/// In the order of the file.
using Weights = std::vector<Weight>;

Weights read_safetensors(const std::string& bytes);

/// An .npz file of NumPy, or what torch.save wrote: a state dict, alone or in a checkpoint.
Weights read_archive(const std::string& bytes);

/// The lines of Python that export a model as ONNX, for messages.
std::string export_advice();

/// Stored numbers as an array. There must be as many as `shape` has.
Array array_of(const Shape& shape, const std::vector<double>& values);

} // namespace pinncheck
