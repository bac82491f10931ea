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

/// IEEE 754 binary16 has a sign bit, 5 bits of exponent e and 10 of fraction f. Its magnitude is
///   (2^10 + f) 2^(e - 25)   for 0 < e < 31,
///   f 2^-24                 for e = 0,
/// and for e = 31 infinity if f = 0, or else NaN.
double from_float16(unsigned bits) {
  const bool is_negative = (bits >> 15U) != 0;
  const int e = static_cast<int>((bits >> 10U) & 0x1FU);
  const unsigned f = bits & 0x3FFU;
  double magnitude = e == 0 ? std::ldexp(f, -24) : std::ldexp(1024 + f, e - 25);
  if (e == 31)
    magnitude = f == 0 ? INFINITY : NAN;
  return is_negative ? -magnitude : magnitude;
}

/// A bfloat16 is the upper half of a float32.
double from_bfloat16(std::uint32_t bits) {
  return std::bit_cast<float>(bits << 16U);
}

/// `bytes` are little-endian.
double decode_one(const char* bytes, NumberType type) {
  switch (type) {
  case NumberType::float16: return from_float16(load<std::uint16_t>(bytes));
  case NumberType::bfloat16: return from_bfloat16(load<std::uint16_t>(bytes));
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
  static const std::map<NumberType, std::vector<std::string>> names_by_type{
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
  for (const auto& [type, names] : names_by_type)
    if (contains(names, lower_case(name)))
      return type;
  return std::nullopt;
}

std::vector<double> decode(std::string_view bytes, NumberType type, std::endian byte_order) {
  const int size = size_of(type);
  std::vector<double> values(bytes.size() / size);
  std::array<char, sizeof(double)> word{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::copy_n(&bytes[i * size], size, word.begin());
    if (byte_order != std::endian::native)
      std::reverse(word.begin(), word.begin() + size);
    values[i] = decode_one(word.data(), type);
  }
  return values;
}

} // namespace pinncheck::io
