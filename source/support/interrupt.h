#pragma once

#include <array>
#include <csignal>
#include <stdexcept>

namespace pinncheck::inline support {

/// Work was given up because a signal asked for that.
class Interrupted : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// While one lives, SIGINT and SIGTERM raise a flag, so that the work can end with what it has.
/// A further signal, a second or more after the first, ends the process.
class InterruptGuard {
public:
  enum class Effect {
    /// The work must ask `is_raised`.
    flag,
    /// Besides, `parallel::for_each_together` throws Interrupted.
    unwind
  };

  explicit InterruptGuard(Effect effect = Effect::flag);
  ~InterruptGuard();
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;

  /// On this rank. False if there is no guard.
  [[nodiscard]] static bool is_raised();

  /// Throws Interrupted if the flag is raised and its effect is to unwind.
  static void unwind_if_raised();

private:
  std::array<struct sigaction, 2> before_ = {};
};

/// While any lives, a signal that would end the process is held back. The last to go delivers it.
/// This covers short work that must be finished or cleared away, such as a temporary folder.
class SignalDelay {
public:
  SignalDelay();
  ~SignalDelay();
  SignalDelay(const SignalDelay&) = delete;
  SignalDelay& operator=(const SignalDelay&) = delete;

  /// Whether a signal waits. Work that may be long should then give up.
  [[nodiscard]] static bool is_pending();
};

} // namespace pinncheck::inline support
