#include <pinncheck/session.h>

#include "api/error_kinds.h"
#include "support/files.h"
#include "support/parallel.h"
#include "support/worker.h"

#include <mpi.h>
#include <p4est_base.h>
#include <tbb/global_control.h>
#include <tbb/info.h>

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>

namespace pinncheck {
namespace {

/// Sets an environment variable while it lives, unless the user has set it.
class DefaultVariable {
public:
  DefaultVariable(const char* name, const std::string& value)
      : name_(name), is_ours_(std::getenv(name) == nullptr) {
    ::setenv(name, value.c_str(), /*replace=*/0);
  }
  ~DefaultVariable() {
    if (is_ours_)
      ::unsetenv(name_);
  }
  DefaultVariable(const DefaultVariable&) = delete;
  DefaultVariable& operator=(const DefaultVariable&) = delete;

private:
  const char* name_;
  bool is_ours_;
};

/// Starts MPI until the process exits. deal.II's MPI_InitFinalize would end it with a scope, and start PETSc,
/// which we do not use.
void start_mpi() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  std::atexit([] {
    if (parallel::is_mpi_running())
      MPI_Finalize();
  });
}

/// For a process on its own. Under a launcher, the transports and folders are the cluster's to choose.
void start_mpi_alone() {
  // Without these, Open MPI needs ssh, and probes for networks and devices.
  const DefaultVariable no_daemon("OMPI_MCA_ess_singleton_isolated", "1");
  const DefaultVariable no_transport("OMPI_MCA_btl", "self");
  const DefaultVariable plain_messages("OMPI_MCA_pml", "ob1");
  const DefaultVariable no_plugins("HWLOC_PLUGINS_PATH", "/dev/null");
  // By default all processes of a user share one session folder, which one removes as another creates it.
  // One rank keeps nothing there, so its own can go at once, and no signal can leave it behind.
  const TemporaryFolder folder;
  const DefaultVariable session_folder("OMPI_MCA_orte_tmpdir_base", std::filesystem::absolute(folder.path()));
  start_mpi();
}

/// What a process needs once, however many sessions it has.
void set_up_process() {
  int was_started = 0;
  MPI_Initialized(&was_started);
  if (was_started == 0 && parallel::is_launched())
    start_mpi();
  else if (was_started == 0)
    start_mpi_alone();
  // Otherwise p4est logs to standard output. A host that uses deal.II has done this already.
  if (p4est_package_id < 0)
    p4est_init(nullptr, SC_LP_SILENT);
  api::add_error_kinds();
}

/// Collective. The machine's cores over its ranks, and no more than this process may run on.
int default_threads() {
  MPI_Comm machine = MPI_COMM_NULL;
  int n_ranks = 1;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_size(machine, &n_ranks);
  MPI_Comm_free(&machine);
  const int n_cores = static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN));
  return std::clamp(n_cores / n_ranks, 1, tbb::info::default_concurrency());
}

std::atomic<int> n_living_sessions = 0;

} // namespace

struct Session::Data {
  explicit Data(int n_threads) : thread_limit(tbb::global_control::max_allowed_parallelism, n_threads) {}

  tbb::global_control thread_limit;
};

Session::Session(int threads) {
  static std::once_flag is_set_up;
  std::call_once(is_set_up, set_up_process);
  if (!parallel::is_mpi_running())
    throw std::logic_error("the program has ended MPI, which cannot be started again");
  // It is collective, so every rank calls it.
  const int by_default = default_threads();
  data_ = std::make_unique<Data>(threads > 0 ? threads : by_default);
  ++n_living_sessions;
}

Session::~Session() {
  if (--n_living_sessions == 0)
    stop_worker();
}

bool Session::is_leader() {
  return parallel::rank() == 0;
}

std::string version() {
  return PINNCHECK_VERSION;
}

} // namespace pinncheck
