#include "io/networks/onnx_tensor.h"

#include "io/networks/onnx_node.h"
#include "io/stored_numbers.h"
#include "support/containers.h"
#include "support/files.h"
#include "support/text.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace pinncheck::io {
namespace {

using Proto = onnx::TensorProto;

NumberType type_of(const Proto& tensor) {
  static const std::map<int, NumberType> types{
      {Proto::FLOAT, NumberType::float32},   {Proto::DOUBLE, NumberType::float64},
      {Proto::FLOAT16, NumberType::float16}, {Proto::BFLOAT16, NumberType::bfloat16},
      {Proto::INT8, NumberType::int8},       {Proto::UINT8, NumberType::uint8},
      {Proto::BOOL, NumberType::uint8},      {Proto::INT16, NumberType::int16},
      {Proto::INT32, NumberType::int32},     {Proto::INT64, NumberType::int64},
      {Proto::UINT16, NumberType::int16},    {Proto::UINT32, NumberType::int32},
      {Proto::UINT64, NumberType::int64}};
  const auto found = types.find(tensor.data_type());
  if (found == types.end())
    throw GraphError(fmt::format("tensor '{}' is not of a real number type. Export it as float32 or float64",
                                 tensor.name()));
  return found->second;
}

std::vector<double> listed_values(const Proto& tensor, NumberType type) {
  std::vector<double> values(tensor.float_data().begin(), tensor.float_data().end());
  values.insert(values.end(), tensor.double_data().begin(), tensor.double_data().end());
  values.insert(values.end(), tensor.int64_data().begin(), tensor.int64_data().end());
  values.insert(values.end(), tensor.uint64_data().begin(), tensor.uint64_data().end());
  const bool is_half = type == NumberType::float16 || type == NumberType::bfloat16;
  for (const std::int32_t& word : tensor.int32_data())
    values.push_back(is_half ? decode({reinterpret_cast<const char*>(&word), 2}, type)[0] : word);
  return values;
}

} // namespace

std::string_view TensorReader::external_bytes(const Proto& tensor, long long size) {
  std::map<std::string, std::string> entries{{"offset", "0"}};
  for (const auto& entry : tensor.external_data())
    entries[entry.key()] = entry.value();
  const auto name = std::filesystem::path(entries["location"]).lexically_normal();
  if (name.empty() || name.is_absolute() || *name.begin() == "..")
    throw GraphError(fmt::format(
        "its weights are said to lie in '{}', outside its own folder. Export it again", name.string()));
  const std::filesystem::path path = folder_ / name;
  if (!files_.contains(path)) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored))
      throw GraphError(
          fmt::format("its weights lie in {}, which is missing. Copy that file beside it", path.string()));
    bytes_left_ -= count(files_[path] = read_file(path, "file of weights", bytes_left_));
  }
  const std::string_view bytes = files_.at(path);
  const double offset = parse_number(entries["offset"]).value_or(-1);
  if (offset < 0 || offset + static_cast<double>(size) > static_cast<double>(bytes.size()))
    throw GraphError(fmt::format("{} is truncated. Copy it again", path.string()));
  if (entries.contains("length") && parse_number(entries["length"]) != static_cast<double>(size))
    throw GraphError(
        fmt::format("tensor '{}' has another length than its shape needs. Export it again", tensor.name()));
  return bytes.substr(static_cast<std::size_t>(offset), size);
}

Array TensorReader::read(const Proto& tensor) {
  const NumberType type = type_of(tensor);
  Array array{{tensor.dims().begin(), tensor.dims().end()}, {}, element_type(tensor.data_type())};
  const long long size = size_of(array.shape);
  std::vector<double> values;
  if (tensor.data_location() == Proto::EXTERNAL)
    values = decode(external_bytes(tensor, size * size_of(type)), type);
  else
    values = tensor.has_raw_data() ? decode(tensor.raw_data(), type) : listed_values(tensor, type);
  if (count(values) != size)
    throw GraphError(fmt::format("tensor '{}' is truncated: it has {} of {} numbers. Export it again",
                                 tensor.name(), values.size(), size));
  const bool is_unsigned =
      contains(std::array{Proto::UINT16, Proto::UINT32, Proto::UINT64}, tensor.data_type());
  for (double value : values) {
    // Such words were decoded as signed ones.
    if (is_unsigned && value < 0)
      value += std::ldexp(1, 8 * size_of(type));
    if (std::isnan(value) || (std::isinf(value) && size > 1))
      throw GraphError(
          fmt::format("tensor '{}' holds NaN or infinity: the training diverged. Export an earlier "
                      "checkpoint",
                      tensor.name()));
    array.elements.push_back(network::constant_operand(value));
  }
  return array;
}

} // namespace pinncheck::io
