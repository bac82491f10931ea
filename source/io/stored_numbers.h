#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace pinncheck::io {

/// How a file stores a number. Whole numbers come after float64.
enum class NumberType { float16, bfloat16, float32, float64, int8, uint8, int16, int32, int64 };

int size_of(NumberType type);

/// The type that VTK, safetensors or PyTorch call `name`. Unsigned words are read as signed ones.
std::optional<NumberType> number_type(std::string_view name);

/// The numbers in `bytes`, widened. A last incomplete one is left out.
std::vector<double> decode(std::string_view bytes, NumberType type, bool is_big_endian = false);

} // namespace pinncheck::io
