#include "analysis/verification.h"

#include "analysis/cut_uncertainty.h"
#include "analysis/exact.h"
#include "expression/calculus.h"
#include "expression/printer.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/text.h"

#include "support/errors.h"

#include <fmt/format.h>

namespace pinncheck {
namespace {

std::vector<std::string> floating_notes(const Problem& problem) {
  std::vector<std::string> notes;
  const std::vector<int> mean_free = mean_free_components(problem);
  for (const int c : problem.floating)
    notes.push_back(
        fmt::format(fmt::runtime(contains(mean_free, c)
                                     ? "{} is fixed only up to a constant, so its mean is removed."
                                     : "The condition on {} holds in the mean only: with the velocity given "
                                       "there too, it can only fix the constant."),
                    component_name(c, problem.fields())));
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

void warn_of_doubt(const Verification& verification, Verdict& verdict) {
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

void warn_of_kinks(const Problem& problem, const Regularity& regularity, Verdict& verdict) {
  const auto& program = verdict.ansatz.program;
  for (const Seam& seam : seams_of(problem.domain, verdict.ansatz, all_components(problem.components()), 1))
    if (!seam.on_face && (regularity.flux_seams.empty() || (program && has_branches(*program)))) {
      verdict.warnings.push_back(fmt::format("The network's gradient jumps, as at {}: an activation such as "
                                             "ReLU has no second derivative. The residual "
                                             "misses these kinks, so it says little about the error. Train "
                                             "with a smooth activation, such as tanh.",
                                             describe(seam.near.x[0], problem.dim())));
      return;
    }
}

/// A network far from the reference may be near another solution of a nonlinear problem.
void seek_other_solution(const Problem& problem, const Reference& reference, Verdict& verdict) {
  const NormError& error = verdict.errors[0].norms[0];
  if (problem.is_linear || error.value < 0.05 * error.size)
    return;
  const FieldFunction network = as_function(verdict.ansatz);
  Solution other;
  try {
    other = solve_on(problem, *reference.forest, reference.solution.degree, {network, false});
  } catch (const ComputationError&) {
    return;
  }
  const Table apart = compare_fields(problem, other.fields, reference.solution.fields);
  const double size = total(apart, 0, Part::value);
  if (total(apart, 1, Part::value) <= (1e-3 + 10 * reference.history.back().error) * size)
    return;
  std::vector<Piece> pieces = pieces_of(other.fields.leaves, problem.dim());
  const Density miss = [&](int leaf, const Sample& at) {
    return grouped_squares(network(at, 0).table - other.fields.on(leaf, at, 0).table,
                           {problem.fields()[0].size});
  };
  verdict.warnings.push_back(fmt::format(
      "The problem has another solution: Newton's method finds it when started from the network. In L2 the "
      "network's {} is about {:.3g} from it, and {:.3g} from the reference. To compare with that solution, "
      "give a "
      "start near it in [initial].",
      problem.fields()[0].name, integrate(problem.domain, pieces, miss, {4, 1e-2, {0, 0}})[0].root(),
      error.value));
}

class Verifier {
public:
  Verifier(const Problem& problem, Expr window)
      : problem_(problem), regularity_(problem.obstacle.empty() ? find_regularity(problem) : Regularity{}),
        measures_(problem, regularity_, window) {
    result_.leaves = parallel::share(all_boxes(problem.domain));
  }

  Verification run(const std::vector<Ansatz>& networks) {
    for (const Ansatz& network : networks) {
      check_finite(problem_, network);
      candidates_.push_back(make_candidate(problem_, measures_, network));
    }
    std::optional<Truth> truth;
    try {
      truth = problem_.exact.empty() ? from_reference() : from_exact();
    } catch (const ComputationError& error) {
      result_.failure = error.what();
    }
    for (int k = 0; k < count(networks); ++k)
      result_.verdicts.push_back(judge(networks[k], candidates_[k], truth));
    return std::move(result_);
  }

private:
  Truth from_reference() {
    const auto goals = [&](const Solution& solution, const std::vector<Accuracy>& accuracy) {
      std::vector<double> least(measures_.size(), HUGE_VAL);
      for (const Candidate& candidate : candidates_) {
        const std::vector<double> own =
            goals_for(problem_, measures_, candidate, computed_truth(measures_, solution, accuracy));
        std::transform(own.begin(), own.end(), least.begin(), least.begin(),
                       [](double a, double b) { return std::fmin(a, b); });
      }
      return least;
    };
    Reference& reference =
        result_.reference.emplace(compute_reference(problem_, regularity_, measures_, goals));
    cut_ = allow_for_cuts(problem_, measures_, reference);
    result_.leaves = reference.solution.fields.leaves;
    result_.solution = as_function(reference.solution.fields);
    return computed_truth(measures_, reference.solution, reference.accuracy);
  }

  Truth from_exact() {
    double defect = check_exact(problem_, regularity_, result_.leaves);
    if (!problem_.obstacle.empty())
      notes_.push_back(
          "It is not checked that [exact] is the only solution, since no reference can be computed. " +
          problem_.obstacle);
    if (problem_.obstacle.empty() && problem_.is_linear) {
      const auto anything = [&](const Solution&, const std::vector<Accuracy>&) {
        return std::vector<double>(measures_.size(), HUGE_VAL);
      };
      result_.leaves =
          result_.reference.emplace(compute_reference(problem_, regularity_, measures_, anything))
              .solution.fields.leaves;
      defect = std::max(defect, check_exact(problem_, regularity_, result_.leaves));
    }
    const Candidate exact = make_candidate(problem_, measures_, exact_ansatz(problem_));
    result_.solution = as_function(exact.ansatz);
    // The defect is relative to terms that are larger than the solution's share in them.
    Truth truth{
        result_.leaves,
        [formula = Formula(exact.ansatz, measures_.rows())](int, const Sample& at) { return formula(at); },
        problem_.dim() == 3 ? 5 : 7,
        {},
        20 * defect + 1e-14};
    for (int m = 0; m < measures_.size(); ++m)
      truth.accuracy.push_back(
          {.error = measures_.all()[m].order == 0 ? exact.mean_error : 0, .absence = exact.absences[m]});
    return truth;
  }

  Verdict judge(const Ansatz& network, const Candidate& candidate, const std::optional<Truth>& truth) const {
    Verdict verdict{candidate.ansatz, {}, {}, notes_};
    append(verdict.warnings, network.notes());
    warn_of_kinks(problem_, regularity_, verdict);
    show_progress("Measuring the residuals of " + network.name);
    verdict.residuals = measure_residuals(problem_, regularity_, network, result_.leaves);
    append(verdict.warnings, verdict.residuals.warnings);
    if (!truth)
      return verdict;
    show_progress("Measuring the errors of " + network.name);
    append(verdict.warnings, floating_notes(problem_));
    verdict.errors = measure_errors(problem_, measures_, candidate, *truth);
    withhold_if_cut(cut_, verdict.errors);
    explain_gaps(verdict.errors, verdict.warnings);
    warn_of_doubt(result_, verdict);
    if (result_.reference)
      seek_other_solution(problem_, *result_.reference, verdict);
    return verdict;
  }

  const Problem& problem_;
  Regularity regularity_;
  Measures measures_;
  std::vector<Candidate> candidates_;
  std::vector<std::string> notes_;
  /// If not empty: where the data jump inside a cell of the reference.
  std::string cut_;
  Verification result_;
};

} // namespace

FieldFunction as_function(const Ansatz& ansatz) {
  const Exprs fields = all_components(count(ansatz.components));
  return
      [formulas = std::array{Formula(ansatz, fields), Formula(ansatz, with_partials(fields, ansatz.dim, 1))}](
          const Sample& at, int order) {
        return Jets{at.dim, order, formulas.at(order)(at)};
      };
}

Verification verify_networks(const Problem& problem, const std::vector<Ansatz>& networks, Expr window) {
  return Verifier(problem, window).run(networks);
}

Reference solve_problem(const Problem& problem, double tolerance, std::vector<std::string>& warnings) {
  if (!problem.obstacle.empty())
    throw ComputationError(problem.obstacle);
  const Regularity regularity = find_regularity(problem);
  const Measures measures(problem, regularity, 1.0, true);
  if (!problem.exact.empty())
    check_exact(problem, regularity, parallel::share(all_boxes(problem.domain)));
  Reference reference =
      compute_reference(problem, regularity, measures, relative_goals(problem, measures, tolerance));
  // Beyond this relative error, the values at a point say nothing.
  constexpr double largest_error = 0.1;
  const std::string cut = allow_for_cuts(problem, measures, reference);
  if (!cut.empty() && reference.history.back().error > std::max(largest_error, tolerance))
    throw ComputationError(
        fmt::format("{}: there is no reference, since {}.", problem.file.path.string(), cut));
  if (reference.shortfall == cut && reference.history.back().error <= tolerance)
    reference.shortfall.clear();
  append(warnings, floating_notes(problem));
  for (int m = 0; m < measures.size(); ++m)
    if (!reference.accuracy[m].absence.empty())
      warnings.push_back(fmt::format("The error estimate leaves out {}: {}.", measures.name(m),
                                     reference.accuracy[m].absence));
  if (!reference.shortfall.empty())
    warnings.push_back(fmt::format("The reference does not meet the tolerance: {}.", reference.shortfall));
  return reference;
}

void check_finite(const Problem& problem, const Ansatz& ansatz) {
  const Formula formula(ansatz, all_components(problem.components()));
  for (const Sample& at : survey(problem.domain, all_boxes(problem.domain))) {
    const Table values = formula(at);
    for (int i = 0; i < values.rows() * at.size(); ++i)
      if (!std::isfinite(values[0][i]))
        throw InputError(
            fmt::format("{}: the network gives NaN or infinity at {}. Check that it was trained on this "
                        "domain, and the inputs and outputs under [network].",
                        ansatz.name, describe(at.x[i % at.size()], at.dim)));
  }
}

} // namespace pinncheck
