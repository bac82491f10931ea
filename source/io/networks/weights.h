// Files that hold weights alone: named tensors, and nothing on what is computed from them. perceptron.h makes
// a network of those. The readers run nothing that a file holds, and throw GraphError.

#pragma once

#include "io/networks/symbolic_array.h"
#include "io/stored_numbers.h"

#include <map>
#include <optional>
#include <string>

namespace pinncheck::io {

class ZipArchive;

struct NamedTensor {
  std::string name;
  /// Its elements are constants.
  SymbolicArray array;
};

/// Whether a file lists its tensors in the order in which the model defines them. Most formats sort them by
/// name.
enum class TensorOrder { arbitrary, as_defined };

struct WeightFile {
  /// In the order of the file.
  std::vector<NamedTensor> tensors = {};
  TensorOrder order = TensorOrder::arbitrary;
  /// The names of what else the file holds that the model may use, for a warning.
  std::vector<std::string> unread = {};
  /// Those of them that are single numbers.
  std::map<std::string, double> unread_scalars = {};
};

/// Far above the number of tensors of any physics-informed network. Some searches are quadratic in it.
constexpr int max_tensors = 3000;
/// A name from a file is cut to this length in a message.
constexpr int max_quoted_length = 60;

WeightFile read_safetensors(const std::string& bytes);

/// What flax.serialization.to_bytes wrote: parameters, alone or in a training state.
WeightFile read_flax(const std::string& bytes);

/// What numpy.savez wrote; and one of the .npy files in that, which `name` names in errors.
WeightFile read_npz(ZipArchive& archive);
SymbolicArray read_npy(const std::string& name, const std::string& bytes);

/// Whether a checkpoint's entry of this name, such as "epoch", is a record of the training, which no model
/// uses.
bool is_training_record(const std::string& name);

/// For unsigned integers that were decoded as the signed `type`: gives the large ones their true values.
void restore_unsigned(std::vector<double>& values, NumberType type);

/// Refuses a tensor that holds NaN or infinity.
void check_finite(const NamedTensor& tensor);

/// For messages: how to export a PyTorch model as ONNX.
std::string pytorch_export_advice();

} // namespace pinncheck::io
