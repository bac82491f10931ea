#pragma once

#include <array>
#include <csignal>

/// Handling of signals such as Ctrl-C. InterruptGuard lets long work stop early and keep its result so far.
/// SignalDelay lets short work finish first. Both restore the handlers that they found.
namespace pinncheck::inline support {

/// While a guard lives, SIGINT and SIGTERM raise a flag instead of ending the process.
/// A further signal, a second or more after the first, does end it. The flag belongs to the process, so there
/// should be one guard at a time.
class InterruptGuard {
public:
  InterruptGuard();
  ~InterruptGuard();
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;

  /// Whether a signal has reached this rank; others may differ. False if there is no guard. Give it to a
  /// monitor as its `should_stop`.
  [[nodiscard]] static bool is_raised();

private:
  /// Those of SIGINT and SIGTERM.
  std::array<struct sigaction, 2> previous_actions_ = {};
};

/// While any SignalDelay lives, a signal that would end the process is held back. The last one to be
/// destroyed delivers it. Use it around short work that must be finished or cleared away, such as a temporary
/// folder.
class SignalDelay {
public:
  SignalDelay();
  ~SignalDelay();
  SignalDelay(const SignalDelay&) = delete;
  SignalDelay& operator=(const SignalDelay&) = delete;

  /// Whether a signal is being held back. Work that may take long should then give up.
  [[nodiscard]] static bool is_pending();
};

} // namespace pinncheck::inline support
