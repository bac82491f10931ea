#pragma once

#include "numerics/point.h"

#include <nlohmann/json.hpp>

#include <optional>

namespace pinncheck::report {

/// Keys keep the order in which they are added.
using Json = nlohmann::ordered_json;

/// An object with the keys that every result starts with. `format_version` rises only if a key changes
/// meaning.
inline Json result_object() {
  return {{"format_version", 1}};
}

inline Json or_null(const std::optional<double>& value) {
  return value ? Json(*value) : Json();
}

/// Empty if it is infinite or NaN.
inline std::optional<double> if_finite(double value) {
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

inline Json coordinates(const Point& point, int dim) {
  return std::vector<double>(point.begin(), point.begin() + dim);
}

/// Bytes of a user's text that are not UTF-8 are replaced.
inline std::string json_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace pinncheck::report
