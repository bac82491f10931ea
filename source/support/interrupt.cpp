#include "support/interrupt.h"

#include <atomic>
#include <ctime>
#include <mutex>

namespace pinncheck::inline support {
namespace {

constexpr std::array interrupts{SIGINT, SIGTERM};
/// Those by which terminals, schedulers and resource limits end a process.
constexpr std::array endings{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
/// `timeout` and mpirun deliver one request twice in quick succession, which is not the user insisting.
constexpr long long echo_milliseconds = 1000;

std::atomic<bool> raised = false;
std::atomic<bool> unwinds = false;
std::atomic<long long> raised_at = 0;

/// The signal that is held back, or 0.
std::atomic<int> pending = 0;
std::mutex delay_mutex;
int delays = 0;
std::array<struct sigaction, endings.size()> before_delay = {};

void handle(int signal, void (*handler)(int), struct sigaction* before) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  ::sigaction(signal, &action, before);
}

void on_interrupt(int signal) {
  // Unlike std::chrono, clock_gettime may be called in a handler.
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC, &time);
  const long long now = 1000LL * time.tv_sec + time.tv_nsec / 1'000'000;
  if (!raised) {
    raised_at = now;
    raised = true;
  } else if (now - raised_at >= echo_milliseconds) {
    handle(signal, SIG_DFL, nullptr);
    ::raise(signal);
  }
}

} // namespace

InterruptGuard::InterruptGuard(Effect effect) {
  unwinds = effect == Effect::unwind;
  for (std::size_t k = 0; k < interrupts.size(); ++k)
    handle(interrupts[k], on_interrupt, &before_[k]);
}

InterruptGuard::~InterruptGuard() {
  for (std::size_t k = 0; k < interrupts.size(); ++k)
    ::sigaction(interrupts[k], &before_[k], nullptr);
  raised = false;
}

bool InterruptGuard::is_raised() {
  return raised;
}

void InterruptGuard::unwind_if_raised() {
  if (raised && unwinds)
    throw Interrupted("the run was interrupted");
}

SignalDelay::SignalDelay() {
  const std::lock_guard lock(delay_mutex);
  if (++delays > 1)
    return;
  for (std::size_t k = 0; k < endings.size(); ++k) {
    ::sigaction(endings[k], nullptr, &before_delay[k]);
    if (before_delay[k].sa_handler != SIG_IGN)
      handle(
          endings[k], [](int signal) { pending = signal; }, nullptr);
  }
}

SignalDelay::~SignalDelay() {
  {
    const std::lock_guard lock(delay_mutex);
    if (--delays > 0)
      return;
    for (std::size_t k = 0; k < endings.size(); ++k)
      ::sigaction(endings[k], &before_delay[k], nullptr);
  }
  if (const int signal = pending.exchange(0); signal != 0)
    ::raise(signal);
}

bool SignalDelay::is_pending() {
  return pending != 0;
}

} // namespace pinncheck::inline support
