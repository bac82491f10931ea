#include "support/interrupt.h"

#include <atomic>

namespace pinncheck {
namespace {

constexpr std::array signals{SIGINT, SIGTERM};
std::atomic<bool> raised = false;

} // namespace

InterruptGuard::InterruptGuard() {
  raised = false;
  struct sigaction action = {};
  action.sa_handler = [](int) { raised = true; };
  action.sa_flags = SA_RESTART;
  for (int k = 0; k < 2; ++k)
    ::sigaction(signals[k], &action, &before_[k]);
}

InterruptGuard::~InterruptGuard() {
  for (int k = 0; k < 2; ++k)
    ::sigaction(signals[k], &before_[k], nullptr);
}

bool InterruptGuard::is_raised() {
  return raised;
}

} // namespace pinncheck
