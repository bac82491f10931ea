#include "linear_algebra/solver_errors.h"

#include <fmt/format.h>

namespace pinncheck::linear_algebra {

void throw_out_of_memory(long n_unknowns) {
  throw OutOfMemory(fmt::format("the factorisation of a system with {} unknowns does not fit in the memory. "
                                "Lower --max-unknowns, or give a coarser mesh or more memory.",
                                n_unknowns));
}

} // namespace pinncheck::linear_algebra
