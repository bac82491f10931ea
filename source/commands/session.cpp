#include <pinncheck/session.h>

#include "support/parallel.h"

#include <deal.II/base/mpi.h>
#include <tbb/global_control.h>
#include <tbb/info.h>

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>

namespace pinncheck {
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

} // namespace

Session::Session(int threads) {
  // Without these, a process that mpirun did not start needs ssh, and probes for networks.
  if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr && std::getenv("PMIX_RANK") == nullptr) {
    ::setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    ::setenv("OMPI_MCA_btl", "self", 0);
    // Nor does it need the plugins that look for devices.
    ::setenv("HWLOC_PLUGINS_PATH", "/dev/null", 0);
  }
  ::setenv("OMPI_MCA_pml", "ob1", 0);
  // PETSc would read the real arguments.
  static std::string name = "pinncheck";
  static std::array<char*, 2> words{name.data(), nullptr};
  int argc = 1;
  char** argv = words.data();
  const int cores = tbb::info::default_concurrency();
  runtime().mpi.emplace(argc, argv, std::max(threads, cores));
  const int machine_share = static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN)) / ranks_on_this_machine();
  runtime().threads.emplace(tbb::global_control::max_allowed_parallelism,
                            threads > 0 ? threads : std::clamp(machine_share, 1, cores));
  keep_blas_serial();
}

Session::~Session() {
  runtime().threads.reset();
  runtime().mpi.reset();
}

bool Session::is_leader() {
  return parallel::rank() == 0;
}

std::string version() {
  return PINNCHECK_VERSION;
}

} // namespace pinncheck
