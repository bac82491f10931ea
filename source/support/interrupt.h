#pragma once

#include <array>
#include <csignal>

namespace pinncheck {

/// While one lives, SIGINT and SIGTERM only raise a flag.
class InterruptGuard {
public:
  InterruptGuard();
  ~InterruptGuard();
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;

  [[nodiscard]] static bool is_raised();

private:
  std::array<struct sigaction, 2> before_ = {};
};

} // namespace pinncheck
