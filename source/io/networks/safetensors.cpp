#include "io/networks/weights.h"
#include "io/stored_numbers.h"
#include "support/limits.h"

#include <nlohmann/json.hpp>

namespace pinncheck::io {

Weights read_safetensors(const std::string& bytes) {
  const auto damaged = [] {
    return GraphError("the file is truncated, or is no safetensors file. Save or copy it again");
  };
  const auto part = [&](double from, double to) {
    if (!(from >= 0 && from <= to && to <= static_cast<double>(bytes.size())))
      throw damaged();
    return std::string_view(bytes).substr(static_cast<std::size_t>(from),
                                          static_cast<std::size_t>(to - from));
  };
  const double start = 8 + decode(part(0, 8), NumberType::int64)[0];
  Weights weights;
  long long total = 0;
  try {
    const auto is_shallow = [&](int depth, nlohmann::json::parse_event_t, nlohmann::json&) {
      return depth < 8 ? true : throw damaged();
    };
    const nlohmann::json header = nlohmann::json::parse(part(8, start), is_shallow);
    for (const auto& [name, entry] : header.items()) {
      if (name == "__metadata__") {
        for (const auto& item : entry.items())
          if (item.key() != "format" && !is_bookkeeping(item.key()))
            weights.unread.push_back(item.key());
        continue;
      }
      const auto type = number_type(entry.at("dtype").get<std::string>());
      Shape shape;
      for (const auto& extent : entry.at("shape"))
        shape.push_back(static_cast<long long>(std::clamp(extent.get<double>(), -1.0, 1e9)));
      if (!type || (total += size_of(shape)) > limits::parameters)
        throw GraphError("tensor '" + name +
                         "' is not of a real number type, or is past the limit on parameters");
      const auto& offsets = entry.at("data_offsets");
      weights.tensors.push_back({name, array_of(shape, decode(part(start + offsets.at(0).get<double>(),
                                                                   start + offsets.at(1).get<double>()),
                                                              *type))});
    }
  } catch (const nlohmann::json::exception&) {
    throw damaged();
  }
  return weights;
}

} // namespace pinncheck::io
