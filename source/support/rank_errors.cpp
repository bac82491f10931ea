#include "support/rank_errors.h"

#include "support/containers.h"
#include "support/files.h"
#include "support/parallel.h"
#include "support/printable.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>
#include <mpi.h>

#include <chrono>
#include <thread>
#include <typeinfo>

namespace pinncheck::inline support::parallel {
namespace {

using Clock = std::chrono::steady_clock;

/// A rank that failed waits for the others as long again as it has worked, within these limits, since a
/// slower rank may be on its way to the same error. They are a matter of judgement: too short a wait turns an
/// orderly error into an abort, and too long a wait looks like a hang.
constexpr Clock::duration min_wait = std::chrono::seconds(15);
constexpr Clock::duration max_wait = std::chrono::minutes(5);
/// Too short for a user to notice, and yet a waiting rank leaves its processor to the others.
constexpr Clock::duration poll_interval = std::chrono::milliseconds(1);

/// The program's exit statuses, as docs/commands.md lists them.
constexpr int bad_input_status = 2;
constexpr int no_answer_status = 3;

/// The first kind includes every exception.
std::vector<ErrorKind>& error_kinds() {
  static std::vector<ErrorKind> kinds{
      {.includes = [](const std::exception&) { return true; }, .make = error_kind<std::runtime_error>().make},
      error_kind<std::bad_alloc>(),
      error_kind<InputError>(),
      error_kind<ComputationError>(),
      error_kind<Interrupted>()};
  return kinds;
}

std::size_t hash_of(std::string_view bytes) {
  return std::hash<std::string_view>()(bytes);
}

/// How some work ended on this rank.
struct LocalOutcome {
  /// Null if the work succeeded. The other members then mean nothing.
  std::exception_ptr error = {};
  std::string message = {};
  /// An index into `error_kinds`.
  int kind = 0;
  /// The hash of the name of the error's exact class.
  std::size_t class_hash = 0;
  bool is_bad_input = false;
};

LocalOutcome run_and_catch(const std::function<void()>& work) {
  try {
    work();
    return {};
  } catch (const std::exception& error) {
    int kind = count(error_kinds()) - 1;
    while (!error_kinds()[kind].includes(error))
      --kind;
    return {.error = std::current_exception(),
            .message = error.what(),
            .kind = kind,
            .class_hash = hash_of(typeid(error).name()),
            .is_bad_input = dynamic_cast<const InputError*>(&error) != nullptr};
  } catch (...) {
    return run_and_catch([] { throw ComputationError("a library failed, and gave no reason."); });
  }
}

/// Collective. If any rank failed, all throw the error of the lowest rank that did.
void throw_on_all_ranks(const LocalOutcome& outcome) {
  struct Failure {
    int rank;
    int kind;
    std::size_t class_hash;
  };
  std::vector<Failure> local_failures;
  if (outcome.error)
    local_failures.push_back({.rank = rank(), .kind = outcome.kind, .class_hash = outcome.class_hash});
  const std::vector<Failure> failures = gather(local_failures);
  if (failures.empty())
    return;
  const Failure& first = failures.front();
  // If all ranks have an error of one class, each rethrows the original, which may hold more than a message.
  if (std::ranges::count(failures, first.class_hash, &Failure::class_hash) == ranks())
    std::rethrow_exception(outcome.error);
  const std::string message = gather_bytes(rank() == first.rank ? outcome.message : "");
  std::rethrow_exception(error_kinds()[first.kind].make(message));
}

/// Identifies a file that a rank has read, and what it found there.
struct FileHashes {
  std::size_t path;
  std::size_t content;
};

/// Collective. Ranks that hold different problems would wait for each other, or give a false result. That
/// happens with a pipe, or a path on each machine's local disk. `hashes[k]` belongs to `paths[k]`.
void check_ranks_read_same_files(const std::vector<std::string>& paths,
                                 const std::vector<FileHashes>& hashes) {
  const std::vector<FileHashes> of_all_ranks = gather(hashes);
  if (of_all_ranks.empty())
    return;
  throw_on_all_ranks(run_and_catch([&] {
    for (int k = 0; k < count(hashes); ++k)
      for (const FileHashes& other : of_all_ranks)
        if (other.path == hashes[k].path && other.content != hashes[k].content)
          throw InputError(paths[k] +
                           ": the ranks read different contents from this file. Give each MPI process the "
                           "same regular file, not a pipe or a copy that differs between machines.");
  }));
}

} // namespace

void add_error_kind(ErrorKind kind) {
  error_kinds().push_back(std::move(kind));
}

void together(const std::function<void()>& work) {
  if (ranks() == 1) {
    work();
    return;
  }
  std::vector<std::string> paths;
  std::vector<FileHashes> hashes;
  const ReadWatcher watcher([&](const std::filesystem::path& path, std::string_view bytes) {
    paths.push_back(path.string());
    hashes.push_back({.path = hash_of(paths.back()), .content = hash_of(bytes)});
  });
  const LocalOutcome outcome = run_and_catch(work);
  // The usual case, without an error or a file, costs this one reduction.
  if (!any(outcome.error || !hashes.empty()))
    return;
  throw_on_all_ranks(outcome);
  check_ranks_read_same_files(paths, hashes);
}

void together_or_abort(const std::function<void()>& work) {
  if (ranks() == 1) {
    work();
    return;
  }
  // On a separate communicator, the barrier cannot be matched with an operation that other ranks wait in.
  MPI_Comm barrier_communicator = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &barrier_communicator);
  const Clock::time_point start = Clock::now();
  const LocalOutcome outcome = run_and_catch(work);
  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Ibarrier(barrier_communicator, &barrier);
  const Clock::time_point deadline = Clock::now() + std::clamp(Clock::now() - start, min_wait, max_wait);
  int all_arrived = 0;
  while (all_arrived == 0) {
    if (outcome.error && Clock::now() > deadline) {
      fmt::print(stderr, "error: on rank {}: {}\n", rank(), printable_lines(outcome.message));
      MPI_Abort(MPI_COMM_WORLD, outcome.is_bad_input ? bad_input_status : no_answer_status);
    }
    std::this_thread::sleep_for(poll_interval);
    MPI_Test(&barrier, &all_arrived, MPI_STATUS_IGNORE);
  }
  MPI_Comm_free(&barrier_communicator);
  throw_on_all_ranks(outcome);
}

} // namespace pinncheck::inline support::parallel
