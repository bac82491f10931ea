#pragma once

#include "io/networks/symbolic_array.h"

#include <string>

/// Files that hold weights alone. Their readers throw GraphError, and run nothing that a file holds.
namespace pinncheck::io {

struct Weight {
  std::string name;
  /// Its elements are constants.
  Array array;
};

struct Weights {
  /// In the order of the file.
  std::vector<Weight> tensors;
  /// Whether that is the order in which the model defines them. Most formats sort them by name.
  bool is_as_defined = false;
  /// The names of what else the file holds that the model may use.
  std::vector<std::string> unread = {};
};

Weights read_safetensors(const std::string& bytes);

/// What flax.serialization.to_bytes wrote: parameters, alone or in a training state.
Weights read_flax(const std::string& bytes);

/// An .npz file of NumPy, or what torch.save wrote: a state dict, alone or in a checkpoint.
Weights read_archive(const std::string& bytes);

/// Whether a checkpoint's entry of this name is a record of the training, such as "epoch".
bool is_bookkeeping(const std::string& name);

/// Refuses a tensor that holds NaN or infinity.
void check_trained(const std::string& name, const Array& tensor);

/// The lines of Python that export a model as ONNX, for messages.
std::string export_advice();

/// Stored numbers as an array. There must be as many as `shape` has.
Array array_of(const Shape& shape, const std::vector<double>& values);

} // namespace pinncheck::io
