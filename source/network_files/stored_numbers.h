#pragma once

#include <string_view>
#include <vector>

namespace pinncheck {

/// How a file stores a number. All are little-endian.
enum class NumberType { float16, bfloat16, float32, float64, int8, uint8, int16, int32, int64 };

int size_of(NumberType type);

/// The numbers in `bytes`, widened. A last incomplete one is left out.
std::vector<double> decode(std::string_view bytes, NumberType type);

/// The most numbers that one tensor may hold, and the most that a network may.
constexpr long long most_tensor_elements = 20'000'000;
constexpr long long most_parameters = 50'000'000;

} // namespace pinncheck
