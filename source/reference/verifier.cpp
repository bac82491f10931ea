#include "reference/verifier.h"

#include "expression/calculus.h"
#include "measure/network_pieces.h"
#include "measure/point_values.h"
#include "measure/residuals.h"
#include "reference/exact.h"
#include "reference/own_norm_errors.h"
#include "reference/public_residuals.h"
#include "reference/verification_warnings.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::reference {
namespace {

/// Where a residual or the error of a field has a peak so narrow that another search may have missed it.
std::vector<Point> narrow_peaks_in(const Verification& verification, const mesh::CoarseMesh& coarse_mesh) {
  std::vector<Point> peaks;
  const auto add_if_narrow = [&](double maximum, double l2_norm, std::vector<double> at) {
    at.resize(3);
    const Point peak(at[0], at[1], at[2]);
    // An error and its residual peak together, and one grading serves both.
    constexpr double relative_distance = 1e-4;
    const auto is_same = [&](const Point& other) {
      return length(other - peak) < relative_distance * mesh::diameter(coarse_mesh.input);
    };
    if (measure::has_narrow_peak(coarse_mesh, maximum, l2_norm) && std::ranges::none_of(peaks, is_same))
      peaks.push_back(peak);
  };
  if (verification.residuals)
    for (const ResidualNorms& residual : verification.residuals->equations)
      if (residual.max && residual.l2)
        add_if_narrow(*residual.max, *residual.l2, residual.worst_point);
  for (const FieldErrors& errors : verification.errors) {
    const auto l2 = errors.norms.find(Norm::l2);
    const auto c0 = errors.norms.find(Norm::c0);
    if (errors.is_field && l2 != errors.norms.end() && c0 != errors.norms.end() && l2->second && c0->second)
      add_if_narrow(c0->second->value, l2->second->value, errors.worst_point);
  }
  return peaks;
}

/// The estimates of `some`, picked from those of `all`.
std::vector<ErrorEstimate> estimates_of(const measure::Seminorms& some, const measure::Seminorms& all,
                                        const std::vector<ErrorEstimate>& estimates) {
  std::vector<ErrorEstimate> picked;
  for (int m = 0; m < some.size(); ++m)
    picked.push_back(estimates[all.index_of(some[m].quantity, some[m].kind)]);
  return picked;
}

/// The seminorms that are integrated to find the errors in `norms`. A narrow peak of the error shows far more
/// in its derivatives than in its values, and the quadrature refines where any row asks for it. So the
/// gradient always takes part, and the Hessian whenever the maximum is sought.
std::set<measure::SeminormKind> kinds_to_measure(const std::vector<Norm>& norms) {
  std::set<measure::SeminormKind> kinds = kinds_in(norms);
  kinds.insert(measure::SeminormKind::gradient);
  if (kinds.contains(measure::SeminormKind::largest))
    kinds.insert(measure::SeminormKind::hessian);
  return kinds;
}

std::vector<mesh::Subcell> owned_coarse_cells(const forms::Formulation& formulation) {
  return parallel::locally_owned(mesh::all_coarse_cells(formulation.coarse_mesh()));
}

} // namespace

Verifier::Verifier(const forms::Formulation& formulation, Expr window, const std::vector<Norm>& norms,
                   Quantities quantities, Functionals functionals)
    : formulation_(formulation),
      regularity_(formulation.obstacle ? measure::Regularity{} : measure::find_regularity(formulation)),
      window_(window), quantities_(quantities),
      seminorms_(seminorms_of(kinds_to_measure(norms), functionals)) {}

Approximation Verifier::prepare(const problem::Ansatz& ansatz) const {
  check_finite(formulation_.problem, ansatz);
  return make_approximation(formulation_, seminorms_, ansatz);
}

Refinement Verifier::refine_for(const std::vector<Approximation>& approximations,
                                const std::vector<Norm>& norms) {
  if (failure_ || exact_)
    return {};
  const measure::Seminorms wanted = seminorms_of(kinds_in(norms));
  const Goals goals = [&](const fem::Solution& solution, const std::vector<ErrorEstimate>& estimates) {
    const ReferenceSolution reference =
        reference_of(wanted, solution, formulation_.dim(), estimates_of(wanted, seminorms_, estimates));
    std::vector<double> smallest(seminorms_.size(), HUGE_VAL);
    const std::vector<FunctionalEstimate> functionals = functionals_of(solution);
    for (const Approximation& approximation : approximations) {
      for (int k = 0; k < count(functionals); ++k) {
        double& goal = smallest[seminorms_.of_functionals()[k]];
        goal = std::fmin(goal, allowed_uncertainty(functionals[k], approximation.functionals[0][k]));
      }
      const std::vector<double> allowed = allowed_errors(formulation_, wanted, approximation, reference);
      for (int m = 0; m < wanted.size(); ++m) {
        double& goal = smallest[seminorms_.index_of(wanted[m].quantity, wanted[m].kind)];
        goal = std::fmin(goal, allowed[m]);
      }
    }
    return smallest;
  };
  try {
    if (formulation_.problem.exact.empty())
      run_loop(goals, approximations);
    else
      adopt_exact();
  } catch (const ComputationError& error) {
    failure_ = error.what();
  }
  if (failure_ || exact_)
    return {};
  return {.shortfall = computed_.value().shortfall};
}

