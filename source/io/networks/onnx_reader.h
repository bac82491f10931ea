// Reads an ONNX model as the function that it computes for one point.

#pragma once

#include "network/graph.h"

#include <filesystem>
#include <string>
#include <string_view>

namespace pinncheck::io {

/// The graph of the model in `bytes`, which came from the file `path`. External data is looked for beside
/// that.
///
/// Several inputs or outputs are joined in order. The first axis of an input counts the points, unless it is
/// the only axis and of a fixed length up to 16. Throws an InputError that starts with the path if the model
/// is damaged or unsupported, or if its output at one point depends on another point.
network::Graph read_onnx(std::string_view bytes, const std::filesystem::path& path);

/// The same for a model that lies in memory alone. It opens no file, and so refuses external data.
network::Graph read_onnx(std::string_view bytes);

} // namespace pinncheck::io
