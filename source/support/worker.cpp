#include "support/worker.h"

#include "support/interrupt.h"
#include "support/progress.h"
#include "support/worker_job.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <mutex>

namespace pinncheck::inline support {
namespace {

namespace fs = std::filesystem;

/// The worker loads in a fraction of a second. This leaves room for a cluster's network file system.
constexpr std::chrono::seconds start_time_limit{120};

fs::path find_library_folder() {
  // The address of any object of this library tells the loader which file is meant.
  Dl_info library{};
  if (::dladdr(&start_time_limit, &library) == 0)
    return {};
  std::error_code ignored;
  return fs::canonical(library.dli_fname, ignored).parent_path();
}

/// Found as the library is loaded: the loader's path may be relative, and the host may change its folder
/// later.
const fs::path library_folder = find_library_folder();

fs::path find_worker() {
  fs::path installed = library_folder / "pinncheck" / "pinncheck-worker";
  fs::path in_build_tree = library_folder.parent_path() / "bin" / "pinncheck-worker";
  std::error_code ignored;
  if (library_folder.is_absolute() && fs::exists(installed, ignored))
    return installed;
  if (library_folder.is_absolute() && fs::exists(in_build_tree, ignored))
    return in_build_tree;
  throw ComputationError(
      fmt::format("{} is missing. This program makes meshes, and reads Gmsh and HDF5 files. "
                  "Install pinncheck again, or copy it along with the library.",
                  installed.string()));
}

/// Starts a program with `input` as its standard input, and its output discarded. It inherits no other
/// descriptor, and no blocked or ignored signal. It leads its own process group, so that a Ctrl-C which this
/// process survives does not end it.
pid_t spawn(const fs::path& program, const Descriptor& input) {
  posix_spawn_file_actions_t files{};
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, input.number(), STDIN_FILENO);
  ::posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_RDWR, 0);
  ::posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  ::posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

  sigset_t no_signals{};
  sigset_t all_signals{};
  ::sigemptyset(&no_signals);
  ::sigfillset(&all_signals);
  posix_spawnattr_t attributes{};
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &no_signals);
  ::posix_spawnattr_setsigdefault(&attributes, &all_signals);
  ::posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  std::string name = program.string();
  const std::array<char*, 2> arguments{name.data(), nullptr};
  pid_t id = 0;
  const int error = ::posix_spawn(&id, name.c_str(), &files, &attributes, arguments.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  if (error != 0)
    throw ComputationError(
        fmt::format("{} cannot be started: {}.", name, std::generic_category().message(error)));
  return id;
}

} // namespace

/// The running worker. It is never sent a signal, nor asked for its exit status: a host that ignores SIGCHLD
/// or reaps all its children takes that status away, and frees the process id for reuse.
class WorkerProcess {
public:
  explicit WorkerProcess(SocketPair sockets)
      : control_(std::move(sockets.local)), id_(spawn(find_worker(), sockets.remote)) {}

  ~WorkerProcess() {
    if (!is_our_child())
      return;
    ::shutdown(control_.number(), SHUT_RDWR);
    TEMP_FAILURE_RETRY(::waitpid(id_, nullptr, 0));
  }

  /// False in a copy of the process that the host has forked.
  [[nodiscard]] bool is_our_child() const { return ::getpid() == parent_id_; }

  /// A socket to a new job. If the worker has ended, the other end is closed.
  [[nodiscard]] Descriptor open_job() const {
    SocketPair sockets = make_socket_pair();
    send_descriptor(control_, sockets.remote);
    return std::move(sockets.local);
  }

private:
  Descriptor control_;
  pid_t id_;
  pid_t parent_id_ = ::getpid();
};

namespace {

/// The worker that new jobs go to.
struct CurrentWorker {
  std::mutex mutex;
  std::shared_ptr<WorkerProcess> process;
};

CurrentWorker& current_worker() {
  static CurrentWorker worker;
  return worker;
}

/// Starts a new worker if there is none, or if the current one is `failed`.
std::shared_ptr<WorkerProcess> running_worker(const WorkerProcess* failed = nullptr) {
  CurrentWorker& worker = current_worker();
  const std::lock_guard lock(worker.mutex);
  if (!worker.process || worker.process.get() == failed || !worker.process->is_our_child())
    worker.process = std::make_shared<WorkerProcess>(make_socket_pair());
  return worker.process;
}

} // namespace

void stop_worker() {
  const std::lock_guard lock(current_worker().mutex);
  current_worker().process.reset();
}

WorkerJob::WorkerJob(JobKind kind, FailureText failure, std::chrono::seconds time_limit)
    : failure_(std::move(failure)), time_limit_(time_limit), worker_(running_worker()) {
  if (connect(kind))
    return;
  // The worker may have been killed since the last job.
  worker_ = running_worker(worker_.get());
  if (!connect(kind))
    throw ComputationError(
        fmt::format("{} does not start, or belongs to another version. Run it by hand to see "
                    "whether a library is missing, or install pinncheck again.",
                    find_worker().string()));
}

bool WorkerJob::connect(JobKind kind) {
  channel_.emplace(worker_->open_job(), [this] {
    if (SignalDelay::is_pending() || std::chrono::steady_clock::now() > deadline_)
      throw ChannelClosed();
    show_activity();
  });
  return communicate(start_time_limit, [&] {
    if (channel_->receive<std::string>() != worker_greeting)
      throw ChannelClosed();
    channel_->send(kind);
  });
}

void WorkerJob::exchange(const std::function<void()>& send_request,
                         const std::function<void()>& receive_result) {
  ReplyHeader reply;
  const auto messages = [&] {
    send_request();
    reply = channel_->receive<ReplyHeader>();
    if (reply.status == ReplyHeader::Status::success)
      receive_result();
  };
  if (!channel_ || !communicate(time_limit_, messages))
    throw InputError(fmt::format("{}. {}", failure_.what, failure_.advice));
  if (reply.status == ReplyHeader::Status::library_error)
    throw InputError(fmt::format("{} ({}). {}", failure_.what, reply.text, failure_.advice));
  if (reply.status == ReplyHeader::Status::input_error)
    throw InputError(reply.text);
}

bool WorkerJob::communicate(std::chrono::seconds time_limit, const std::function<void()>& messages) {
  const SignalDelay delay;
  deadline_ = std::chrono::steady_clock::now() + time_limit;
  try {
    messages();
  } catch (const ChannelClosed&) {
    // The job's process watches the channel, and exits as soon as it is closed.
    channel_.reset();
  }
  if (SignalDelay::is_pending())
    throw Interrupted("the run was interrupted");
  return channel_.has_value();
}

} // namespace pinncheck::inline support
