#include "io/stored_numbers.h"

#include "support/containers.h"
#include "support/text.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <map>

namespace pinncheck::io {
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

std::optional<NumberType> number_type(std::string_view name) {
  static const std::map<NumberType, std::vector<std::string>> names{
      {NumberType::float16, {"float16", "f16", "torch.halfstorage"}},
      {NumberType::bfloat16, {"bf16", "torch.bfloat16storage"}},
      {NumberType::float32, {"float32", "float", "f32", "torch.floatstorage"}},
      {NumberType::float64, {"float64", "double", "f64", "torch.doublestorage"}},
      {NumberType::int8, {"int8", "char", "vtktypeint8", "i8"}},
      {NumberType::uint8, {"uint8", "unsigned_char", "vtktypeuint8", "u8"}},
      {NumberType::int16, {"int16", "uint16", "short", "unsigned_short", "vtktypeint16", "i16"}},
      {NumberType::int32,
       {"int32", "uint32", "int", "unsigned_int", "vtkidtype", "vtktypeint32", "vtktypeuint32", "i32",
        "torch.intstorage"}},
      {NumberType::int64,
       {"int64", "uint64", "long", "unsigned_long", "vtktypeint64", "vtktypeuint64", "i64",
        "torch.longstorage"}}};
  for (const auto& [type, own] : names)
    if (contains(own, lower_case(name)))
      return type;
  return std::nullopt;
}

std::vector<double> decode(std::string_view bytes, NumberType type, bool is_big_endian) {
  const int size = size_of(type);
  std::vector<double> values(bytes.size() / size);
  std::array<char, 8> word{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::copy_n(&bytes[i * size], size, word.begin());
    std::reverse(word.begin(), word.begin() + (is_big_endian ? size : 0));
    values[i] = decode_one(word.data(), type);
  }
  return values;
}

} // namespace pinncheck::io
