#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

namespace pinncheck {

/// Why a figure is not given.
struct Absence {
  std::string reason;
};

/// A value, or the reason why there is none. In JSON the latter is a null and a warning.
template <class Value>
class Expected {
public:
  Expected() : reason_("it was not computed") {}
  Expected(Value value) : value_(std::move(value)) {}
  Expected(Absence absence) : reason_(std::move(absence.reason)) {}

  [[nodiscard]] bool has_value() const { return value_.has_value(); }
  explicit operator bool() const {
    static_assert(!std::is_same_v<Value, bool>,
                  "this would be true for a false value: ask has_value() or value()");
    return has_value();
  }

  /// These throw a std::logic_error with the reason if there is no value.
  [[nodiscard]] const Value& value() const {
    require_value();
    return *value_;
  }
  Value& value() {
    require_value();
    return *value_;
  }
  const Value& operator*() const { return value(); }
  Value& operator*() { return value(); }
  const Value* operator->() const { return &value(); }
  Value* operator->() { return &value(); }

  /// The value without the reason.
  [[nodiscard]] const std::optional<Value>& optional() const { return value_; }
  /// Empty if there is a value.
  [[nodiscard]] const std::string& reason() const { return reason_; }

private:
  void require_value() const {
    if (!value_)
      throw std::logic_error("there is no value: " + reason_);
  }

  std::optional<Value> value_;
  std::string reason_;
};

} // namespace pinncheck
