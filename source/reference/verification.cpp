#include "reference/verification.h"

#include "expression/calculus.h"
#include "expression/printer.h"
#include "reference/cut_uncertainty.h"
#include "reference/exact.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::reference {
namespace {

std::vector<std::string> floating_notes(const forms::Formulation& formulation) {
  std::vector<std::string> notes;
  const std::vector<int> mean_free = fem::mean_free_components(formulation);
  for (const int c : formulation.constant_null_space)
    notes.push_back(
        fmt::format(fmt::runtime(contains(mean_free, c)
                                     ? "{} is fixed only up to a constant, so its mean is removed."
                                     : "The condition on {} holds in the mean only: with the velocity given "
                                       "there too, it can only fix the constant."),
                    component_name(c, formulation.fields())));
  return notes;
}

void explain_gaps(const std::vector<QuantityErrors>& errors, std::vector<std::string>& warnings) {
  for (const QuantityErrors& quantity : errors) {
    std::map<std::string, std::vector<std::string>> absent;
    std::vector<std::string> nil;
    for (const NormError& norm : quantity.norms) {
      if (!norm.absence.empty())
        absent[norm.absence].push_back(norm.norm);
      else if (!norm.relative())
        nil.push_back(norm.norm);
    }
    for (const auto& [reason, norms] : absent)
      warnings.push_back(fmt::format("{} has no error in {}: {}.", quantity.name, joined(norms), reason));
    if (!nil.empty())
      warnings.push_back(
          fmt::format("{} has no relative error in {}: the solution's own norm cannot be told from zero.",
                      quantity.name, joined(nil)));
  }
}

void warn_of_doubt(const JointVerification& verification, Verification& verdict) {
  std::vector<std::string> loose;
  for (const QuantityErrors& quantity : verdict.errors)
    for (const NormError& norm : quantity.norms)
      if (norm.absence.empty() && norm.uncertainty > (norm.norm == "h2" ? 0.025 : 0.0125) * norm.value)
        loose.push_back(quantity.name + "." + norm.norm);
  const bool fell_short = verification.reference && !verification.reference->shortfall.empty();
  if (!loose.empty())
    verdict.warnings.push_back(fmt::format(
        "The uncertainty is above 1% of the error in {}: {}.", joined(loose),
        fell_short ? "the reference is not accurate enough, as " + verification.reference->shortfall
                   : "the error is near rounding, or varies too fast for the quadrature"));
}

void warn_of_kinks(const problem::Problem& problem, const measure::Regularity& regularity,
                   Verification& verdict) {
  const auto& graph = verdict.ansatz.graph;
  for (const problem::Discontinuity& seam : measure::find_discontinuities(
           problem.coarse_mesh, verdict.ansatz, problem::all_components(problem.components()), 1))
    if (!seam.on_face &&
        (regularity.flux_discontinuities.empty() || (graph && network::has_branches(*graph)))) {
      verdict.warnings.push_back(fmt::format("The network's gradient jumps, as at {}: an activation such as "
                                             "ReLU has no second derivative. The residual "
                                             "misses these kinks, so it says little about the error. Train "
                                             "with a smooth activation, such as tanh.",
                                             describe(seam.near.x[0], problem.dim())));
      return;
    }
}

/// A network far from the reference may be near another solution of a nonlinear problem.
void seek_other_solution(const forms::Formulation& formulation, const Reference& reference,
                         Verification& verdict) {
  const NormError& error = verdict.errors[0].norms[0];
  if (formulation.is_linear || error.value < 0.05 * error.size)
    return;
  const fem::FieldFunction network = as_function(verdict.ansatz);
  fem::Solution other;
  try {
    other = fem::solve_on(formulation, *reference.triangulation, reference.solution.degree, {network, false});
  } catch (const ComputationError&) {
    return;
  }
  const Table apart = compare_fields(formulation, other.fields, reference.solution.fields);
  const double size = total(apart, 0, measure::SeminormKind::value);
  if (total(apart, 1, measure::SeminormKind::value) <= (1e-3 + 10 * reference.history.back().error) * size)
    return;
  std::vector<measure::Piece> pieces = measure::pieces_of(other.fields.active_cells, formulation.dim());
  const measure::Integrand miss = [&](int leaf, const mesh::MappedPoints& at) {
    return measure::grouped_squares(network(at, 0).table - other.fields.on(leaf, at, 0).table,
                                    {formulation.fields()[0].size});
  };
  verdict.warnings.push_back(fmt::format(
      "The problem has another solution: Newton's method finds it when started from the network. In L2 the "
      "network's {} is about {:.3g} from it, and {:.3g} from the reference. To compare with that solution, "
      "give a "
      "start near it in [initial].",
      formulation.fields()[0].name,
      measure::integrate(formulation.coarse_mesh(), pieces, miss, {4, 1e-2, {0, 0}})[0].root(), error.value));
}

class Verifier {
public:
  Verifier(const forms::Formulation& formulation, Expr window)
      : formulation_(formulation),
        regularity_(!formulation.obstacle ? measure::find_regularity(formulation) : measure::Regularity{}),
        seminorms_(formulation, regularity_, window) {
    result_.active_cells = parallel::locally_owned(mesh::all_coarse_cells(formulation.coarse_mesh()));
  }

