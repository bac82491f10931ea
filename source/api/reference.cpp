#include "api/call.h"
#include "api/inputs.h"
#include "api/option_checks.h"
#include "api/reference_data.h"
#include "measure/point_values.h"
#include "problem/time.h"
#include "reference/exact.h"
#include "reference/point_derivatives.h"
#include "reference/verification_warnings.h"
#include "reference/weak_residual.h"
#include "report/verify_report.h"
#include "spectra/constants.h"
#include "support/containers.h"
#include "support/progress.h"

#include <pinncheck/errors.h>

#include <boost/container_hash/hash.hpp>
#include <fmt/format.h>

namespace pinncheck::api {

Expr read_window(const forms::Formulation& formulation, const std::string& text) {
  if (text.empty())
    return 1.0;
  Scope scope(formulation.problem.vocabulary);
  const SourceText source{text, "--within"};
  const Expr window = problem::read_tensor(scope, source, {}, uses::field | uses::normal, "the part")[0];
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  std::vector<mesh::MappedPoints> points =
      problem::sample_points(formulation.problem, mesh::all_coarse_cells(coarse_mesh));
  // A short span of time may lie between all of those.
  if (const std::optional<problem::Evolution>& evolution = formulation.problem.evolution)
    for (const TimeSpan& span : problem::smooth_spans({window}, evolution->span))
      append(points,
             problem::at_time(problem::sample_points(coarse_mesh, mesh::all_coarse_cells(coarse_mesh)),
                              span.at(0.5)));
  if (problem::vanishes(window, points))
    fail_in(source, "this holds nowhere in the domain, or only on a sliver. Write a comparison, as in \"x^2 "
                    "+ y^2 > 0.01\".");
  return window;
}

void refine_if_solvable(Reference& reference, const std::vector<Network>& networks,
                        const std::vector<Norm>& norms) {
  try {
    reference.refine_for(networks, norms);
  } catch (const ComputationError&) {
    if (!reference.data().verifier.failure())
      throw;
  }
}

} // namespace pinncheck::api

