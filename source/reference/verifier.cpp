#include "reference/verifier.h"

#include "measure/residuals.h"
#include "reference/exact.h"
#include "reference/verification_warnings.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::reference {
namespace {

/// The estimates of `some`, picked from those of `all`.
std::vector<ErrorEstimate> estimates_of(const measure::Seminorms& some, const measure::Seminorms& all,
                                        const std::vector<ErrorEstimate>& estimates) {
  std::vector<ErrorEstimate> picked;
  for (int m = 0; m < some.size(); ++m)
    picked.push_back(estimates[all.index_of(some[m].quantity, some[m].kind)]);
  return picked;
}

ResidualNorms to_public(const measure::ResidualNorms& norms, int dim) {
  return {.name = norms.name,
          .part = norms.part,
          .l2 = norms.l2,
          .max = norms.max,
          .worst_point = norms.max.value_or(0) > 0 ? coordinates_of(norms.at, dim) : std::vector<double>{}};
}

Residuals to_public(const measure::Residuals& residuals, int dim) {
  const auto each = [&](const std::vector<measure::ResidualNorms>& list) {
    std::vector<ResidualNorms> converted;
    for (const measure::ResidualNorms& norms : list)
      converted.push_back(to_public(norms, dim));
    return converted;
  };
  return {.interior = to_public(residuals.interior, dim),
          .equations = each(residuals.equations),
          .boundary = to_public(residuals.boundary, dim),
          .conditions = each(residuals.conditions),
          .interfaces = each(residuals.interfaces)};
}

std::vector<mesh::Subcell> owned_coarse_cells(const forms::Formulation& formulation) {
  return parallel::locally_owned(mesh::all_coarse_cells(formulation.coarse_mesh()));
}

} // namespace

Verifier::Verifier(const forms::Formulation& formulation, Expr window,
                   const measure::SeminormSelection& selection)
    : formulation_(formulation),
      regularity_(formulation.obstacle ? measure::Regularity{} : measure::find_regularity(formulation)),
      window_(window), selection_(selection), seminorms_(formulation, regularity_, window, selection) {}

Approximation Verifier::prepare(const problem::Ansatz& ansatz) const {
  check_finite(formulation_.problem, ansatz);
  return make_approximation(formulation_, seminorms_, ansatz);
}

void Verifier::refine_for(const std::vector<Approximation>& approximations, const std::vector<Norm>& norms) {
  const measure::Seminorms wanted = seminorms_for(norms);
  const Goals goals = [&](const fem::Solution& solution, const std::vector<ErrorEstimate>& estimates) {
    const ReferenceSolution reference =
        reference_of(wanted, solution, formulation_.dim(), estimates_of(wanted, seminorms_, estimates));
    std::vector<double> smallest(seminorms_.size(), HUGE_VAL);
    for (const Approximation& approximation : approximations) {
      const std::vector<double> allowed = allowed_errors(formulation_, wanted, approximation, reference);
      for (int m = 0; m < wanted.size(); ++m) {
        double& goal = smallest[seminorms_.index_of(wanted[m].quantity, wanted[m].kind)];
        goal = std::fmin(goal, allowed[m]);
      }
    }
    return smallest;
  };
  if (failure_ || exact_)
    return;
  try {
    if (formulation_.problem.exact.empty())
      run_loop(goals);
    else
      adopt_exact();
  } catch (const ComputationError& error) {
    failure_ = error.what();
  }
}

std::vector<std::string> Verifier::refine_to(double tolerance) {
  // Beyond this relative error, the values at a point say nothing.
  constexpr double max_useful_error = 0.1;
  if (failure_)
    throw ComputationError(*failure_);
  if (!formulation_.obstacle && !formulation_.problem.exact.empty() && !computed_)
    check_exact(formulation_, regularity_, owned_coarse_cells(formulation_));
  run_loop(relative_goals(formulation_, seminorms_, tolerance));

  const ComputedSolution& computed = computed_.value();
  const std::optional<std::string>& cut = cut_effects_.value().clause;
  if (cut && computed.relative_l2_error() > std::max(max_useful_error, tolerance))
    throw ComputationError(
        fmt::format("{}: there is no reference, since {}.", formulation_.problem.file.path.string(), *cut));
  std::vector<std::string> warnings = null_space_warnings(formulation_);
  for (int f = 0; f < count(formulation_.fields()); ++f) {
    const int m = seminorms_.index_of(f, measure::SeminormKind::value);
    if (const std::optional<std::string>& absence = computed.estimates[m].absence)
      warnings.push_back(fmt::format("The error estimate leaves out {}: {}.", seminorms_.name(m), *absence));
  }
  const bool is_met_despite_cuts = computed.shortfall == cut && computed.relative_l2_error() <= tolerance;
  if (computed.shortfall && !is_met_despite_cuts)
    warnings.push_back(fmt::format("The reference does not meet the tolerance: {}.", *computed.shortfall));
  return warnings;
}

