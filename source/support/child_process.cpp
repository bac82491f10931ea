#include "support/child_process.h"

#include "support/errors.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

namespace pinncheck {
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

} // namespace

std::optional<std::string> in_child_process(const std::function<std::string()>& work, unsigned seconds) {
  std::array<int, 2> ends{};
  const pid_t child = ::pipe(ends.data()) == 0 ? ::fork() : -1;
  if (child < 0)
    throw ComputationError("a helper process cannot be started: " + std::generic_category().message(errno));
  if (child == 0)
    serve(work, ends[1], seconds);
  ::close(ends[1]);
  std::string reply;
  std::array<char, 65536> buffer{};
  for (ssize_t got = 0; (got = ::read(ends[0], buffer.data(), buffer.size())) != 0;) {
    if (got > 0)
      reply.append(buffer.data(), got);
    else if (errno != EINTR)
      break;
  }
  ::close(ends[0]);
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (!WIFEXITED(status) || WEXITSTATUS(status) != replied || reply.empty())
    return std::nullopt;
  const char mark = reply.back();
  reply.pop_back();
  if (mark == error_mark)
    throw InputError(reply);
  return reply;
}

} // namespace pinncheck
