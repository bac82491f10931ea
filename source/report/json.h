#pragma once

#include <pinncheck/verification.h>

#include <nlohmann/json.hpp>

#include <cmath>
#include <optional>

/// The JSON type of all results, and the conventions that they share.
namespace pinncheck::report {

/// Keys keep the order in which they are added.
using Json = nlohmann::ordered_json;

/// An object with the keys that every result starts with.
inline Json result_object() {
  // It rises only if a key changes its meaning. New keys leave it as it is.
  constexpr int format_version = 1;
  return {{"format_version", format_version}};
}

/// The number, or null if there is none.
inline Json or_null(const std::optional<double>& value) {
  return value ? Json(*value) : Json();
}

inline Json error_json(const Expected<NormError>& error) {
  return {{"value", error ? Json(error->value) : Json()},
          {"relative", error ? or_null(error->relative.optional()) : Json()},
          {"uncertainty", error ? Json(error->uncertainty) : Json()}};
}

/// Empty if the value is infinite or NaN, which JSON cannot hold.
inline std::optional<double> if_finite(double value) {
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

/// `json` with its last keys. If the run has failed, `error` says why.
inline Json with_messages(Json json, const std::vector<std::string>& warnings,
                          const std::optional<std::string>& error = std::nullopt) {
  if (error)
    json["error"] = *error;
  json["warnings"] = warnings;
  return json;
}

/// The text of a JSON file: indented, and with a final line break. Bytes of a user's text that are not UTF-8
/// become U+FFFD.
inline std::string json_text(const Json& json) {
  constexpr int indent = 2;
  return json.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

} // namespace pinncheck::report