Refinement Verifier::refine_to(double tolerance) {
  if (const std::optional<std::string>& reason = loop_failure_ ? loop_failure_ : failure_)
    throw ComputationError(*reason);
  if (!formulation_.obstacle && !formulation_.problem.exact.empty() && !computed_)
    check_exact(formulation_, regularity_, owned_coarse_cells(formulation_));
  run_loop([&](const fem::Solution& solution, const std::vector<ErrorEstimate>& estimates) {
    std::vector<double> allowed = relative_goals(formulation_, seminorms_, tolerance)(solution, estimates);
    const std::vector<FunctionalEstimate> functionals = functionals_of(solution);
    for (int k = 0; k < count(functionals); ++k)
      allowed[seminorms_.of_functionals()[k]] = allowed_uncertainty(functionals[k], tolerance);
    return allowed;
  });
  tolerance_ = tolerance;
  check_cuts_leave_values();

  const ComputedSolution& computed = computed_.value();
  std::vector<std::string> warnings = null_space_warnings(formulation_);
  for (int f = 0; f < count(formulation_.fields()); ++f) {
    const int m = seminorms_.index_of(f, measure::SeminormKind::value);
    if (const std::optional<std::string>& absence = computed.estimates[m].absence)
      warnings.push_back(fmt::format("The error estimate leaves out {}: {}.", seminorms_.name(m), *absence));
  }
  // The effects of cut cells are added after the loop. They are a shortfall exactly if they pass the
  // tolerance.
  const std::optional<std::string>& cut = cut_effects_.value().clause;
  std::optional<std::string> shortfall = computed.shortfall == cut ? std::nullopt : computed.shortfall;
  if (!shortfall && computed.relative_l2_error() > tolerance)
    shortfall = cut.value_or("a jump in the data runs close beside the faces of the mesh");
  if (shortfall)
    warnings.push_back(fmt::format("The reference does not meet the tolerance: {}.", *shortfall));
  return {shortfall, warnings};
}

/// Throws if cut cells make the error of `computed_` so large that its values say nothing, unless `refine_to`
/// has allowed that much.
void Verifier::check_cuts_leave_values() const {
  constexpr double max_useful_error = 0.1;
  const std::optional<std::string>& cut = cut_effects_.value().clause;
  if (cut && computed_.value().relative_l2_error() > std::max(max_useful_error, tolerance_))
    throw ComputationError(
        fmt::format("{}: there is no reference, since {}.", formulation_.problem.file.path.string(), *cut));
}

/// Sets `computed_` and `cut_effects_`. A ComputationError discredits the earlier solution too, since a finer
/// mesh may be the first to show that the problem is singular. After any other exception, that solution
/// stays.
void Verifier::run_loop(const Goals& goals, const std::vector<Approximation>& further_starts) {
  try {
    // The work is done on a copy, so that an exception cannot leave the loop in mid-step.
    auto loop = loop_ ? std::make_unique<HpLoop>(*loop_)
                      : std::make_unique<HpLoop>(formulation_, regularity_, seminorms_);
    // Of a series of checkpoints, the last is the likeliest to be near a solution.
    if (!formulation_.is_linear && !further_starts.empty())
      loop->set_further_starts({as_function(further_starts.back().original)});
    ComputedSolution computed = loop->run(goals);
    // In one loop, the same number of cycles means the same solution.
    if (!loop_ || computed.history.size() != computed_.value().history.size())
      cut_effects_ = find_cut_effects(formulation_, seminorms_, computed);
    add_cut_effects(cut_effects_.value(), formulation_, seminorms_, computed);
    computed_ = std::move(computed);
    loop_ = std::move(loop);
  } catch (const ComputationError& error) {
    loop_.reset();
    computed_.reset();
    loop_failure_ = error.what();
    if (formulation_.problem.exact.empty() || can_show_uniqueness(formulation_)) {
      exact_.reset();
      failure_ = error.what();
    }
    throw;
  }
}

/// Checks [exact], and for a linear problem that it is the only solution.
void Verifier::adopt_exact() {
  auto [defect, computed] = confirm_exact(formulation_, regularity_, seminorms_, computed_);
  exact_ = {make_approximation(formulation_, seminorms_, exact_ansatz(formulation_.problem)), defect};
  computed_ = std::move(computed);
}

