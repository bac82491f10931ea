#include "io/networks/onnx_tensor.h"

#include "io/networks/onnx_node.h"
#include "io/networks/weights.h"
#include "io/stored_numbers.h"
#include "support/containers.h"
#include "support/files.h"
#include "support/text.h"

#include <fmt/format.h>

#include <cmath>

namespace pinncheck::io {
namespace {

using Tensor = onnx::TensorProto;

struct DataType {
  NumberType stored_as;
  ArrayType array_type = ArrayType::integer;
  bool is_unsigned = false;
};

const std::map<long long, DataType>& data_types() {
  static const std::map<long long, DataType> types{
      {Tensor::FLOAT, {NumberType::float32, ArrayType::real}},
      {Tensor::DOUBLE, {NumberType::float64, ArrayType::real}},
      {Tensor::FLOAT16, {NumberType::float16, ArrayType::real}},
      {Tensor::BFLOAT16, {NumberType::bfloat16, ArrayType::real}},
      {Tensor::BOOL, {NumberType::uint8, ArrayType::boolean}},
      {Tensor::INT8, {NumberType::int8}},
      {Tensor::UINT8, {NumberType::uint8}},
      {Tensor::INT16, {NumberType::int16}},
      {Tensor::INT32, {NumberType::int32}},
      {Tensor::INT64, {NumberType::int64}},
      {Tensor::UINT16, {.stored_as = NumberType::int16, .is_unsigned = true}},
      {Tensor::UINT32, {.stored_as = NumberType::int32, .is_unsigned = true}},
      {Tensor::UINT64, {.stored_as = NumberType::int64, .is_unsigned = true}}};
  return types;
}

/// The numbers of a tensor that has no raw bytes. They lie in one of five lists, by their type.
std::vector<double> listed_values(const Tensor& tensor, NumberType type) {
  std::vector<double> values(tensor.float_data().begin(), tensor.float_data().end());
  values.insert(values.end(), tensor.double_data().begin(), tensor.double_data().end());
  values.insert(values.end(), tensor.int64_data().begin(), tensor.int64_data().end());
  values.insert(values.end(), tensor.uint64_data().begin(), tensor.uint64_data().end());
  // A 16-bit float is stored as its bits, in the lower half of an int32.
  const bool is_half = type == NumberType::float16 || type == NumberType::bfloat16;
  for (const std::int32_t& word : tensor.int32_data())
    values.push_back(is_half ? decode({reinterpret_cast<const char*>(&word), sizeof word}, type)[0] : word);
  return values;
}

} // namespace

ArrayType array_type_of(long long data_type) {
  if (!data_types().contains(data_type))
    throw GraphError(fmt::format("type {} is no plain number. Export as float32 or float64", data_type));
  return data_types().at(data_type).array_type;
}

std::string_view OnnxTensorReader::external_bytes(const Tensor& tensor, long long n_bytes) {
  std::map<std::string, std::string> entries{{"offset", "0"}};
  for (const auto& entry : tensor.external_data())
    entries[entry.key()] = entry.value();
  const auto name = std::filesystem::path(entries["location"]).lexically_normal();
  if (!folder_)
    throw GraphError(
        fmt::format("its weights lie in the file '{}', as external data, which a model in memory cannot "
                    "refer to. Export it without external data, or give the path of its file",
                    name.string()));
  if (name.empty() || name.is_absolute() || *name.begin() == "..")
    throw GraphError(fmt::format(
        "its weights are said to lie in '{}', outside its own folder. Export it again", name.string()));
  const std::filesystem::path path = *folder_ / name;
  if (!files_.contains(path)) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored))
      throw GraphError(
          fmt::format("its weights lie in {}, which is missing. Copy that file beside it", path.string()));
    files_[path] = read_file(path, "network's external data", bytes_left_);
    bytes_left_ -= count(files_[path]);
  }
  const std::string_view bytes = files_.at(path);
  const std::optional<double> offset = parse_number(entries["offset"]);
  if (!offset || *offset < 0 || *offset + static_cast<double>(n_bytes) > static_cast<double>(bytes.size()))
    throw GraphError(fmt::format("{} is truncated. Copy it again", path.string()));
  if (entries.contains("length") && parse_number(entries["length"]) != static_cast<double>(n_bytes))
    throw GraphError(
        fmt::format("tensor '{}' has another length than its shape needs. Export it again", tensor.name()));
  return bytes.substr(static_cast<std::size_t>(*offset), n_bytes);
}

SymbolicArray OnnxTensorReader::read(const Tensor& tensor) {
  if (!data_types().contains(tensor.data_type()))
    throw GraphError(fmt::format("tensor '{}' is not of a real number type. Export it as float32 or float64",
                                 tensor.name()));
  const DataType& type = data_types().at(tensor.data_type());
  const ArrayShape shape(tensor.dims().begin(), tensor.dims().end());
  const long long size = n_elements(shape);
  std::vector<double> values;
  if (tensor.data_location() == Tensor::EXTERNAL)
    values = decode(external_bytes(tensor, size * size_of(type.stored_as)), type.stored_as);
  else if (tensor.has_raw_data())
    values = decode(tensor.raw_data(), type.stored_as);
  else
    values = listed_values(tensor, type.stored_as);
  if (count(values) != size)
    throw GraphError(fmt::format("tensor '{}' is truncated: it has {} of {} numbers. Export it again",
                                 tensor.name(), values.size(), size));
  if (type.is_unsigned)
    restore_unsigned(values, type.stored_as);
  for (const double value : values) {
    if (std::isnan(value) || (std::isinf(value) && size > 1))
      throw GraphError(fmt::format(
          "tensor '{}' holds NaN or infinity: the training diverged. Export an earlier checkpoint",
          tensor.name()));
  }
  return constant_array(shape, values, type.array_type);
}

// Either the type or the presence of a value may tell the kind, since a writer may leave out a value of zero.
SymbolicArray OnnxTensorReader::read(const onnx::AttributeProto& attribute) {
  using Attribute = onnx::AttributeProto;
  if (attribute.has_t())
    return read(attribute.t());
  if (attribute.has_f() || attribute.type() == Attribute::FLOAT)
    return scalar_array(attribute.f());
  if (attribute.has_i() || attribute.type() == Attribute::INT)
    return scalar_array(static_cast<double>(attribute.i()), ArrayType::integer);
  std::vector<double> values(attribute.floats().begin(), attribute.floats().end());
  const bool is_real = !values.empty() || attribute.type() == Attribute::FLOATS;
  values.insert(values.end(), attribute.ints().begin(), attribute.ints().end());
  return constant_array({count(values)}, values, is_real ? ArrayType::real : ArrayType::integer);
}

} // namespace pinncheck::io
