#include "support/child_process.h"

#include "support/errors.h"
#include "support/interrupt.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

namespace pinncheck::inline support {
namespace {

// The last byte of a reply tells its kind, and that it is whole.
constexpr char result_mark = 'R';
constexpr char error_mark = 'E';
constexpr int replied = 42;

[[noreturn]] void serve(const std::function<std::string()>& work, int channel, unsigned seconds) {
  const int nowhere = ::open("/dev/null", O_WRONLY);
  ::dup2(nowhere, STDOUT_FILENO);
  ::dup2(nowhere, STDERR_FILENO);
  for (const int signal : {SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGALRM})
    std::signal(signal, [](int) { ::_exit(1); });
  ::alarm(seconds);
  std::string reply;
  try {
    reply = work() + result_mark;
  } catch (const InputError& error) {
    reply = std::string(error.what()) + error_mark;
  } catch (...) {
    ::_exit(1);
  }
  for (std::string_view rest = reply; !rest.empty();) {
    const ssize_t written = ::write(channel, rest.data(), rest.size());
    if (written < 0)
      ::_exit(1);
    rest.remove_prefix(written);
  }
  ::_exit(replied);
}

/// What the child sends. It is killed if this process is told to end meanwhile.
std::string receive(int channel, pid_t child) {
  constexpr int poll_milliseconds = 100;
  std::string reply;
  std::array<char, 65536> buffer{};
  while (!SignalDelay::is_pending()) {
    pollfd request{channel, POLLIN, 0};
    if (::poll(&request, 1, poll_milliseconds) <= 0)
      continue;
    const ssize_t got = ::read(channel, buffer.data(), buffer.size());
    if (got > 0)
      reply.append(buffer.data(), got);
    else if (got == 0 || errno != EINTR)
      return reply;
  }
  ::kill(child, SIGKILL);
  return reply;
}

} // namespace

std::optional<std::string> in_child_process(const std::function<std::string()>& work, unsigned seconds) {
  const SignalDelay delay;
  std::array<int, 2> ends{};
  const pid_t child = ::pipe(ends.data()) == 0 ? ::fork() : -1;
  if (child < 0)
    throw ComputationError("a helper process cannot be started: " + std::generic_category().message(errno));
  if (child == 0)
    serve(work, ends[1], seconds);
  ::close(ends[1]);
  std::string reply = receive(ends[0], child);
  ::close(ends[0]);
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (SignalDelay::is_pending())
    throw Interrupted("the run was interrupted");
  if (!WIFEXITED(status) || WEXITSTATUS(status) != replied || reply.empty())
    return std::nullopt;
  const char mark = reply.back();
  reply.pop_back();
  if (mark == error_mark)
    throw InputError(reply);
  return reply;
}

} // namespace pinncheck::inline support