measure::Seminorms Verifier::seminorms_of(const std::set<measure::SeminormKind>& kinds,
                                          Functionals functionals) const {
  return {formulation_,
          regularity_,
          window_,
          {.kinds = kinds,
           .has_all_quantities = quantities_ == Quantities::all,
           .has_functionals = functionals == Functionals::all,
           .has_own_norms = quantities_ == Quantities::all}};
}

std::vector<FunctionalEstimate> Verifier::functionals_of(const fem::Solution& solution) const {
  return reference::functionals_of(formulation_.problem, seminorms_, solution.fields, solution.degree,
                                   solution.amplitudes);
}

std::vector<FunctionalEstimate> Verifier::functionals() const {
  if (exact_)
    return functionals_of_exact(exact_->approximation.functionals[0],
                                relative_error_of_exact(exact_->defect));
  if (!is_refined() || failure_) {
    std::vector<FunctionalEstimate> absent(seminorms_.of_functionals().size(),
                                           Absence{"there is no reference"});
    return absent;
  }
  std::vector<FunctionalEstimate> functionals = functionals_of(computed_.value().solution);
  for (int k = 0; k < count(functionals); ++k) {
    const ErrorEstimate& estimate = computed_.value().estimates[seminorms_.of_functionals()[k]];
    functionals[k] =
        estimate.absence ? Absence{*estimate.absence} : with_uncertainty(functionals[k], estimate.error);
  }
  return functionals;
}

ReferenceSolution Verifier::reference_for(const measure::Seminorms& some) const {
  if (exact_)
    return reference_of(some, exact_->approximation, active_cells(), exact_->defect);
  return reference_of(some, computed_.value().solution, formulation_.dim(),
                      estimates_of(some, seminorms_, computed_.value().estimates));
}

fem::FieldFunction Verifier::solution() const {
  if (exact_)
    return as_function(exact_->approximation.ansatz);
  if (has_solution())
    return fem::as_function(computed_.value().solution.fields);
  return {};
}

void Verifier::check_has_values() const {
  if (exact_)
    return;
  if (!is_refined())
    throw ComputationError(loop_failure_.value_or(
        failure_.value_or("The reference has not been computed yet. Call refine_to first.")));
  check_cuts_leave_values();
}

fem::FieldFunction Verifier::usable_solution() const {
  check_has_values();
  return exact_ ? solution() : fem::as_function(computed_.value().solution.fields);
}

std::vector<mesh::Subcell> Verifier::active_cells() const {
  return computed_ ? computed_->solution.fields.active_cells : owned_coarse_cells(formulation_);
}

measure::PointFunction Verifier::function_of(const Exprs& expressions) const {
  if (exact_)
    return problem::Formula(exact_->approximation.ansatz, expressions);
  Exprs rows;
  for (const Expr& expression : expressions)
    rows.push_back(expanded(expression));
  return measure::function_of(formulation_.coarse_mesh(), fem::as_function(computed_.value().solution.fields),
                              rows);
}

Table Verifier::expressions_at(const Exprs& expressions, const std::vector<mesh::Location>& locations) const {
  return measure::values_at(formulation_.coarse_mesh(), active_cells(), function_of(expressions),
                            count(expressions), locations);
}

ErrorLayout Verifier::layout_of(const Approximation& approximation, const std::vector<Norm>& norms) const {
  ErrorLayout layout{seminorms_of(kinds_to_measure(norms))};
  const ReferenceSolution solution = reference_for(layout.seminorms);
  layout.partitions = {partition_of_errors(formulation_.problem, layout.seminorms, approximation, solution)};
  for (const ErrorEstimate& estimate : solution.estimates)
    layout.errors_of_solution.push_back(estimate.error);
  return layout;
}

Verification Verifier::verify(const Approximation& approximation, const VerifyRequest& request,
                              bool is_refined_for) const {
  Verification result = measure_network(approximation, request, is_refined_for, {});
  const std::vector<Point> peaks = narrow_peaks_in(result, formulation_.coarse_mesh());
  if (peaks.empty())
    return result;
  return measure_network(approximation, request, is_refined_for, peaks);
}

