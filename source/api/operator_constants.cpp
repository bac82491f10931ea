#include "api/call.h"
#include "api/details.h"
#include "api/inputs.h"
#include "fem/halving.h"
#include "problem/time.h"
#include "report/constants_report.h"
#include "spectra/constants.h"
#include "spectra/given_space.h"
#include "support/containers.h"
#include <fmt/format.h>
#include <pinncheck/errors.h>

namespace pinncheck::api {
namespace {

/// Relative, in L2, of the solution that a nonlinear problem is linearised at. The constants inherit about
/// this error.
constexpr double linearization_tolerance = 1e-4;

constexpr auto needless_network = "The operator is linear, so --at-network changes nothing.";

/// Throws unless the problem has a spatial operator at that time.
double checked_instant(const forms::Formulation& formulation, const std::optional<double>& given) {
  const problem::Problem& problem = formulation.problem;
  const std::string file = problem.file.path.string();
  const TimeSpan& span = problem.evolution.value().span;
  if (!problem.variables().has_domain)
    throw InputError(
        file + ": a system of ODEs has no spatial operator. Use 'pinncheck verify' or 'pinncheck certify'.");
  const double time = given.value_or(span.start);
  if (!(time >= span.start && time <= span.end))
    throw InputError(fmt::format("--set t={}: {} has time = [{}, {}]. Choose a time within that.", time, file,
                                 span.start, span.end));
  // The stationary problem would not show that its sign is wrong.
  if (formulation.horizon && time >= formulation.horizon->time)
    throw ComputationError(fmt::format("{}: there are no constants at t = {:g}, since {}.", file, time,
                                       formulation.horizon->reason));
  return time;
}

fem::FieldFunction frozen_at(const fem::FieldFunction& fields, double time) {
  return [fields, time](const mesh::MappedPoints& points, int order) {
    return fields(mesh::at_time(points, time), order);
  };
}

/// Collective. The solution at a time after the start.
reference::Snapshot solve_until(forms::Formulation formulation, double time,
                                std::vector<std::string>& warnings) {
  formulation.problem.evolution.value().span.end = time;
  reference::EvolutionVerifier verifier(formulation, {.norms = {Norm::l2},
                                                      .quantities = reference::Quantities::fields,
                                                      .max_kept_bytes = reference::usual_kept_bytes});
  const Refinement refinement = verifier.refine_to(linearization_tolerance);
  if (const std::optional<std::string> reason = verifier.cut_short())
    throw ComputationError(*reason);
  append(warnings, refinement.warnings);
  reference::Snapshot last;
  verifier.visit_snapshots({time}, {}, [&](const reference::Snapshot& snapshot) { last = snapshot; });
  return last;
}

/// Throws an InputError if the problem has no such norm. The state is not set yet.
spectra::Request request_for(const forms::Formulation& formulation, const ConstantsRequest& given) {
  spectra::Request request{
      .formulation = formulation, .effort = given.effort, .n_modes = given.n_modes.value_or(1)};
  const std::string& name = given.options.own_norm;
  if (name.empty()) {
    request.norm = constants::energy_norm(formulation, given.options.norm);
    return request;
  }
  const std::vector<problem::OwnNorm>& norms = formulation.problem.own_norms;
  const auto found = std::ranges::find(norms, name, &problem::OwnNorm::name);
  if (found == norms.end())
    throw InputError(fmt::format("{}: there is no norm '{}'. Define it under [norms].",
                                 formulation.problem.file.path.string(), name));
  request.own_norm = &*found;
  return request;
}

/// Collective.
constants::Constants answer(const spectra::Request& request, const ConstantsRequest& given) {
  constants::Constants found =
      given.elements.empty() ? spectra::constants_for(request)
                             : spectra::given_space_constants(request, given.elements, given.n_refinements);
  found.lists_modes = given.n_modes.has_value();
  for (int k = 1; k < count(found.modes); ++k)
    if (!found.modes[k].value)
      found.warnings.push_back(
          fmt::format("Eigenvalue {} has no estimate: {}.", k + 1, found.modes[k].value.reason()));
  if (found.lists_modes && count(found.modes) < request.n_modes)
    found.warnings.push_back(
        fmt::format("Only {} of the {} eigenvalues are finite.", found.modes.size(), request.n_modes));
  return found;
}

/// A form that has no residuals can still be linearised at a network.
problem::Ansatz ansatz_to_linearize_at(const Problem& problem, const Network& network) {
  const forms::Formulation& formulation = formulation_of(problem);
  if (formulation.obstacle && !formulation.obstacle->has_strong_form)
    return problem::network_ansatz(formulation.problem, network.data().network);
  return finite_ansatz(problem, network);
}

/// With the second derivatives that a form of order four takes.
fem::FieldFunction state_of(const problem::Ansatz& ansatz, const forms::Formulation& formulation) {
  const bool is_typed = formulation.problem.typed_form.has_value();
  return reference::as_function(ansatz, is_typed ? problem::max_form_order
                                                 : std::max(1, formulation.form.highest_order() - 1));
}

/// Collective. For a problem with time. It adds to `warnings`.
OperatorConstants::Details compute_at_instant(const Problem& problem, const ConstantsRequest& given,
                                              std::vector<std::string>& warnings) {
  const ConstantsOptions& options = given.options;
  const forms::Formulation& formulation = formulation_of(problem);
  const double time = checked_instant(formulation, options.time);
  forms::Formulation frozen = forms::formulate(problem::frozen_at(formulation.problem, time));
  spectra::Request request = request_for(frozen, given);
  warnings.push_back(fmt::format("The constants are those of the spatial operator at t = {:g}: the equations "
                                 "without their time derivatives.",
                                 time));
  constants::Linearization& at = request.at;
  std::optional<fem::Triangulation> triangulation;
  const bool needs_state = !frozen.is_linear && (!frozen.obstacle || frozen.problem.typed_form);
  if (options.at_network) {
    const problem::Ansatz ansatz = ansatz_to_linearize_at(problem, *options.at_network);
    if (needs_state)
      at.state = frozen_at(state_of(ansatz, frozen), time);
    else if (!frozen.obstacle)
      warnings.emplace_back(needless_network);
  } else if (needs_state && time == formulation.problem.evolution.value().span.start) {
    at.state = frozen_at(
        state_of({.dim = formulation.dim(), .components = formulation.problem.initial, .has_time = true},
                 frozen),
        time);
  } else if (needs_state) {
    const reference::Snapshot snapshot = solve_until(formulation, time, warnings);
    mesh::HalvedCells halved;
    mesh::add_ancestors(snapshot.cells, halved);
    fem::halve(halved, triangulation.emplace(frozen.coarse_mesh(), frozen.form.blocks));
    at = {.triangulation = &*triangulation, .state = snapshot.fields};
  }
  constants::Constants found = answer(request, given);
  return {std::move(found), std::move(frozen)};
}

/// Collective. For a stationary problem. It adds to `warnings`.
constants::Constants compute(const Problem& problem, const ConstantsRequest& given,
                             std::vector<std::string>& warnings) {
  const ConstantsOptions& options = given.options;
  const forms::Formulation& formulation = formulation_of(problem);
  if (options.time)
    throw InputError(fmt::format("--set t={}: {} is not time-dependent. Leave this out.", *options.time,
                                 formulation.problem.file.path.string()));
  spectra::Request request = request_for(formulation, given);
  constants::Linearization& at = request.at;
  // It owns the triangulation that `at` points to.
  std::optional<reference::ComputedSolution> computed;
  if (options.at_network) {
    const problem::Ansatz ansatz = ansatz_to_linearize_at(problem, *options.at_network);
    if (formulation.is_linear)
      warnings.emplace_back(needless_network);
    else
      at.state = state_of(ansatz, formulation);
  } else if (!formulation.is_linear) {
    computed = reference::solve_problem(formulation, linearization_tolerance, warnings);
    at = {.triangulation = computed->triangulation.get(),
          .state = fem::as_function(computed->solution.fields)};
  }
  return answer(request, given);
}

} // namespace

OperatorConstants requested_constants(const Problem& problem, const ConstantsRequest& request) {
  OperatorConstants result;
  const auto details = std::make_shared<OperatorConstants::Details>();
  run_call(request.options.monitor, [&] {
    if (problem.has_time())
      *details = compute_at_instant(problem, request, result.warnings);
    else
      details->constants = compute(problem, request, result.warnings);
  });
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
  return api::requested_constants(problem, {options});
}

std::string to_json(const OperatorConstants& constants) {
  PINNCHECK_ASSERT(constants.details, "this is no result of operator_constants");
  return report::json_text(
      report::with_messages(report::constants_json(constants.details->constants), constants.warnings));
}

} // namespace pinncheck
