#include "support/serial_blas.h"

#include <dlfcn.h>

namespace pinncheck::inline support {
namespace {

/// Returns the number that it replaces. The system chooses its BLAS at run time, so the functions are looked
/// up.
int exchange_blas_threads(int n_threads) {
  static const auto get = reinterpret_cast<int (*)()>(::dlsym(RTLD_DEFAULT, "openblas_get_num_threads"));
  static const auto set = reinterpret_cast<void (*)(int)>(::dlsym(RTLD_DEFAULT, "openblas_set_num_threads"));
  if (get == nullptr || set == nullptr)
    return 1;
  const int previous = get();
  set(n_threads);
  return previous;
}

} // namespace

SerialBlas::SerialBlas() : previous_threads_(exchange_blas_threads(1)) {}

SerialBlas::~SerialBlas() {
  exchange_blas_threads(previous_threads_);
}

} // namespace pinncheck::inline support
