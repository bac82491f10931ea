#include "serve/connection.h"

#include <pinncheck/errors.h>

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <thread>

namespace pinncheck::serve {
namespace {

/// A stream on a copy of `descriptor`, which the worker program does not inherit.
std::FILE* open_copy(int descriptor, const char* mode) {
  std::FILE* stream = ::fdopen(::fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), mode);
  if (stream == nullptr)
    throw InputError("serve needs its standard input and output. Start it with a pipe on each.");
  return stream;
}

} // namespace

struct Connection::State {
  std::FILE* input = open_copy(STDIN_FILENO, "r");
  std::FILE* output = open_copy(STDOUT_FILENO, "w");
  /// For writing, and for one question at a time.
  std::mutex output_mutex;
  std::mutex question_mutex;

  /// Ids rise, so cancelling one request cancels all before it too.
  std::atomic<long long> current_id = 0;
  std::atomic<long long> cancelled_id = 0;

  /// It guards the rest.
  std::mutex mutex;
  std::condition_variable has_changed;
  std::deque<Message> requests;
  std::optional<Message> answer;
  bool has_ended = false;
  std::optional<std::string> error;

  [[nodiscard]] bool is_cancelled() const { return current_id <= cancelled_id; }

  void take(Message message) {
    const std::lock_guard lock(mutex);
    const Json& id = message.header["id"];
    if (!id.is_number_integer() || id <= 0)
      throw InputError("A message has no id. Give each request a positive whole number, above the last one.");
    if (message.header.contains("cancel"))
      cancelled_id = std::max(cancelled_id.load(), id.get<long long>());
    else if (!message.header.contains("answer"))
      requests.push_back(std::move(message));
    else if (id == current_id.load())
      answer = std::move(message);
    has_changed.notify_all();
  }

  void read_all() {
    std::optional<std::string> failure;
    try {
      while (std::optional<Message> message = read_message(input))
        take(std::move(*message));
    } catch (const std::exception& exception) {
      failure = exception.what();
    }
    const std::lock_guard lock(mutex);
    error = failure;
    has_ended = true;
    has_changed.notify_all();
  }

  /// A script may end its input at once, and still wait for the replies. But once nobody reads those, the
  /// process ends. It does so by a signal, which waits for files that are being written.
  void end_with_client() {
    pollfd reader{.fd = ::fileno(output), .events = 0, .revents = 0};
    while (::poll(&reader, 1, -1) <= 0) {
    }
    cancelled_id = std::numeric_limits<long long>::max();
    // A proof takes the first signal for a request to stop early.
    constexpr std::chrono::seconds insistence{2};
    while (true) {
      ::kill(::getpid(), SIGTERM);
      std::this_thread::sleep_for(insistence);
    }
  }
};

Connection::Connection() : state_(std::make_shared<State>()) {
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  // The client may have ignored or blocked it, which a child inherits.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  ::pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  static_cast<void>(std::signal(SIGTERM, SIG_DFL));
  std::thread([state = state_] {
    state->read_all();
    state->end_with_client();
  }).detach();
}

std::optional<Message> Connection::next_request() {
  std::unique_lock lock(state_->mutex);
  state_->has_changed.wait(lock, [&] { return !state_->requests.empty() || state_->has_ended; });
  if (state_->requests.empty()) {
    state_->current_id = 0;
    if (const std::optional<std::string> error = state_->error)
      throw InputError(*error);
    return std::nullopt;
  }
  Message request = std::move(state_->requests.front());
  state_->requests.pop_front();
  state_->current_id = request.header["id"].get<long long>();
  state_->answer.reset();
  return request;
}

bool Connection::is_cancelled() const {
  return state_->is_cancelled();
}

void Connection::send(Message message) {
  if (state_->current_id > 0)
    message.header["id"] = state_->current_id.load();
  const std::lock_guard lock(state_->output_mutex);
  if (!write_message(message, state_->output))
    state_->cancelled_id = std::numeric_limits<long long>::max();
}

Message Connection::ask(Message question) {
  const std::lock_guard one_at_a_time(state_->question_mutex);
  if (!is_cancelled())
    send(std::move(question));
  std::unique_lock lock(state_->mutex);
  state_->has_changed.wait(lock, [&] { return state_->answer || state_->has_ended || is_cancelled(); });
  std::optional<Message> answer = std::exchange(state_->answer, std::nullopt);
  if (!answer)
    throw Interrupted("the run was interrupted");
  return std::move(*answer);
}

} // namespace pinncheck::serve
