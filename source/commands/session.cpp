#include <pinncheck/session.h>

#include "commands/error_kinds.h"
#include "support/files.h"
#include "support/parallel.h"
#include "support/worker.h"

#include <deal.II/base/mpi.h>
#include <tbb/global_control.h>
#include <tbb/info.h>

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>

namespace pinncheck::commands {
namespace {

struct Runtime {
  std::optional<dealii::Utilities::MPI::MPI_InitFinalize> mpi;
  std::optional<tbb::global_control> threads;
};

Runtime& runtime() {
  static Runtime the_runtime;
  return the_runtime;
}

int ranks_on_this_machine() {
  MPI_Comm machine = MPI_COMM_NULL;
  int size = 1;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_size(machine, &size);
  MPI_Comm_free(&machine);
  return size;
}

/// Our threads call BLAS, so its own would only be in their way.
void keep_blas_serial() {
  if (void* function = ::dlsym(RTLD_DEFAULT, "openblas_set_num_threads"))
    reinterpret_cast<void (*)(int)>(function)(1);
}

/// Whether mpirun, srun or the like started this process.
bool is_launched() {
  return std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("PMIX_RANK") != nullptr ||
         std::getenv("PMI_RANK") != nullptr;
}

void start_mpi(int threads) {
  // PETSc would read the real arguments, and reset the handlers of signals.
  static std::string name = "pinncheck";
  static std::string option = "-no_signal_handler";
  static std::array<char*, 3> words{name.data(), option.data(), nullptr};
  int argc = 2;
  char** argv = words.data();
  runtime().mpi.emplace(argc, argv, threads);
}

/// For a process on its own. Under a launcher, the transports and folders are the cluster's to choose.
void start_mpi_alone(int threads) {
  // Without these, Open MPI needs ssh, and probes for networks and devices.
  ::setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  ::setenv("OMPI_MCA_btl", "self", 0);
  ::setenv("OMPI_MCA_pml", "ob1", 0);
  ::setenv("HWLOC_PLUGINS_PATH", "/dev/null", 0);
  // By default all processes of a user share one session folder, which one removes as another creates it.
  // One rank keeps nothing there, so its own can go at once, and no signal can leave it behind.
  const TemporaryFolder folder;
  ::setenv("OMPI_MCA_orte_tmpdir_base", std::filesystem::absolute(folder.path()).c_str(), 1);
  start_mpi(threads);
  ::unsetenv("OMPI_MCA_orte_tmpdir_base");
}

} // namespace
} // namespace pinncheck::commands

namespace pinncheck {

Session::Session(int threads) {
  // First, so that it loads while MPI starts.
  start_worker();
  const int cores = tbb::info::default_concurrency();
  if (commands::is_launched())
    commands::start_mpi(std::max(threads, cores));
  else
    commands::start_mpi_alone(std::max(threads, cores));
  commands::add_error_kinds();
  const int machine_share =
      static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN)) / commands::ranks_on_this_machine();
  commands::runtime().threads.emplace(tbb::global_control::max_allowed_parallelism,
                                      threads > 0 ? threads : std::clamp(machine_share, 1, cores));
  commands::keep_blas_serial();
}

Session::~Session() {
  stop_worker();
  commands::runtime().threads.reset();
  commands::runtime().mpi.reset();
}

bool Session::is_leader() {
  return parallel::rank() == 0;
}

std::string version() {
  return PINNCHECK_VERSION;
}

} // namespace pinncheck
