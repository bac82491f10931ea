#include "api/call.h"

#include "support/progress.h"
#include "support/rank_errors.h"
#include "support/serial_blas.h"

#include <mutex>

namespace pinncheck::api {

void run_call(const Monitor& monitor, const std::function<void()>& body) {
  // MPI is started for one thread at a time, and the monitor belongs to the process.
  static std::recursive_mutex mutex;
  const std::lock_guard lock(mutex);
  const SerialBlas serial_blas;
  const MonitorScope scope(monitor);
  parallel::together_or_abort(body);
}

} // namespace pinncheck::api
