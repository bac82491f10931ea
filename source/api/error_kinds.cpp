#include "api/error_kinds.h"

#include "enclosure/unproven.h"
#include "fem/discretization.h"
#include "fem/newton.h"
#include "forms/divergence_form.h"
#include "linear_algebra/solver_errors.h"
#include "network/derivative_set.h"
#include "support/rank_errors.h"

namespace pinncheck::api {

void add_error_kinds() {
  using parallel::add_error_kind;
  using parallel::error_kind;
  add_error_kind(error_kind<forms::NotElliptic>());
  add_error_kind(error_kind<fem::NotFinite>());
  add_error_kind(error_kind<linear_algebra::SingularMatrix>());
  add_error_kind(error_kind<fem::NoConvergence>(0.0));
  add_error_kind(error_kind<network::UnknownDerivative>());
  add_error_kind(error_kind<enclosure::Unproven>());
}

} // namespace pinncheck::api
