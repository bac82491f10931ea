#include "api/call.h"

#include "support/progress.h"
#include "support/rank_errors.h"
#include "support/serial_blas.h"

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

} // namespace pinncheck::api
