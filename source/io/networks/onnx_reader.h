#pragma once

#include "network/graph.h"

#include <filesystem>
#include <string>

namespace pinncheck::io {

/// Lowers the ONNX model in `bytes`, which came from `path`. Several inputs or outputs are joined in order.
/// The first axis of an input counts the points, unless it is the only axis and of a fixed length up to 16.
/// A graph in which one point depends on another is refused.
network::Graph read_onnx(const std::string& bytes, const std::filesystem::path& path);

} // namespace pinncheck::io
