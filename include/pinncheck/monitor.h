#pragma once

#include <functional>
#include <string>

namespace pinncheck {

/// Follows a long call, and can stop it. Either function may be left empty. Both are called only on the
/// thread that made the call, and must neither throw nor call the library. Each call has copies of them, so
/// they should capture their state by reference.
struct Monitor {
  /// Gets a line for people at each step, on the leading rank.
  std::function<void(const std::string&)> on_progress = {};
  /// Is asked very often, on every rank, though not during a factorisation. Once it has returned true on any
  /// rank, the call throws Interrupted, unless its description says that it returns what it has.
  std::function<bool()> should_stop = {};
};

} // namespace pinncheck
