#include "api/call.h"
#include "api/details.h"
#include "api/inputs.h"
#include "report/constants_report.h"
#include "support/containers.h"

namespace pinncheck::api {
namespace {

/// Relative, in L2, of the solution that a nonlinear problem is linearised at. The constants inherit about
/// this error.
constexpr double linearization_tolerance = 1e-4;

/// Collective. It adds to `warnings`.
constants::Constants compute(const Problem& problem, const ConstantsOptions& options,
                             constants::Effort effort, std::vector<std::string>& warnings) {
  const forms::Formulation& formulation = formulation_of(problem);
  const Norm norm = constants::energy_norm(formulation, options.norm);
  constants::Linearization at;
  // It owns the triangulation that `at` points to.
  std::optional<reference::ComputedSolution> computed;
  if (options.at_network) {
    const problem::Ansatz ansatz = finite_ansatz(problem, *options.at_network);
    if (formulation.is_linear)
      warnings.emplace_back("The operator is linear, so --at-network changes nothing.");
    else
      at.state = reference::as_function(ansatz);
  } else if (!formulation.is_linear) {
    computed = reference::solve_problem(formulation, linearization_tolerance, warnings);
    at = {.triangulation = computed->triangulation.get(),
          .state = fem::as_function(computed->solution.fields)};
  }
  return constants::compute_constants(formulation, norm, at, effort);
}

} // namespace

OperatorConstants constants_with_effort(const Problem& problem, const ConstantsOptions& options,
                                        constants::Effort effort) {
  OperatorConstants result;
  const auto details = std::make_shared<OperatorConstants::Details>();
  run_call(options.monitor, [&] { details->constants = compute(problem, options, effort, result.warnings); });
  const constants::Constants& found = details->constants;
  result.norm = found.norm;
  result.alpha = found.alpha;
  result.alpha_lower = found.alpha_lower;
  result.continuity = found.continuity;
  result.inf_sup = found.inf_sup;
  result.poincare = found.poincare;
  result.embedding = found.embedding;
  result.is_coercive = found.is_coercive;
  result.is_well_posed = found.is_well_posed;
  append(result.warnings, found.warnings);
  result.details = details;
  return result;
}

} // namespace pinncheck::api

namespace pinncheck {

OperatorConstants operator_constants(const Problem& problem, const ConstantsOptions& options) {
  return api::constants_with_effort(problem, options, constants::Effort::all);
}

std::string to_json(const OperatorConstants& constants) {
  PINNCHECK_ASSERT(constants.details, "this is no result of operator_constants");
  return report::json_text(
      report::with_messages(report::constants_json(constants.details->constants), constants.warnings));
}

} // namespace pinncheck