namespace pinncheck {
namespace {

/// Whether `norms` has all of `some`. An empty list stands for all norms.
bool includes(const std::vector<Norm>& norms, const std::vector<Norm>& some) {
  const auto is_included = [&](Norm norm) { return contains(norms, norm); };
  return norms.empty() || (!some.empty() && std::ranges::all_of(some, is_included));
}

/// `wanted`, or all that the reference has if that is empty.
std::vector<Norm> checked_norms(const Reference::Data& data, const std::vector<Norm>& wanted) {
  std::vector<Norm> norms = wanted.empty() ? data.options.norms : wanted;
  for (const Norm norm : norms) {
    if (!includes(data.options.norms, {norm}))
      throw InputError(fmt::format("The reference was made without the norm {}. Add it to its options.",
                                   reference::name_of(norm)));
    const auto has_norm = [](const FieldErrors& quantity) { return !quantity.norms.empty(); };
    if (std::ranges::none_of(reference::absent_errors(data.verifier.formulation().problem,
                                                      data.verifier.seminorms(), {norm}, {}),
                             has_norm))
      throw InputError(fmt::format("The norm {} applies to no field of this problem. Leave it out.",
                                   reference::name_of(norm)));
  }
  return norms;
}

/// Where the network stands among those that the reference was last refined for, if it does.
std::optional<int> find_network(const Reference::Data& data, const Network& network) {
  for (int k = 0; k < count(data.networks); ++k)
    if (&data.networks[k].data() == &network.data())
      return k;
  return std::nullopt;
}

/// Collective. A nonlinear problem is linearised at the solution, which must exist.
Reference::Data::KeptCoercivity estimate_coercivity(const reference::Verifier& verifier) {
  const forms::Formulation& formulation = verifier.formulation();
  show_progress("Estimating the coercivity constant");
  constants::Linearization at;
  if (!formulation.is_linear && verifier.uses_exact())
    at.state =
        reference::as_function(reference::exact_ansatz(formulation.problem), problem::max_equation_order - 1);
  else if (!formulation.is_linear)
    at = {.triangulation = verifier.computed().value().triangulation.get(), .state = verifier.solution()};

  Reference::Data::KeptCoercivity kept;
  kept.coercivity.norm = constants::energy_norm(formulation);
  try {
    const constants::Constants found = spectra::constants_for({.formulation = formulation,
                                                               .norm = kept.coercivity.norm,
                                                               .at = at,
                                                               .effort = constants::Effort::coarse_estimate});
    kept.warnings = found.warnings;
    if (found.levels.empty())
      kept.coercivity.alpha_upper = Absence{found.alpha.reason()};
    else
      kept.coercivity.alpha_upper = found.levels.back().alpha;
  } catch (const ComputationError& error) {
    kept.coercivity.alpha_upper = Absence{error.what()};
    // Otherwise the reason would stand twice.
    if (!verifier.failure())
      kept.warnings = {fmt::format("There is no coercivity constant: {}", error.what())};
  }
  return kept;
}

/// Collective. Returns the warnings on it.
std::vector<std::string> add_coercivity(const Reference::Data& data, Verification& verification) {
  const reference::Verifier& verifier = *data.verifier.stationary;
  const forms::Formulation& formulation = verifier.formulation();
  if (!formulation.is_linear && !verifier.has_solution()) {
    verification.coercivity = {constants::energy_norm(formulation),
                               Absence{"there is no solution to linearise at"}};
    return {};
  }
  const bool follows_solution = !formulation.is_linear && !verifier.uses_exact();
  const int n_cycles = follows_solution ? count(verifier.computed().value().history) : 0;
  if (!data.kept_coercivity || data.kept_coercivity->n_cycles != n_cycles) {
    data.kept_coercivity = estimate_coercivity(verifier);
    data.kept_coercivity->n_cycles = n_cycles;
  }
  verification.coercivity = data.kept_coercivity->coercivity;
  return data.kept_coercivity->warnings;
}

/// Collective. `verification` must have its residuals.
void add_weak_residual(const forms::Formulation& formulation, const problem::Ansatz& network,
                       Verification& verification) {
  DualNorm& dual = verification.residuals.value().weak.emplace();
  try {
    dual = reference::dual_norm_of_residual(formulation, network);
  } catch (const ComputationError& error) {
    dual.value = Absence{error.what()};
  }
  if (!dual.value)
    verification.warnings.push_back(
        fmt::format("The weak residual has no dual norm: {}.", dual.value.reason()));
}

std::vector<mesh::Location> locate_points(const problem::Problem& problem,
                                          const std::vector<double>& coordinates) {
  const int size = problem.variables().size() - problem.variables().first_named();
  if (count(coordinates) % size != 0)
    throw InputError(fmt::format("{} numbers do not make a list of points. Give {} for each point.",
                                 coordinates.size(), size));
  std::vector<std::vector<double>> points(coordinates.size() / size);
  for (int k = 0; k < count(coordinates); ++k) {
    if (!std::isfinite(coordinates[k]))
      throw InputError(fmt::format("The point with the index {} is NaN or infinite.", k / size));
    points[k / size].push_back(coordinates[k]);
  }
  std::vector<mesh::Location> locations;
  for (const std::optional<mesh::Location>& location : measure::locate(problem, points)) {
    if (!location)
      throw InputError(fmt::format("The point with the index {}, ({:.5g}), lies outside the domain{}.",
                                   locations.size(), fmt::join(points[locations.size()], ", "),
                                   problem.evolution ? " or the time interval" : ""));
    locations.push_back(*location);
  }
  return locations;
}

/// The computed solution may be arbitrarily poor where no error is measured.
void check_within(const Reference::Data& data, const std::vector<mesh::Location>& locations) {
  if (data.options.within.empty())
    return;
  const problem::Problem& problem = data.verifier.formulation().problem;
  const Tape window({data.verifier.window()});
  for (int k = 0; k < count(locations); ++k) {
    const mesh::MappedPoints point = measure::mapped_point_at(problem.coarse_mesh, locations[k]);
    if (problem::evaluate(window, point)[0][0] == 0)
      throw InputError(fmt::format("The point with the index {}, {}, lies outside the part where {}. The "
                                   "reference is accurate only there.",
                                   k, problem.describe(point, 0), data.options.within));
  }
}

/// What the values at points are those of, if a user could take them for something else.
std::vector<std::string> warnings_on_values(const reference::AnyVerifier& verifier) {
  const forms::Formulation& formulation = verifier.formulation();
  std::vector<std::string> warnings = reference::null_space_warnings(formulation);
  if (verifier.uses_exact())
    warnings.emplace_back("The values are those of [exact].");
  else if (!formulation.problem.exact.empty() && !formulation.is_linear)
    warnings.emplace_back(
        "The values are those of a computed solution, which need not be the one that [exact] gives.");
  return warnings;
}

} // namespace

Reference::Data::Data(Problem posed, ReferenceOptions given)
    : problem(std::move(posed)), options(std::move(given)),
      verifier(reference::make_verifier(
          api::reference_formulation_of(problem),
          {.window = api::read_window(api::formulation_of(problem), options.within),
           .norms = options.norms,
           .quantities = options.quantities ? reference::Quantities::all : reference::Quantities::fields,
           .n_times = api::checked_times(options.n_times),
           .max_kept_bytes = options.max_kept_bytes,
           .functionals =
               options.functionals ? reference::Functionals::all : reference::Functionals::none})) {}

reference::Approximation Reference::Data::approximation_of(const Network& network) const {
  if (const std::optional<int> index = find_network(*this, network))
    return approximations[*index];
  return verifier.visit([&](auto& one) { return one.prepare(api::ansatz_of(problem, network)); });
}

Reference::Reference(Problem problem, ReferenceOptions options) {
  api::run_call({}, [&] {
    api::check_same_on_all_ranks(boost::hash_value(options.within), "options");
    data_ = std::make_unique<Data>(std::move(problem), std::move(options));
  });
}

Reference::Reference(Reference&& other) noexcept = default;
Reference& Reference::operator=(Reference&& other) noexcept = default;
Reference::~Reference() = default;

Refinement Reference::refine_for(const std::vector<Network>& networks, const std::vector<Norm>& norms) {
  return api::result_of_call(data_->options.monitor, [&] {
    const std::vector<Norm> wanted = checked_norms(*data_, norms);
    std::vector<reference::Approximation> approximations;
    for (const Network& network : networks)
      approximations.push_back(data_->approximation_of(network));
    Refinement refinement =
        data_->verifier.visit([&](auto& one) { return one.refine_for(approximations, wanted); });
    data_->networks = networks;
    data_->approximations = std::move(approximations);
    data_->norms = wanted;
    if (const std::optional<std::string> failure = data_->verifier.failure())
      throw ComputationError(*failure);
    return refinement;
  });
}

Refinement Reference::refine_to(double relative_l2_error) {
  api::check_tolerance(relative_l2_error);
  return api::result_of_call(data_->options.monitor, [&] {
    api::check_same_on_all_ranks(boost::hash_value(relative_l2_error), "tolerances");
    Refinement refinement =
        data_->verifier.visit([&](auto& one) { return one.refine_to(relative_l2_error); });
    // The loop now answers to other goals, and no longer says how it met theirs.
    data_->networks.clear();
    data_->approximations.clear();
    if (!data_->options.within.empty())
      refinement.warnings.push_back(fmt::format("The tolerance holds only where {}.", data_->options.within));
    return refinement;
  });
}

Verification Reference::verify(const Network& network, const VerifyRequest& request) const {
  return api::result_of_call(data_->options.monitor, [&] {
    VerifyRequest checked = request;
    checked.norms = checked_norms(*data_, request.norms);
    const std::optional<int> index = find_network(*data_, network);
    const bool is_refined_for = index && includes(data_->norms, checked.norms);
    const reference::AnyVerifier& verifier = data_->verifier;
    const reference::Approximation approximation = data_->approximation_of(network);
    Verification verification = verifier.stationary
                                    ? verifier.stationary->verify(approximation, checked, is_refined_for)
                                    : verifier.in_time->verify(approximation, checked, index, is_refined_for);

    std::vector<std::string> warnings;
    if (request.coercivity && verifier.stationary)
      warnings = add_coercivity(*data_, verification);
    if (verification.residuals && verifier.formulation().problem.typed_form)
      add_weak_residual(api::formulation_of(data_->problem), approximation.original, verification);
    if (data_->verifier.uses_exact())
      warnings.emplace_back(
          "The errors are measured against [exact], so the reference has no unknowns and no degree.");
    if (!data_->options.within.empty())
      warnings.push_back(fmt::format("The errors are measured only where {}; the residuals everywhere.",
                                     data_->options.within));
    append(warnings, verification.warnings);
    verification.warnings = warnings;
    return verification;
  });
}

PointValues Reference::evaluate(const std::vector<double>& coordinates) const {
  return api::result_of_call(data_->options.monitor, [&] {
    api::check_same_on_all_ranks(boost::hash_value(coordinates), "points");
    const reference::AnyVerifier& verifier = data_->verifier;
    const std::vector<mesh::Location> locations = locate_points(verifier.formulation().problem, coordinates);
    check_within(*data_, locations);
    Table values = verifier.values_at(locations);
    if (const std::optional<std::string> cut_short =
            verifier.in_time ? verifier.in_time->cut_short() : std::nullopt)
      for (int k = 0; k < count(locations); ++k)
        if (std::isnan(values[k][0]))
          throw ComputationError(fmt::format("The point with the index {} has no value. {}", k, *cut_short));
    reference::mask_infinite_values(verifier.formulation(), locations, values);
    PointValues found{std::vector<double>(values[0], values[values.rows()]), warnings_on_values(verifier)};
    if (std::ranges::any_of(found.values, [](double value) { return std::isnan(value); }))
      found.warnings.emplace_back("The solution is infinite at a point load, so its value there is NaN.");
    return found;
  });
}

std::optional<ReferenceSummary> Reference::summary() const {
  const std::unique_lock lock = api::take_turn();
  return data_->verifier.summary();
}

Problem Reference::problem() const {
  return data_->problem;
}

std::string to_json(const Verification& verification) {
  std::vector<std::string> warnings = verification.warnings;
  const std::optional<std::string> error = report::error_of(verification);
  if (error)
    warnings.push_back(*error);
  return report::json_text(report::with_messages(report::verification_json(verification), warnings, error));
}

} // namespace pinncheck
