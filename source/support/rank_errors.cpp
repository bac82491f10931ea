#include "support/rank_errors.h"

#include "support/containers.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/interrupt.h"
#include "support/parallel.h"
#include "support/printable.h"

#include <fmt/format.h>
#include <mpi.h>

#include <chrono>
#include <thread>
#include <typeinfo>

namespace pinncheck::inline support::parallel {
namespace {

using Clock = std::chrono::steady_clock;

/// A rank that failed waits as long again as it has worked, within these limits, since a slower one may be on
/// its way to the same error.
constexpr Clock::duration least_patience = std::chrono::seconds(15);
constexpr Clock::duration most_patience = std::chrono::minutes(5);

std::vector<ErrorKind>& error_kinds() {
  static std::vector<ErrorKind> kinds{
      {[](const std::exception&) { return true; },
       [](const std::string& message) { return std::make_exception_ptr(std::runtime_error(message)); }},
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
struct Ending {
  /// Null if it went well.
  std::exception_ptr error = {};
  std::string message = {};
  /// The error's place in `error_kinds`, and the hash of its class's name.
  int kind = 0;
  std::size_t type = 0;
  bool is_bad_input = false;
};

Ending attempt(const std::function<void()>& work) {
  try {
    work();
    return {};
  } catch (const std::exception& error) {
    int kind = count(error_kinds()) - 1;
    while (!error_kinds()[kind].includes(error))
      --kind;
    return {std::current_exception(), error.what(), kind, hash_of(typeid(error).name()),
            dynamic_cast<const InputError*>(&error) != nullptr};
  } catch (...) {
    return attempt([] { throw ComputationError("a library failed, and gave no reason."); });
  }
}

/// Collective. If any rank failed, all throw the error of the lowest that did.
void throw_on_all(const Ending& ending) {
  struct Failure {
    int rank;
    int kind;
    std::size_t type;
  };
  std::vector<Failure> failures;
  if (ending.error)
    failures.push_back({rank(), ending.kind, ending.type});
  failures = gather(failures);
  if (failures.empty())
    return;
  const Failure first = failures.front();
  // Where all have an error of one class, each keeps its own, with whatever else that holds.
  if (std::count_if(failures.begin(), failures.end(),
                    [&](const Failure& failure) { return failure.type == first.type; }) == ranks())
    std::rethrow_exception(ending.error);
  std::rethrow_exception(
      error_kinds()[first.kind].make(gather_bytes(rank() == first.rank ? ending.message : "")));
}

/// The hashes of a file's path and of its bytes.
struct Reading {
  std::size_t path;
  std::size_t bytes;
};

/// Collective. Ranks that hold different problems would wait for each other, or give a false result.
void check_same_bytes(const std::vector<std::string>& paths, const std::vector<Reading>& readings) {
  const std::vector<Reading> all = gather(readings);
  if (all.empty())
    return;
  throw_on_all(attempt([&] {
    for (int k = 0; k < count(readings); ++k)
      for (const Reading& other : all)
        if (other.path == readings[k].path && other.bytes != readings[k].bytes)
          throw InputError(
              paths[k] +
              ": the ranks read different contents from this file. Give each the same regular file.");
  }));
}

} // namespace

void add_error_kind(ErrorKind kind) {
  error_kinds().push_back(std::move(kind));
}

void together(const std::function<void()>& work) {
  if (ranks() == 1)
    return work();
  std::vector<std::string> paths;
  std::vector<Reading> readings;
  const ReadWatcher watcher([&](const std::filesystem::path& path, std::string_view bytes) {
    paths.push_back(path.string());
    readings.push_back({hash_of(paths.back()), hash_of(bytes)});
  });
  const Ending ending = attempt(work);
  if (!any(ending.error || !readings.empty()))
    return;
  throw_on_all(ending);
  check_same_bytes(paths, readings);
}

void together_or_abort(const std::function<void()>& work) {
  if (ranks() == 1)
    return work();
  // On a communicator of its own, this barrier is not taken for an operation that other ranks wait in.
  MPI_Comm aside = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &aside);
  const Clock::time_point start = Clock::now();
  const Ending ending = attempt(work);
  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Ibarrier(aside, &barrier);
  const auto deadline = Clock::now() + std::clamp(Clock::now() - start, least_patience, most_patience);
  int all_arrived = 0;
  while (all_arrived == 0) {
    if (ending.error && Clock::now() > deadline) {
      fmt::print(stderr, "error: on rank {}: {}\n", rank(), printable_lines(ending.message));
      // The program's exit statuses for bad input and for no answer.
      MPI_Abort(MPI_COMM_WORLD, ending.is_bad_input ? 2 : 3);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    MPI_Test(&barrier, &all_arrived, MPI_STATUS_IGNORE);
  }
  MPI_Comm_free(&aside);
  throw_on_all(ending);
}

} // namespace pinncheck::inline support::parallel
