#include "linear_algebra/mumps_codes.h"

#include "linear_algebra/solver_errors.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::linear_algebra::mumps {

double factor_bytes(int entries) {
  // A count that would overflow an int is given negative, in millions.
  constexpr double million = 1e6;
  return sizeof(double) * (entries < 0 ? -million * entries : entries);
}

void throw_failure(int code, int detail, int n_unknowns) {
  constexpr std::array allocation_errors{-5, -7, -13, -19};
  if (contains(singular_errors, code))
    throw SingularMatrix();
  if (contains(allocation_errors, code))
    throw_out_of_memory(n_unknowns);
  if (contains(workspace_errors, code))
    throw ComputationError(
        fmt::format("the linear solver MUMPS ran out of workspace on a system with {} unknowns, as most of "
                    "its pivots are too small. Check that no coefficient vanishes where it should not.",
                    n_unknowns));
  throw ComputationError(fmt::format(
      "the linear solver MUMPS failed on a system with {} unknowns, with INFOG(1) = {} and INFOG(2) = {}.",
      n_unknowns, code, detail));
}

} // namespace pinncheck::linear_algebra::mumps
