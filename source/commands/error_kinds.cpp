#include "commands/error_kinds.h"

#include "fem/discretization.h"
#include "fem/linear_solver.h"
#include "fem/newton.h"
#include "network/channels.h"
#include "problem/form.h"
#include "proof/unproven.h"
#include "support/rank_errors.h"

namespace pinncheck {

void add_error_kinds() {
  using parallel::add_error_kind;
  using parallel::error_kind;
  add_error_kind(error_kind<NotElliptic>());
  add_error_kind(error_kind<NotFinite>());
  add_error_kind(error_kind<SingularMatrix>());
  add_error_kind(error_kind<NoConvergence>(0.0));
  add_error_kind(error_kind<UnknownDerivative>());
  add_error_kind(error_kind<Unproven>());
}

} // namespace pinncheck
