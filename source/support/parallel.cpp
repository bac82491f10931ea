#include "support/parallel.h"

#include "support/interrupt.h"

#include <mpi.h>
#include <tbb/parallel_for.h>

#include <atomic>
#include <mutex>
#include <numeric>

namespace pinncheck::inline support::parallel {
namespace {

bool started() {
  int begun = 0;
  int ended = 0;
  MPI_Initialized(&begun);
  MPI_Finalized(&ended);
  return begun != 0 && ended == 0;
}

std::vector<double> reduce(std::vector<double> values, MPI_Op operation) {
  if (ranks() > 1)
    MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, operation,
                  MPI_COMM_WORLD);
  return values;
}

} // namespace

int rank() {
  int result = 0;
  if (started())
    MPI_Comm_rank(MPI_COMM_WORLD, &result);
  return result;
}

int ranks() {
  int result = 1;
  if (started())
    MPI_Comm_size(MPI_COMM_WORLD, &result);
  return result;
}

void for_each(int count, const std::function<void(int)>& body) {
  std::mutex mutex;
  std::atomic<int> first_failure = count;
  std::exception_ptr error;
  tbb::parallel_for(0, count, [&](int i) {
    if (i > first_failure)
      return;
    try {
      body(i);
    } catch (...) {
      const std::lock_guard lock(mutex);
      if (i < first_failure) {
        first_failure = i;
        error = std::current_exception();
      }
    }
  });
  if (error)
    std::rethrow_exception(error);
}

void for_each_together(int count, const std::function<void(int)>& body) {
  together([&] {
    for_each(count, [&](int i) {
      InterruptGuard::unwind_if_raised();
      body(i);
    });
  });
}

std::vector<double> sum(std::vector<double> values) {
  return reduce(std::move(values), MPI_SUM);
}
std::vector<double> max(std::vector<double> values) {
  return reduce(std::move(values), MPI_MAX);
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
  const int size = static_cast<int>(bytes.size());
  std::vector<int> sizes(ranks());
  MPI_Allgather(&size, 1, MPI_INT, sizes.data(), 1, MPI_INT, MPI_COMM_WORLD);
  std::vector<int> offsets(sizes.size());
  std::exclusive_scan(sizes.begin(), sizes.end(), offsets.begin(), 0);
  std::string all(offsets.back() + sizes.back(), '\0');
  MPI_Allgatherv(bytes.data(), size, MPI_CHAR, all.data(), sizes.data(), offsets.data(), MPI_CHAR,
                 MPI_COMM_WORLD);
  return all;
}

} // namespace pinncheck::inline support::parallel
