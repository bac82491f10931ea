// The constants in an ONNX model: stored tensors, and the attributes of nodes.

#pragma once

#include "io/networks/symbolic_array.h"
#include "support/limits.h"

#include <onnx/onnx_pb.h>

#include <filesystem>
#include <map>
#include <optional>

namespace pinncheck::io {

/// Throws GraphError, or InputError if a file cannot be read.
class OnnxTensorReader {
public:
  /// A model may keep its larger tensors in other files, as *external data*. Those are looked for in the
  /// model's `folder`, and never outside it. Without a folder, they are refused.
  explicit OnnxTensorReader(std::optional<std::filesystem::path> folder) : folder_(std::move(folder)) {}

  /// Refuses NaN, and infinity unless it stands alone, as the open end of a Clip does.
  SymbolicArray read(const onnx::TensorProto& tensor);
  /// A number, a list of numbers or a tensor. Any other attribute gives an empty list.
  SymbolicArray read(const onnx::AttributeProto& attribute);

private:
  std::string_view external_bytes(const onnx::TensorProto& tensor, long long n_bytes);

  std::optional<std::filesystem::path> folder_;
  /// The content of each external file, which is read once.
  std::map<std::filesystem::path, std::string> files_;
  /// What further files may hold together.
  long long bytes_left_ = limits::file_bytes;
};

} // namespace pinncheck::io
