#include "support/interrupt.h"

#include <atomic>
#include <ctime>
#include <mutex>

namespace pinncheck::inline support {
namespace {

constexpr std::array interrupt_signals{SIGINT, SIGTERM};
/// Those by which terminals, schedulers and resource limits end a process.
constexpr std::array terminating_signals{SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,
                                         SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
/// `timeout` and mpirun deliver one request twice in quick succession. A signal that follows the first within
/// this time is taken for such a duplicate, and not for a user who insists.
constexpr long long duplicate_signal_milliseconds = 1000;

// The state of InterruptGuard. It is atomic because a signal handler shares it.
std::atomic<bool> is_interrupted = false;
std::atomic<long long> interrupted_at_milliseconds = 0;

// The state of SignalDelay. The mutex guards the two variables below it.
/// The signal that is held back, or 0.
std::atomic<int> pending_signal = 0;
std::mutex delay_mutex;
int n_living_delays = 0;
std::array<struct sigaction, terminating_signals.size()> actions_before_delay = {};

/// Returns the action that `handler` replaces. System calls that the signal interrupts are restarted.
struct sigaction install_handler(int signal, void (*handler)(int)) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  struct sigaction previous = {};
  ::sigaction(signal, &action, &previous);
  return previous;
}

void on_interrupt(int signal) {
  // Unlike std::chrono, clock_gettime may be called in a signal handler.
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC, &time);
  const long long now_milliseconds = 1000LL * time.tv_sec + time.tv_nsec / 1'000'000;
  if (!is_interrupted) {
    interrupted_at_milliseconds = now_milliseconds;
    is_interrupted = true;
  } else if (now_milliseconds - interrupted_at_milliseconds >= duplicate_signal_milliseconds) {
    install_handler(signal, SIG_DFL);
    ::raise(signal);
  }
}

void hold_back(int signal) {
  pending_signal = signal;
}

} // namespace

InterruptGuard::InterruptGuard() {
  for (std::size_t k = 0; k < interrupt_signals.size(); ++k)
    previous_actions_[k] = install_handler(interrupt_signals[k], on_interrupt);
}

InterruptGuard::~InterruptGuard() {
  for (std::size_t k = 0; k < interrupt_signals.size(); ++k)
    ::sigaction(interrupt_signals[k], &previous_actions_[k], nullptr);
  is_interrupted = false;
}

bool InterruptGuard::is_raised() {
  return is_interrupted;
}

SignalDelay::SignalDelay() {
  const std::lock_guard lock(delay_mutex);
  ++n_living_delays;
  if (n_living_delays > 1)
    return;
  for (std::size_t k = 0; k < terminating_signals.size(); ++k) {
    ::sigaction(terminating_signals[k], nullptr, &actions_before_delay[k]);
    // An ignored signal, such as SIGHUP under nohup, must not make the work give up.
    if (actions_before_delay[k].sa_handler != SIG_IGN)
      install_handler(terminating_signals[k], hold_back);
  }
}

SignalDelay::~SignalDelay() {
  {
    const std::lock_guard lock(delay_mutex);
    --n_living_delays;
    if (n_living_delays > 0)
      return;
    for (std::size_t k = 0; k < terminating_signals.size(); ++k)
      ::sigaction(terminating_signals[k], &actions_before_delay[k], nullptr);
  }
  const int signal = pending_signal.exchange(0);
  if (signal != 0)
    ::raise(signal);
}

bool SignalDelay::is_pending() {
  return pending_signal != 0;
}

} // namespace pinncheck::inline support
