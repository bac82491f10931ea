#include "api/call.h"

#include "support/parallel.h"
#include "support/progress.h"
#include "support/rank_errors.h"
#include "support/serial_blas.h"

#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <algorithm>

namespace pinncheck::api {

std::unique_lock<std::recursive_mutex> take_turn() {
  // MPI is started for one thread at a time, and the monitor belongs to the process.
  static std::recursive_mutex mutex;
  return std::unique_lock(mutex);
}

void run_call(const Monitor& monitor, const std::function<void()>& body) {
  const std::unique_lock lock = take_turn();
  const SerialBlas serial_blas;
  const MonitorScope scope(monitor);
  parallel::together_or_abort(body);
}

void check_same_on_all_ranks(std::size_t hash, std::string_view what) {
  if (std::ranges::count(parallel::gather(std::vector{hash}), hash) != parallel::ranks())
    throw InputError(fmt::format(
        "The ranks hold different {}. They share the work on one problem, so give each the same.", what));
}

} // namespace pinncheck::api
