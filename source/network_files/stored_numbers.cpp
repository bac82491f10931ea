#include "network_files/stored_numbers.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace pinncheck {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class Stored>
Stored load(const char* bytes) {
  Stored value{};
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

double from_half(unsigned bits) {
  const int exponent = static_cast<int>((bits >> 10U) & 31U);
  const unsigned fraction = bits & 1023U;
  double size = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
  if (exponent == 31)
    size = fraction == 0 ? INFINITY : NAN;
  return (bits >> 15U) != 0 ? -size : size;
}

double decode_one(const char* bytes, NumberType type) {
  switch (type) {
  case NumberType::float16: return from_half(load<std::uint16_t>(bytes));
  case NumberType::bfloat16: return std::bit_cast<float>(std::uint32_t{load<std::uint16_t>(bytes)} << 16U);
  case NumberType::float32: return load<float>(bytes);
  case NumberType::float64: return load<double>(bytes);
  case NumberType::int8: return load<std::int8_t>(bytes);
  case NumberType::uint8: return load<std::uint8_t>(bytes);
  case NumberType::int16: return load<std::int16_t>(bytes);
  case NumberType::int32: return load<std::int32_t>(bytes);
  case NumberType::int64: break;
  }
  return static_cast<double>(load<std::int64_t>(bytes));
}

} // namespace

int size_of(NumberType type) {
  switch (type) {
  case NumberType::int8:
  case NumberType::uint8: return 1;
  case NumberType::float16:
  case NumberType::bfloat16:
  case NumberType::int16: return 2;
  case NumberType::float32:
  case NumberType::int32: return 4;
  case NumberType::float64:
  case NumberType::int64: break;
  }
  return 8;
}

std::vector<double> decode(std::string_view bytes, NumberType type) {
  std::vector<double> values(bytes.size() / size_of(type));
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = decode_one(&bytes[i * size_of(type)], type);
  return values;
}

} // namespace pinncheck
