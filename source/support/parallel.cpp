#include "support/parallel.h"

#include "support/containers.h"
#include "support/interleaving.h"
#include "support/progress.h"

#include <mpi.h>
#include <tbb/parallel_for.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <numeric>

namespace pinncheck::inline support::parallel {
namespace {

std::vector<double> all_reduce(std::vector<double> values, MPI_Op operation) {
  if (ranks() > 1)
    MPI_Allreduce(MPI_IN_PLACE, values.data(), count(values), MPI_DOUBLE, operation, MPI_COMM_WORLD);
  return values;
}

} // namespace

bool is_launched() {
  return std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("PMIX_RANK") != nullptr ||
         std::getenv("PMI_RANK") != nullptr;
}

bool is_mpi_running() {
  int is_initialized = 0;
  int is_finalized = 0;
  MPI_Initialized(&is_initialized);
  MPI_Finalized(&is_finalized);
  return is_initialized != 0 && is_finalized == 0;
}

int rank() {
  int this_rank = 0;
  if (is_mpi_running())
    MPI_Comm_rank(MPI_COMM_WORLD, &this_rank);
  return this_rank;
}

int ranks() {
  int size = 1;
  if (is_mpi_running())
    MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

void for_each(int n_items, const std::function<void(int)>& body) {
  // TBB would rethrow whichever error came first in time, and cancel items with a lower index.
  std::mutex failure_mutex;
  std::atomic<int> lowest_failed_item = n_items;
  std::exception_ptr error;
  const auto run_item = [&](int i) {
    if (i > lowest_failed_item)
      return;
    try {
      body(i);
    } catch (...) {
      const std::lock_guard lock(failure_mutex);
      if (i < lowest_failed_item) {
        lowest_failed_item = i;
        error = std::current_exception();
      }
    }
  };
  if (Interleaving::is_on())
    run_interleaved(n_items, run_item);
  else
    tbb::parallel_for(0, n_items, run_item);
  if (error)
    std::rethrow_exception(error);
}

void for_each_together(int n_items, const std::function<void(int)>& body) {
  together([&] {
    for_each(n_items, [&](int i) {
      throw_if_stop_requested();
      body(i);
    });
  });
}

std::vector<double> sum(std::vector<double> values) {
  return all_reduce(std::move(values), MPI_SUM);
}
std::vector<double> max(std::vector<double> values) {
  return all_reduce(std::move(values), MPI_MAX);
}
double sum(double value) {
  return sum(std::vector{value}).front();
}
double max(double value) {
  return max(std::vector{value}).front();
}
bool any(bool value) {
  return max(value ? 1.0 : 0.0) > 0;
}

std::string gather_bytes(const std::string& bytes) {
  if (ranks() == 1)
    return bytes;
  const int local_size = count(bytes);
  std::vector<int> sizes(ranks());
  MPI_Allgather(&local_size, 1, MPI_INT, sizes.data(), 1, MPI_INT, MPI_COMM_WORLD);
  std::vector<int> offsets(sizes.size());
  std::exclusive_scan(sizes.begin(), sizes.end(), offsets.begin(), 0);
  std::string all_bytes(offsets.back() + sizes.back(), '\0');
  MPI_Allgatherv(bytes.data(), local_size, MPI_CHAR, all_bytes.data(), sizes.data(), offsets.data(), MPI_CHAR,
                 MPI_COMM_WORLD);
  return all_bytes;
}

} // namespace pinncheck::inline support::parallel
