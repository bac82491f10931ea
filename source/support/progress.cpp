#include "support/progress.h"

#include "support/parallel.h"
#include "support/printable.h"
#include <pinncheck/errors.h>

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

namespace pinncheck::inline support {
namespace {

/// The customary width, for a terminal that does not tell its own.
constexpr int default_terminal_width = 80;
/// A carriage return, and the ANSI sequence that erases to the end of the line.
constexpr std::string_view erase_line = "\r\033[K";

/// The innermost living scope. Only its own thread changes it, and only while no parallel work runs.
std::atomic<MonitorScope*> current_scope = nullptr;

constexpr auto no_deadline = std::chrono::steady_clock::time_point::max();
std::atomic<std::chrono::steady_clock::time_point> current_deadline = no_deadline;

} // namespace

MonitorScope::MonitorScope(Monitor monitor) : monitor_(std::move(monitor)), outer_(current_scope) {
  if (outer_ != nullptr && !monitor_.on_progress)
    monitor_.on_progress = outer_->monitor_.on_progress;
  if (outer_ != nullptr && outer_->monitor_.should_stop)
    monitor_.should_stop = [own = monitor_.should_stop, &outer = outer_->monitor_.should_stop] {
      return (own && own()) || outer();
    };
  current_scope = this;
}

MonitorScope::~MonitorScope() {
  current_scope = outer_;
}

TimeLimit::TimeLimit(std::chrono::steady_clock::time_point deadline) {
  current_deadline = deadline;
}

TimeLimit::~TimeLimit() {
  current_deadline = no_deadline;
}

bool TimeLimit::has_passed() {
  return std::chrono::steady_clock::now() > current_deadline.load();
}

void show_progress(const std::string& text) {
  MonitorScope* scope = current_scope;
  if (scope == nullptr || !scope->monitor_.on_progress || !scope->is_on_its_thread() || parallel::rank() != 0)
    return;
  scope->text_ = text;
  scope->text_time_ = MonitorScope::Clock::now();
  scope->shown_time_ = scope->text_time_;
  scope->monitor_.on_progress(text);
}

void show_activity() {
  constexpr std::chrono::seconds interval{1};
  MonitorScope* scope = current_scope;
  if (scope == nullptr || !scope->is_on_its_thread() || scope->text_.empty())
    return;
  const auto now = MonitorScope::Clock::now();
  if (now - scope->shown_time_ < interval)
    return;
  scope->shown_time_ = now;
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(now - scope->text_time_).count();
  scope->monitor_.on_progress(scope->text_ + " (" + std::to_string(seconds) + " s)");
}

bool is_stop_requested() {
  MonitorScope* scope = current_scope;
  if (scope == nullptr || !scope->monitor_.should_stop)
    return false;
  if (!scope->is_stopping_ && scope->is_on_its_thread())
    scope->is_stopping_ = scope->monitor_.should_stop();
  return scope->is_stopping_;
}

void throw_if_stop_requested() {
  if (is_stop_requested())
    throw Interrupted("the run was interrupted");
  if (TimeLimit::has_passed())
    throw Interrupted("the time ran out");
  show_activity();
}

void print_status_line(const std::string& text) {
  if (parallel::rank() != 0)
    return;
  if (std::getenv("PINNCHECK_LOG") != nullptr) {
    if (!text.empty())
      std::cerr << printable(text) << '\n';
  } else if (::isatty(STDERR_FILENO) != 0) {
    winsize window{};
    ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    const int width = window.ws_col > 1 ? window.ws_col : default_terminal_width;
    // A line that filled the last column might wrap, and could then not be erased.
    const std::string shortened = printable(text).substr(0, width - 1);
    // The cut may have split a UTF-8 character.
    std::cerr << erase_line << printable(shortened) << std::flush;
  }
}

} // namespace pinncheck::inline support