  JointVerification run(const std::vector<problem::Ansatz>& networks) {
    for (const problem::Ansatz& network : networks) {
      check_finite(formulation_.problem, network);
      candidates_.push_back(make_approximation(formulation_, seminorms_, network));
    }
    std::optional<ReferenceSolution> truth;
    try {
      truth = formulation_.problem.exact.empty() ? from_reference() : from_exact();
    } catch (const ComputationError& error) {
      result_.failure = error.what();
    }
    for (int k = 0; k < count(networks); ++k)
      result_.verifications.push_back(judge(networks[k], candidates_[k], truth));
    return std::move(result_);
  }

private:
  ReferenceSolution from_reference() {
    const auto goals = [&](const fem::Solution& solution, const std::vector<ErrorEstimate>& accuracy) {
      std::vector<double> least(seminorms_.size(), HUGE_VAL);
      for (const Approximation& candidate : candidates_) {
        const std::vector<double> own =
            goals_for(formulation_, seminorms_, candidate, computed_solution(seminorms_, solution, accuracy));
        std::transform(own.begin(), own.end(), least.begin(), least.begin(),
                       [](double a, double b) { return std::fmin(a, b); });
      }
      return least;
    };
    Reference& reference =
        result_.reference.emplace(compute_reference(formulation_, regularity_, seminorms_, goals));
    cut_ = allow_for_cuts(formulation_, seminorms_, reference);
    result_.active_cells = reference.solution.fields.active_cells;
    result_.solution = fem::as_function(reference.solution.fields);
    return computed_solution(seminorms_, reference.solution, reference.estimates);
  }

  ReferenceSolution from_exact() {
    double defect = check_exact(formulation_, regularity_, result_.active_cells);
    if (formulation_.obstacle)
      notes_.push_back(
          "It is not checked that [exact] is the only solution, since no reference can be computed. " +
          formulation_.obstacle->reason);
    if (!formulation_.obstacle && formulation_.is_linear) {
      const auto anything = [&](const fem::Solution&, const std::vector<ErrorEstimate>&) {
        return std::vector<double>(seminorms_.size(), HUGE_VAL);
      };
      result_.active_cells =
          result_.reference.emplace(compute_reference(formulation_, regularity_, seminorms_, anything))
              .solution.fields.active_cells;
      defect = std::max(defect, check_exact(formulation_, regularity_, result_.active_cells));
    }
    const Approximation exact =
        make_approximation(formulation_, seminorms_, exact_ansatz(formulation_.problem));
    result_.solution = as_function(exact.ansatz);
    // The defect is relative to terms that are larger than the solution's share in them.
    ReferenceSolution truth{result_.active_cells,
                            [formula = problem::Formula(exact.ansatz, seminorms_.rows())](
                                int, const mesh::MappedPoints& at) { return formula(at); },
                            formulation_.dim() == 3 ? 5 : 7,
                            {},
                            20 * defect + 1e-14};
    for (int m = 0; m < seminorms_.size(); ++m)
      truth.estimates.push_back(
          {.error = seminorms_.all()[m].order == 0 ? exact.mean_error : 0, .absence = exact.absences[m]});
    return truth;
  }

