#include "api/call.h"
#include "api/details.h"
#include "api/inputs.h"
#include "api/option_checks.h"
#include "report/stability_report.h"

namespace pinncheck {
namespace {

/// Collective.
loss_analysis::PerturbationShape read_shape(const problem::Problem& problem, const std::string& text) {
  Scope scope(problem.vocabulary);
  const SourceText source{text, "--shape"};
  const bool is_scalar = scope.expression(source).rank() == 0;
  const std::vector<int> shape = is_scalar ? std::vector<int>{} : std::vector{problem.components()};
  return loss_analysis::normalized_shape(
      problem, text, problem::read_tensor(scope, source, shape, uses::field | uses::normal, "the shape"));
}

Expected<double> if_finite(double value, const std::string& reason) {
  if (std::isfinite(value))
    return value;
  return Absence{reason};
}

LossStability main_figures(const loss_analysis::Stability& found) {
  const std::string unbounded = "a residual has no proven supremum";
  LossStability result;
  result.loss = found.total_loss;
  result.mcdiarmid_deviation = if_finite(found.concentration.mcdiarmid, unbounded);
  result.bernstein_deviation = if_finite(found.concentration.bernstein, unbounded);
  result.c0_bound = if_finite(found.uniform_bound ? found.uniform_bound->value() : HUGE_VAL,
                              "a hypothesis of the bound fails; the warnings say which");
  result.c0_error =
      if_finite(found.c0_error.value_or(HUGE_VAL), "it cannot be estimated; the warnings say why");
  result.warnings = found.warnings;
  return result;
}

} // namespace

LossStability analyze_loss(const Problem& problem, const Network& network,
                           const LossStabilityOptions& options) {
  api::check_options(options);
  return api::result_of_call(options.monitor, [&] {
    const forms::Formulation& formulation = api::formulation_of(problem);
    const problem::Ansatz ansatz = api::finite_ansatz(problem, network);
    loss_analysis::StabilitySettings settings{.seed = options.seed,
                                              .tolerance = options.tolerance,
                                              .confidence = options.confidence,
                                              .seconds = options.time_limit};
    if (!options.shape.empty())
      settings.shape = read_shape(formulation.problem, options.shape);
    loss_analysis::Stability found = loss_analysis::analyze_stability(formulation, ansatz, settings);
    LossStability result = main_figures(found);
    result.details =
        std::make_shared<const LossStability::Details>(LossStability::Details{problem, std::move(found)});
    return result;
  });
}

std::string to_json(const LossStability& stability) {
  PINNCHECK_ASSERT(stability.details, "this is no result of analyze_loss");
  return report::json_text(
      report::with_messages(report::stability_json(stability.details->stability), stability.warnings));
}

} // namespace pinncheck
