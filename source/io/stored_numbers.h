#pragma once

#include <bit>
#include <optional>
#include <string_view>
#include <vector>

/// The binary numbers in files of meshes and networks.
namespace pinncheck::io {

/// How a file stores a number. The floating-point types come before the integers.
enum class NumberType { float16, bfloat16, float32, float64, int8, uint8, int16, int32, int64 };

constexpr bool is_integer_type(NumberType type) {
  return type > NumberType::float64;
}

/// In bytes.
int size_of(NumberType type);

/// The type that VTK, safetensors or PyTorch call `name`, in any letter case; nothing for any other. An
/// unsigned type of more than one byte gives the signed one, so the upper half of its range reads as
/// negative.
std::optional<NumberType> number_type(std::string_view name);

/// The numbers in `bytes`. A last incomplete one is left out. All are exact, but for integers beyond 2^53.
std::vector<double> decode(std::string_view bytes, NumberType type,
                           std::endian byte_order = std::endian::little);

} // namespace pinncheck::io
