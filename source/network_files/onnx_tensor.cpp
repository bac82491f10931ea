#include "network_files/onnx_tensor.h"

#include "support/stored_numbers.h"
#include "support/text.h"

#include <fmt/format.h>

#include <cmath>
#include <fstream>
#include <map>

namespace pinncheck {
namespace {

using Proto = onnx::TensorProto;

NumberType type_of(const Proto& tensor) {
  static const std::map<int, NumberType> types{
      {Proto::FLOAT, NumberType::float32},   {Proto::DOUBLE, NumberType::float64},
      {Proto::FLOAT16, NumberType::float16}, {Proto::BFLOAT16, NumberType::bfloat16},
      {Proto::INT8, NumberType::int8},       {Proto::UINT8, NumberType::uint8},
      {Proto::BOOL, NumberType::uint8},      {Proto::INT16, NumberType::int16},
      {Proto::INT32, NumberType::int32},     {Proto::INT64, NumberType::int64}};
  const auto found = types.find(tensor.data_type());
  if (found == types.end())
    throw GraphError(fmt::format("tensor '{}' is not of a real number type. Export it as float32 or float64",
                                 tensor.name()));
  return found->second;
}

std::string external_bytes(const Proto& tensor, const std::filesystem::path& folder, long long size) {
  std::map<std::string, std::string> entries{{"offset", "0"}};
  for (const auto& entry : tensor.external_data())
    entries[entry.key()] = entry.value();
  const auto name = std::filesystem::path(entries["location"]).lexically_normal();
  if (name.empty() || name.is_absolute() || *name.begin() == "..")
    throw GraphError(fmt::format(
        "its weights are said to lie in '{}', outside its own folder. Export it again", name.string()));
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(folder / name, ignored))
    throw GraphError(fmt::format("its weights lie in {}, which is missing. Copy that file beside it",
                                 (folder / name).string()));
  std::ifstream stream(folder / name, std::ios::binary);
  std::string bytes(size, '\0');
  const double offset = std::clamp(parse_number(entries["offset"]).value_or(-1), -1.0, 1e15);
  if (!stream.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), size))
    throw GraphError(fmt::format("{} is truncated or unreadable. Copy it again", (folder / name).string()));
  return bytes;
}

std::vector<double> listed_values(const Proto& tensor, NumberType type) {
  std::vector<double> values(tensor.float_data().begin(), tensor.float_data().end());
  values.insert(values.end(), tensor.double_data().begin(), tensor.double_data().end());
  values.insert(values.end(), tensor.int64_data().begin(), tensor.int64_data().end());
  const bool is_half = type == NumberType::float16 || type == NumberType::bfloat16;
  for (const std::int32_t& word : tensor.int32_data())
    values.push_back(is_half ? decode({reinterpret_cast<const char*>(&word), 2}, type)[0] : word);
  return values;
}

} // namespace

Array read_tensor(const Proto& tensor, const std::filesystem::path& folder) {
  const NumberType type = type_of(tensor);
  Array array{{tensor.dims().begin(), tensor.dims().end()}, {}, type > NumberType::float64};
  const long long size = size_of(array.shape);
  std::vector<double> values;
  if (tensor.data_location() == Proto::EXTERNAL)
    values = decode(external_bytes(tensor, folder, size * size_of(type)), type);
  else
    values = tensor.has_raw_data() ? decode(tensor.raw_data(), type) : listed_values(tensor, type);
  if (count(values) != size)
    throw GraphError(fmt::format("tensor '{}' is truncated: it has {} of {} numbers. Export it again",
                                 tensor.name(), values.size(), size));
  for (const double value : values) {
    if (std::isnan(value) || (std::isinf(value) && size > 1))
      throw GraphError(
          fmt::format("tensor '{}' holds NaN or infinity: the training diverged. Export an earlier "
                      "checkpoint",
                      tensor.name()));
    array.elements.push_back(constant_pick(value));
  }
  return array;
}

} // namespace pinncheck
