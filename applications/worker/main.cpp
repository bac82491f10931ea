// pinncheck-worker runs Gmsh and HDF5 for the library, which starts it: see support/worker.h. Its standard
// input is a socket, over which it is handed one further socket for each job.

#include "jobs.h"

#include <pinncheck/errors.h>

#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <thread>

namespace pinncheck::worker {

void report_errors(Channel& channel, const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    channel.send(ReplyHeader{.status = ReplyHeader::Status::input_error, .text = error.what()});
  } catch (const std::string& gmsh_error) {
    channel.send(ReplyHeader{.status = ReplyHeader::Status::library_error, .text = gmsh_error});
  }
}

namespace {

constexpr int no_timeout = -1;

/// The library closes a job's socket when it is done, has lost patience, or dies. A thread of its own sees
/// that even while Gmsh or HDF5 hangs.
void exit_when_closed(int socket) {
  std::thread([socket] {
    pollfd hang_up{.fd = socket, .events = POLLRDHUP, .revents = 0};
    TEMP_FAILURE_RETRY(::poll(&hang_up, 1, no_timeout));
    ::_exit(0);
  }).detach();
}

void run_job(Descriptor socket) {
  // A crash on a damaged file is expected, and must leave no core file.
  ::prctl(PR_SET_DUMPABLE, 0);
  // Standard output is /dev/null. So the job lets go of the worker's socket, and no prompt can wait for
  // input.
  ::dup2(STDOUT_FILENO, STDIN_FILENO);
  exit_when_closed(socket.number());
  Channel channel(std::move(socket));
  channel.send(std::string(worker_greeting));
  switch (channel.receive<JobKind>()) {
  case JobKind::read_msh: report_errors(channel, [&] { read_msh(channel); }); break;
  case JobKind::mesh_geometry: report_errors(channel, [&] { mesh_geometry(channel); }); break;
  case JobKind::read_hdf5: report_errors(channel, [&] { read_hdf5(channel); }); break;
  }
}

/// Forking is safe here, because this process never has a second thread.
void fork_job(Descriptor socket) {
  if (::fork() != 0)
    return;
  try {
    run_job(std::move(socket));
  } catch (...) {
    // The library takes a channel that closes without a reply for a failure.
    ::_exit(1);
  }
  ::_exit(0);
}

/// Returns when the library closes the socket or its process ends.
void serve_jobs() {
  const Descriptor control(STDIN_FILENO);
  // The socket alone would stay open if the parent had forked a copy of itself that outlives it. A kernel
  // without this call gives -1, which `poll` passes over.
  const Descriptor parent(static_cast<int>(::syscall(SYS_pidfd_open, ::getppid(), 0)));
  while (true) {
    std::array<pollfd, 2> events{{{.fd = control.number(), .events = POLLIN, .revents = 0},
                                  {.fd = parent.number(), .events = POLLIN, .revents = 0}}};
    TEMP_FAILURE_RETRY(::poll(events.data(), events.size(), no_timeout));
    const bool has_parent_ended = events[1].revents != 0;
    if (has_parent_ended)
      return;
    std::optional<Descriptor> socket = receive_descriptor(control);
    if (!socket)
      return;
    fork_job(std::move(*socket));
  }
}

/// The jobs are the rest of the process group that this process leads.
void end_jobs() {
  std::signal(SIGTERM, SIG_IGN);
  ::kill(-::getpid(), SIGTERM);
  // With SIGCHLD ignored, this returns once there is no child left.
  ::wait(nullptr);
}

} // namespace
} // namespace pinncheck::worker

int main() {
  struct stat input = {};
  if (::fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
    std::fputs("pinncheck-worker is started by pinncheck, and has no use on its own.\n", stderr);
    return 2;
  }
  // Jobs that have ended leave no zombies.
  std::signal(SIGCHLD, SIG_IGN);
  pinncheck::worker::serve_jobs();
  pinncheck::worker::end_jobs();
  // The library waits for this process, so the destructors of Gmsh's many libraries are skipped.
  ::_exit(0);
}
