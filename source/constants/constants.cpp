#include "constants/constants.h"

#include "constants/embedding.h"
#include "constants/operator_cuts.h"
#include "constants/results.h"
#include "constants/study.h"
#include "forms/stated_operator.h"
#include "proof/inequalities/coercivity_bound.h"
#include "proof/inequalities/system_constants.h"
#include "support/parallel.h"
#include "support/progress.h"

namespace pinncheck::constants {
namespace {

OperatorConclusions conclude_operator(const Evidence& evidence, Effort effort) {
  const Conclusion alpha = conclude_alpha(evidence);
  if (effort != Effort::all)
    return {.alpha = alpha};
  return {.alpha = alpha,
          .continuity = conclude_continuity(evidence),
          .inf_sup = conclude_inf_sup(evidence, alpha)};
}

/// The constants with each cut cell filled by one of its materials. If they cannot be computed, their errors
/// are infinite. `spaces` must still have the cells on which the cuts were found.
OperatorConclusions conclude_filled(const Study& study, const Poles& poles, const OperatorCuts& cuts,
                                    measure::Filling filling, Spaces& spaces) {
  const forms::Formulation filled = measure::with_cuts_filled(study.formulation, cuts.local, filling);
  const Study filled_study{.formulation = filled,
                           .norm = study.norm,
                           .state = study.state,
                           .effort = study.effort,
                           .is_filled = true};
  try {
    Evidence prior = prior_evidence(filled_study, spaces.active_cells());
    prior.poles = poles;
    return conclude_operator(gather_evidence(filled_study, std::move(prior), spaces), study.effort);
  } catch (const ComputationError&) {
    return {};
  }
}

Constants coarse_estimate(const Study& study, Spaces& spaces) {
  Evidence prior = prior_evidence(study, spaces.active_cells());
  if (!study.state)
    spaces.rebalance();
  return {.norm = study.norm, .levels = gather_evidence(study, std::move(prior), spaces).levels};
}

Constants converged_constants(const Study& study, Spaces& spaces) {
  const forms::Formulation& formulation = study.formulation;
  Evidence prior = prior_evidence(study, spaces.active_cells());
  prior.poles = find_poles(formulation, prior.symbol.least_stiffness);
  spaces.grade(formulation, prior.poles);
  // A state may be known on this rank's cells only.
  if (!study.state)
    spaces.rebalance();
  const OperatorCuts cuts = find_operator_cuts(formulation, spaces.active_cells());
  if (cuts.example)
    spaces.keep_cells(formulation);

  Evidence evidence = gather_evidence(study, std::move(prior), spaces);
  if (study.effort == Effort::all)
    evidence.alpha_lower = prove_alpha_lower(formulation, evidence);

  OperatorConclusions found = conclude_operator(evidence, study.effort);
  if (cuts.example) {
    const OperatorConclusions lowest =
        conclude_filled(study, evidence.poles, cuts, measure::Filling::lowest, spaces);
    const OperatorConclusions highest =
        conclude_filled(study, evidence.poles, cuts, measure::Filling::highest, spaces);
    found = allowing_for_cuts(found, {lowest, highest}, describe(*cuts.example, formulation.dim()));
  }
  found = allowing_for_offset(found, cuts.local.relative_offset);

  if (study.effort == Effort::alpha)
    return alpha_results(evidence, found.alpha);
  Constants results = all_results(evidence, found, conclude_poincare(evidence),
                                  conclude_embedding(embedding_constant(formulation.coarse_mesh())));
  const bool may_have_axis = evidence.symbol.least_stiffness == 0 || !formulation.form.weight.is(1);
  if (may_have_axis && results.is_coercive.optional() != true)
    results.warnings.push_back(hint_at_weighted_norm(study.norm));
  return results;
}

} // namespace

Expected<double> prove_alpha_lower(const forms::Formulation& formulation, const Evidence& evidence) {
  show_progress("Proving a lower bound");
  const proof::NormParts parts{.gradient = evidence.norm != Norm::l2,
                               .value = evidence.norm != Norm::h1_semi};
  // It only tells the search where to start, so the proof does not rest on it.
  const double ceiling = std::min(evidence.alphas.last().value, evidence.symbol.least.value);
  try {
    if (formulation.components() > 1)
      return proof::prove_system_coercivity(formulation, parts);
    return proof::prove_coercivity(formulation, parts, ceiling);
  } catch (const enclosure::Unproven& reason) {
    return Absence{reason.what()};
  }
}

double largest_cell_size(const mesh::CoarseMesh& coarse_mesh,
                         const std::vector<mesh::Subcell>& active_cells) {
  double largest = 0;
  for (const mesh::Subcell& cell : active_cells)
    largest = std::max(largest, mesh::longest_edge(coarse_mesh, cell));
  return parallel::max(largest);
}

Mode mode_of(const fem::PiecewisePolynomial& function) {
  return {.active_cells = function.active_cells, .function = fem::as_function(function)};
}

Constants compute_constants(const forms::Formulation& formulation, Norm norm, const Linearization& at,
                            Effort effort) {
  if (formulation.obstacle) {
    if (formulation.obstacle->is_elliptic || norm == Norm::l2)
      throw ComputationError(formulation.obstacle->reason);
    return results_without_ellipticity(norm, formulation.obstacle->reason);
  }
  if (const std::optional<std::string> reason = forms::why_not_of_second_order(formulation))
    forms::refuse_constants(formulation, *reason);
  if (formulation.form.has_moved_equations) {
    const std::string reason =
        formulation.problem.file.path.string() +
        ": an equation is not elliptic in the field that it is listed under, as it contains no second "
        "derivative of that field. List each equation under the field that it differentiates twice.";
    if (norm == Norm::l2)
      throw ComputationError(reason);
    return results_without_ellipticity(norm, reason);
  }
  const Study study{.formulation = formulation, .norm = norm, .state = at.state, .effort = effort};
  Spaces spaces(formulation, at.triangulation);
  if (effort == Effort::coarse_estimate)
    return coarse_estimate(study, spaces);
  return converged_constants(study, spaces);
}

} // namespace pinncheck::constants