/// Sets `computed_` and `cut_effects_`. A ComputationError discredits the earlier solution too, since a finer
/// mesh may be the first to show that the problem is singular. After any other exception, that solution
/// stays.
void Verifier::run_loop(const Goals& goals) {
  try {
    // The work is done on a copy, so that an exception cannot leave the loop in mid-step.
    auto loop = loop_ ? std::make_unique<HpLoop>(*loop_)
                      : std::make_unique<HpLoop>(formulation_, regularity_, seminorms_);
    ComputedSolution computed = loop->run(goals);
    if (!loop_ || computed.history.size() != computed_.value().history.size())
      cut_effects_ = find_cut_effects(formulation_, seminorms_, computed);
    add_cut_effects(cut_effects_.value(), formulation_, seminorms_, computed);
    computed_ = std::move(computed);
    loop_ = std::move(loop);
  } catch (const ComputationError& error) {
    loop_.reset();
    computed_.reset();
    exact_.reset();
    failure_ = error.what();
    throw;
  }
}

/// Checks [exact], and for a linear problem that it is the only solution.
void Verifier::adopt_exact() {
  double defect = check_exact(formulation_, regularity_, owned_coarse_cells(formulation_));
  if (!formulation_.obstacle && formulation_.is_linear) {
    if (!computed_)
      computed_ = HpLoop(formulation_, regularity_, seminorms_).run(no_goals());
    // That mesh resolves features of the data that the coarse one may have hidden.
    defect = std::max(defect, check_exact(formulation_, regularity_, active_cells()));
  }
  exact_ = {make_approximation(formulation_, seminorms_, exact_ansatz(formulation_.problem)), defect};
}

measure::Seminorms Verifier::seminorms_for(const std::vector<Norm>& norms) const {
  measure::SeminormSelection selection = selection_;
  const std::set<measure::SeminormKind> wanted = kinds_in(norms);
  std::erase_if(selection.kinds, [&](measure::SeminormKind kind) { return !wanted.contains(kind); });
  return {formulation_, regularity_, window_, selection};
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

std::vector<mesh::Subcell> Verifier::active_cells() const {
  return computed_ ? computed_->solution.fields.active_cells : owned_coarse_cells(formulation_);
}

Verification Verifier::verify(const Approximation& approximation, const VerifyRequest& request,
                              bool is_refined_for) const {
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
        measure::measure_residuals(formulation_, regularity_, network, active_cells());
    result.residuals = to_public(residuals, formulation_.dim());
    append(warnings, residuals.warnings);
  }

  const measure::Seminorms wanted = seminorms_for(request.norms);
  if (!has_solution()) {
    result.failure = failure_.value_or("The reference has not been computed yet. Call refine_for first.");
    result.errors = absent_errors(formulation_.problem, wanted, request.norms, {"there is no reference"});
    return result;
  }
  show_progress("Measuring the errors of " + network.name);
  result.errors = measure_errors(formulation_, wanted, request.norms, approximation, reference_for(wanted));
  std::optional<std::string> shortfall;
  if (!exact_) {
    withhold_doubtful_errors(cut_effects_.value(), result.errors);
    result.reference = summary_of(formulation_, computed_.value());
    shortfall = is_refined_for ? computed_.value().shortfall : "it was not refined for this network";
  }
  append(warnings, null_space_warnings(formulation_));
  append(warnings, absence_warnings(result.errors));
  append(warnings, uncertainty_warnings(result.errors, shortfall));
  if (!exact_ && !formulation_.is_linear)
    append(warnings, other_solution_warnings(formulation_, computed_.value(), approximation.ansatz,
                                             result.errors[0], request.other_solutions));
  return result;
}

ReferenceSummary summary_of(const forms::Formulation& formulation, const ComputedSolution& computed) {
  ReferenceSummary summary{.n_dofs = computed.solution.n_dofs,
                           .degree = computed.solution.degree,
                           .relative_l2_error = computed.relative_l2_error()};
  for (const Field& unknown : formulation.fields()) {
    const forms::Role role = formulation.form.roles[unknown.first];
    summary.elements.push_back({.field = unknown.name,
                                .family = role == forms::Role::edge ? "nedelec" : "lagrange",
                                .degree = summary.degree - (role == forms::Role::multiplier ? 1 : 0)});
  }
  return summary;
}

Comparison compare_with_solution(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                                 Expr window) {
  const auto verifier = std::make_shared<Verifier>(formulation, window);
  Approximation approximation = verifier->prepare(ansatz);
  verifier->refine_for({approximation});
  Verification verification = verifier->verify(approximation, {.other_solutions = true});
  return {verifier, std::move(approximation), std::move(verification)};
}

ComputedSolution solve_problem(const forms::Formulation& formulation, double tolerance,
                               std::vector<std::string>& warnings) {
  Verifier verifier(formulation, 1.0, {.kinds = {}, .has_all_quantities = false});
  append(warnings, verifier.refine_to(tolerance));
  return verifier.computed().value();
}

} // namespace pinncheck::reference
