#pragma once

#include <pinncheck/monitor.h>

#include <atomic>
#include <chrono>
#include <thread>

/// How a long computation tells its progress, and learns that it should stop, without being handed a Monitor
/// through every function on the way.
namespace pinncheck::inline support {

/// While it lives, the functions below use its monitor. Scopes nest, on one thread. Progress goes to the
/// innermost monitor that takes it, and any of them can stop the work.
class MonitorScope {
public:
  explicit MonitorScope(Monitor monitor);
  ~MonitorScope();
  MonitorScope(const MonitorScope&) = delete;
  MonitorScope& operator=(const MonitorScope&) = delete;

private:
  using Clock = std::chrono::steady_clock;
  friend void show_progress(const std::string& text);
  friend bool is_stop_requested();
  friend void show_activity();

  [[nodiscard]] bool is_on_its_thread() const { return std::this_thread::get_id() == thread_; }

  Monitor monitor_;
  MonitorScope* outer_;
  std::thread::id thread_ = std::this_thread::get_id();
  std::atomic<bool> is_stopping_ = false;
  /// The latest text, when it came, and when it was last shown.
  std::string text_;
  Clock::time_point text_time_;
  Clock::time_point shown_time_;
};

/// While it lives, work that passes the deadline is stopped as a monitor would stop it. One may live at a
/// time.
class TimeLimit {
public:
  explicit TimeLimit(std::chrono::steady_clock::time_point deadline);
  ~TimeLimit();
  TimeLimit(const TimeLimit&) = delete;
  TimeLimit& operator=(const TimeLimit&) = delete;

  [[nodiscard]] static bool has_passed();
};

/// Any rank and thread may call it, but only the scope's own thread on rank 0 is heard.
void show_progress(const std::string& text);

/// Shows the latest text again with the seconds since it came, if nothing was shown for a while. Call it
/// often in a long step.
void show_activity();

/// Whether the monitor has asked this rank to stop; other ranks may differ. Only the scope's own thread asks
/// it anew, and the others get its last answer.
bool is_stop_requested();
/// Throws Interrupted if so, or if a TimeLimit has passed. It also does `show_activity`. Call it within
/// `parallel::together`.
void throw_if_stop_requested();

/// The program's `Monitor::on_progress`. It shows one line on standard error in place of the last, if that is
/// a terminal. An empty text clears it. With PINNCHECK_LOG set in the environment, every line is printed and
/// stays, terminal or not.
void print_status_line(const std::string& text);

} // namespace pinncheck::inline support