Verification Verifier::measure_network(const Approximation& approximation, const VerifyRequest& request,
                                       bool is_refined_for, const std::vector<Point>& narrow_peaks) const {
  const problem::Ansatz& network = approximation.original;
  Verification result;
  result.network = network.name;
  std::vector<std::string>& warnings = result.warnings;
  if (exact_ && formulation_.obstacle)
    warnings.push_back(
        "It is not checked that [exact] is the only solution, since no reference can be computed. " +
        formulation_.obstacle->reason);
  append(warnings, network.notes());

  if (request.residuals) {
    append(warnings, kink_warnings(formulation_.problem, regularity_, approximation.ansatz));
    show_progress("Measuring the residuals of " + network.name);
    const measure::Residuals residuals =
        measure::measure_residuals(formulation_, regularity_, network, active_cells(), narrow_peaks);
    result.residuals = to_public(residuals, formulation_.problem.variables());
    append(warnings, residuals.warnings);
  }

  if (has_solution()) {
    add_errors(approximation, request, is_refined_for, narrow_peaks, result);
  } else {
    result.failure = failure_.value_or("The reference is not ready. Call refine_for first.");
    result.errors = absent_errors(formulation_.problem, seminorms_, request.norms, {"there is no reference"});
    result.own_norms = absent_own_norms(formulation_.problem, seminorms_, {"there is no reference"});
  }
  result.functionals = functional_values(formulation_.problem, functionals(), approximation.functionals[0]);
  if (has_solution())
    append(warnings, functional_warnings(result.functionals, /*has_network=*/true));
  return result;
}

void Verifier::add_errors(const Approximation& approximation, const VerifyRequest& request,
                          bool is_refined_for, const std::vector<Point>& narrow_peaks,
                          Verification& result) const {
  show_progress("Measuring the errors of " + approximation.original.name);
  // The search for another solution needs the error in L2, asked for or not.
  const bool adds_l2 = !request.norms.empty() && !contains(request.norms, Norm::l2);
  std::vector<Norm> norms = request.norms;
  if (adds_l2)
    norms.push_back(Norm::l2);
  const measure::Seminorms measured = seminorms_of(kinds_to_measure(norms));
  ReferenceSolution solution = reference_for(measured);
  solution.narrow_peaks = narrow_peaks;
  for (ErrorEstimate& estimate : solution.estimates)
    if (estimate.is_undecided && !is_refined_for)
      estimate.absence = "it converges slowly, and the reference was not refined for it";
  const MeasuredErrors errors = measure_errors(formulation_, measured, norms, approximation, solution);
  result.errors = errors.quantities;
  result.own_norms = errors.own_norms;
  approximation.mark_broken_norms(result.errors);
  const Expected<NormError> first_in_l2 = result.errors[0].norms.at(Norm::l2);
  if (adds_l2)
    for (FieldErrors& quantity : result.errors)
      quantity.norms.erase(Norm::l2);

  std::optional<std::string> shortfall;
  if (!exact_) {
    withhold_doubtful_errors(cut_effects_.value(), result.errors);
    result.reference = summary_of(formulation_, computed_.value());
    if (computed_.value().is_from_further_start)
      result.warnings.emplace_back(
          "Newton's method converged only when it was started from the network. The reference is "
          "the solution that it found from there, and there may be others.");
    shortfall = computed_.value().shortfall;
    if (!shortfall && !is_refined_for)
      shortfall = "it was not refined for this network";
  }
  append(result.warnings, trivial_solution_warnings(result.errors));
  append(result.warnings, null_space_warnings(formulation_));
  append(result.warnings, absence_warnings(result.errors));
  append(result.warnings, uncertainty_warnings(result.errors, shortfall));
  append(result.warnings, own_norm_warnings(result.own_norms));
  if (!exact_ && !formulation_.is_linear && first_in_l2)
    append(result.warnings, other_solution_warnings(formulation_, computed_.value(), approximation.ansatz,
                                                    *first_in_l2, request.other_solutions));
}

std::vector<ReferenceSummary::Element> elements_of(const forms::Formulation& formulation, int degree) {
  std::vector<ReferenceSummary::Element> elements;
  for (const Field& unknown : formulation.fields()) {
    const forms::Role role = formulation.form.roles[unknown.first];
    if (role != forms::Role::eliminated)
      elements.push_back({.field = unknown.name,
                          .family = role == forms::Role::edge ? "nedelec" : "lagrange",
                          .degree = degree - (role == forms::Role::multiplier ? 1 : 0)});
  }
  return elements;
}

ReferenceSummary summary_of(const forms::Formulation& formulation, const ComputedSolution& computed) {
  return {.n_dofs = computed.solution.n_dofs,
          .degree = computed.solution.degree,
          .relative_l2_error = computed.relative_l2_error(),
          .elements = elements_of(formulation, computed.solution.degree)};
}

ComputedSolution solve_problem(const forms::Formulation& formulation, double tolerance,
                               std::vector<std::string>& warnings) {
  Verifier verifier(formulation, /*window=*/1.0, {Norm::l2}, Quantities::fields);
  append(warnings, verifier.refine_to(tolerance).warnings);
  return verifier.computed().value();
}

} // namespace pinncheck::reference
