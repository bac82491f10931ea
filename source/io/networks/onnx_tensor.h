#pragma once

#include "io/networks/symbolic_array.h"
#include "support/limits.h"

#include <onnx/onnx_pb.h>

#include <filesystem>
#include <map>

namespace pinncheck::io {

/// Gives the numbers of stored tensors. External data is looked for in `folder`, and never outside it. Each
/// such file is read once.
class TensorReader {
public:
  explicit TensorReader(std::filesystem::path folder) : folder_(std::move(folder)) {}

  Array read(const onnx::TensorProto& tensor);

private:
  std::string_view external_bytes(const onnx::TensorProto& tensor, long long size);

  std::filesystem::path folder_;
  std::map<std::filesystem::path, std::string> files_;
  /// What further files may hold together.
  long long bytes_left_ = limits::file_bytes;
};

} // namespace pinncheck::io