  Verification judge(const problem::Ansatz& network, const Approximation& candidate,
                     const std::optional<ReferenceSolution>& truth) const {
    Verification verdict{candidate.ansatz, {}, {}, notes_};
    append(verdict.warnings, network.notes());
    warn_of_kinks(formulation_.problem, regularity_, verdict);
    show_progress("Measuring the residuals of " + network.name);
    verdict.residuals = measure::measure_residuals(formulation_, regularity_, network, result_.active_cells);
    append(verdict.warnings, verdict.residuals.warnings);
    if (!truth)
      return verdict;
    show_progress("Measuring the errors of " + network.name);
    append(verdict.warnings, floating_notes(formulation_));
    verdict.errors = measure_errors(formulation_, seminorms_, candidate, *truth);
    withhold_if_cut(cut_, verdict.errors);
    explain_gaps(verdict.errors, verdict.warnings);
    warn_of_doubt(result_, verdict);
    if (result_.reference)
      seek_other_solution(formulation_, *result_.reference, verdict);
    return verdict;
  }

  const forms::Formulation& formulation_;
  measure::Regularity regularity_;
  measure::Seminorms seminorms_;
  std::vector<Approximation> candidates_;
  std::vector<std::string> notes_;
  /// If not empty: where the data jump inside a cell of the reference.
  std::string cut_;
  JointVerification result_;
};

} // namespace

fem::FieldFunction as_function(const problem::Ansatz& ansatz) {
  const Exprs fields = problem::all_components(count(ansatz.components));
  return [formulas = std::array{problem::Formula(ansatz, fields),
                                problem::Formula(ansatz, with_partials(fields, ansatz.dim, 1))}](
             const mesh::MappedPoints& at, int order) {
    return Jets{at.dim, order, formulas.at(order)(at)};
  };
}

JointVerification verify_networks(const forms::Formulation& formulation,
                                  const std::vector<problem::Ansatz>& networks, Expr window) {
  return Verifier(formulation, window).run(networks);
}

Reference solve_problem(const forms::Formulation& formulation, double tolerance,
                        std::vector<std::string>& warnings) {
  if (formulation.obstacle)
    throw ComputationError(formulation.obstacle->reason);
  const measure::Regularity regularity = measure::find_regularity(formulation);
  const measure::Seminorms seminorms(formulation, regularity, 1.0, true);
  if (!formulation.problem.exact.empty())
    check_exact(formulation, regularity,
                parallel::locally_owned(mesh::all_coarse_cells(formulation.coarse_mesh())));
  Reference reference = compute_reference(formulation, regularity, seminorms,
                                          relative_goals(formulation, seminorms, tolerance));
  // Beyond this relative error, the values at a point say nothing.
  constexpr double largest_error = 0.1;
  const std::string cut = allow_for_cuts(formulation, seminorms, reference);
  if (!cut.empty() && reference.history.back().error > std::max(largest_error, tolerance))
    throw ComputationError(
        fmt::format("{}: there is no reference, since {}.", formulation.problem.file.path.string(), cut));
  if (reference.shortfall == cut && reference.history.back().error <= tolerance)
    reference.shortfall.clear();
  append(warnings, floating_notes(formulation));
  for (int m = 0; m < seminorms.size(); ++m)
    if (!reference.estimates[m].absence.empty())
      warnings.push_back(fmt::format("The error estimate leaves out {}: {}.", seminorms.name(m),
                                     reference.estimates[m].absence));
  if (!reference.shortfall.empty())
    warnings.push_back(fmt::format("The reference does not meet the tolerance: {}.", reference.shortfall));
  return reference;
}

void check_finite(const problem::Problem& problem, const problem::Ansatz& ansatz) {
  const problem::Formula formula(ansatz, problem::all_components(problem.components()));
  for (const mesh::MappedPoints& at :
       problem::sample_points(problem.coarse_mesh, mesh::all_coarse_cells(problem.coarse_mesh))) {
    const Table values = formula(at);
    for (int i = 0; i < values.rows() * at.size(); ++i)
      if (!std::isfinite(values[0][i]))
        throw InputError(
            fmt::format("{}: the network gives NaN or infinity at {}. Check that it was trained on this "
                        "domain, and the inputs and outputs under [network].",
                        ansatz.name, describe(at.x[i % at.size()], at.dim)));
  }
}

} // namespace pinncheck::reference
