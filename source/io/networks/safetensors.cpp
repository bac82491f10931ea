// A safetensors file holds the length of a header as 8 bytes, that header as JSON, and then the numbers. For
// each tensor, the header gives its "dtype", its "shape", and as "data_offsets" the range of its bytes among
// the numbers.

#include "io/networks/weights.h"
#include "io/stored_numbers.h"
#include "support/limits.h"

#include <nlohmann/json.hpp>

namespace pinncheck::io {
namespace {

using Json = nlohmann::json;

constexpr int length_bytes = 8;
/// A header is three levels deep. Much deeper JSON could overflow the stack.
constexpr int max_depth = 8;

[[noreturn]] void refuse_damaged() {
  throw GraphError("the file is truncated, or is no safetensors file. Save or copy it again");
}

/// The positions are doubles, so that whatever the file claims can be added up without overflow.
std::string_view byte_range(std::string_view bytes, double begin, double end) {
  if (!(begin >= 0 && begin <= end && end <= static_cast<double>(bytes.size())))
    refuse_damaged();
  return bytes.substr(static_cast<std::size_t>(begin), static_cast<std::size_t>(end - begin));
}

bool check_depth(int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
  if (depth >= max_depth)
    refuse_damaged();
  return true;
}

WeightFile read_tensors(const Json& header, std::string_view data) {
  WeightFile file;
  long long n_parameters = 0;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") {
      for (const auto& item : entry.items())
        if (item.key() != "format" && !is_training_record(item.key()))
          file.unread.push_back(item.key());
      continue;
    }
    const std::optional<NumberType> type = number_type(entry.at("dtype").get<std::string>());
    ArrayShape shape;
    for (const Json& extent : entry.at("shape"))
      shape.push_back(saturated_integer(extent.get<double>()));
    n_parameters += n_elements(shape);
    if (!type || n_parameters > limits::parameters)
      throw GraphError("tensor '" + name +
                       "' is not of a real number type, or is past the limit on parameters");
    const Json& offsets = entry.at("data_offsets");
    const std::string_view stored =
        byte_range(data, offsets.at(0).get<double>(), offsets.at(1).get<double>());
    file.tensors.push_back({name, constant_array(shape, decode(stored, *type))});
  }
  return file;
}

} // namespace

WeightFile read_safetensors(const std::string& bytes) {
  const double header_bytes = decode(byte_range(bytes, 0, length_bytes), NumberType::int64)[0];
  const std::string_view header = byte_range(bytes, length_bytes, length_bytes + header_bytes);
  try {
    return read_tensors(Json::parse(header, check_depth),
                        std::string_view(bytes).substr(length_bytes + header.size()));
  } catch (const Json::exception&) {
    refuse_damaged();
  }
}

} // namespace pinncheck::io
