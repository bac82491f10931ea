#pragma once

#include "network_files/symbolic_array.h"

#include <onnx/onnx_pb.h>

#include <filesystem>

namespace pinncheck {

/// The numbers of a stored tensor. External data is looked for in `folder`, and never outside it.
Array read_tensor(const onnx::TensorProto& tensor, const std::filesystem::path& folder);

} // namespace pinncheck
