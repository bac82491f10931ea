#include "constants/study.h"

#include "constants/conclusions.h"
#include "constants/operator_spectrum.h"
#include "constants/short_waves.h"
#include "support/progress.h"

#include <fmt/format.h>

namespace pinncheck::constants {
namespace {

/// A constant has no error estimate before it has two values, so that many spaces may pass any cap.
constexpr int n_uncapped_spaces = 2;

/// `Evidence::goal`. The numbers are empirical: about what the default caps allow.
double goal_of(const Study& study) {
  if (study.is_filled)
    return 1e-3;
  return study.formulation.dim() == 3 ? 3e-5 : 2e-6;
}

/// Whether the operator annihilates a constant in a component that is no multiplier.
bool has_primal_null_space(const forms::Formulation& formulation) {
  return std::ranges::any_of(formulation.constant_null_space, [&](int component) {
    return formulation.form.roles[component] == forms::Role::primal;
  });
}

/// Take one scalar field with no advection and no boundary term of negative sign, and let m be
/// `symbol.least`, so that A >= m. Then
///
///   a(v, v) >= int A grad v . grad v + c v^2 >= m |grad v|^2 + min(c) |v|^2,
///
/// which is at least m times the squared norm if c >= m, or in h1_semi if c >= 0. As alpha <= m always, it is
/// then m. For one edge field the same holds with the curl, and m takes c into account already.
bool alpha_is_symbol_minimum(const Study& study, const SymbolRange& symbol, const ShortWaves& waves) {
  const forms::DivergenceForm& form = study.formulation.form;
  if (form.blocks.size() > 1 || waves.has_advection_or_boundary_source())
    return false;
  if (form.has(forms::Role::edge))
    return true;
  return waves.least_reaction() >= (study.norm == Norm::h1_semi ? 0 : symbol.least.value);
}

/// The constants to compute in one space.
struct Tasks {
  bool alpha = false;
  bool continuity = false;
  bool inf_sup = false;
  bool poincare = false;

  [[nodiscard]] bool any() const { return alpha || continuity || inf_sup || poincare; }
};

/// The state of the loop of `gather_evidence`.
class Gatherer {
public:
  Gatherer(const Study& study, Spaces& spaces, Evidence& evidence)
      : study_(study), spaces_(spaces), evidence_(evidence), waves_(read_waves()) {}

  /// Computes what is wanted in the present space.
  void add_space() {
    const forms::Formulation& formulation = study_.formulation;
    show_progress(fmt::format("Constants with degree {} on {} cells", spaces_.degree(),
                              spaces_.triangulation().n_global_active_cells()));
    const double n_dofs = spaces_.predicted_dofs();
    const fem::Discretization discretization(forms::galerkin_problem(formulation), spaces_.triangulation(),
                                             spaces_.degree());
    OperatorSpectrum spectrum(formulation, discretization, study_.norm, study_.state, evidence_.symbol);
    evidence_.is_symmetric = spectrum.is_symmetric();
    evidence_.only_absorbs = waves_.only_absorbs() && !has_primal_null_space(formulation);
    evidence_.alpha_is_symbol_minimum = alpha_is_symbol_minimum(study_, evidence_.symbol, waves_);

    // alpha comes first, as its new value may settle inf-sup too.
    if (n_spaces_ == 0 || tasks_for(n_dofs).alpha)
      add_alpha(discretization, spectrum);
    const Tasks tasks = tasks_for(n_dofs);
    if (tasks.continuity) {
      evidence_.continuities.add(term_of(spectrum.continuity()));
      evidence_.short_wave_continuity = waves_.continuity(spaces_.degree());
    }
    if (tasks.inf_sup)
      add_inf_sup(spectrum);
    if (tasks.poincare)
      evidence_.laplacians.add(term_of(spectrum.laplacian()));
    ++n_spaces_;
  }

  /// Goes to the next space. Returns false if nothing is worth computing in any.
  bool advance() {
    const bool is_inf_sup_open = tasks_for(0).inf_sup;
    const Spaces::Step step = spaces_.advance([&](double n_dofs) { return tasks_for(n_dofs).any(); },
                                              is_inf_sup_open && evidence_.dispersion > 0);
    if (step == Spaces::Step::cells_halved)
      waves_ = read_waves();
    return step != Spaces::Step::none;
  }

private:
  [[nodiscard]] ShortWaves read_waves() const {
    return {study_.formulation, study_.norm, spaces_.active_cells(), study_.state};
  }

  /// What is worth computing in a space of this size. alpha must have a value already.
  [[nodiscard]] Tasks tasks_for(double n_dofs) const {
    const DofCaps caps = spaces_.caps();
    const auto is_wanted = [&](const Conclusion& found, double cap) {
      return !found.is_settled && (n_dofs <= cap || n_spaces_ < n_uncapped_spaces);
    };
    // Factorisations are slow in large spaces, so they go there only for a figure, and not for more digits.
    const auto is_worth_factorizing = [&](const Conclusion& found, double cap) {
      return is_wanted(found, found.absence ? cap : std::min(cap, caps.more_digits));
    };
    const Conclusion alpha = conclude_alpha(evidence_);
    if (study_.effort != Effort::all)
      return {.alpha = is_wanted(alpha, caps.usual)};
    const double inf_sup_cap = evidence_.dispersion > 0 ? caps.short_waves : caps.usual;
    return {.alpha = is_wanted(alpha, caps.usual),
            .continuity = is_worth_factorizing(conclude_continuity(evidence_), caps.usual),
            .inf_sup = is_worth_factorizing(conclude_inf_sup(evidence_, alpha), inf_sup_cap),
            .poincare = !study_.is_filled && is_wanted(conclude_poincare(evidence_), caps.usual)};
  }

  [[nodiscard]] Sequence::Term term_of(const DiscreteConstant& found) const {
    return {.resolution = spaces_.resolution(),
            .value = found.value,
            .slack = found.slack,
            .rounding = found.rounding};
  }

  void add_alpha(const fem::Discretization& discretization, const OperatorSpectrum& spectrum) {
    const DiscreteConstant found = spectrum.alpha(waves_.least_reaction());
    evidence_.alphas.add(term_of(found));
    evidence_.alpha_terms = found.terms;
    evidence_.pole_truncation = truncation_excess(evidence_.poles, study_.formulation.coarse_mesh(),
                                                  spaces_.active_cells(), spaces_.degree());
    evidence_.levels.push_back(
        {.n_dofs = discretization.space().n_dofs,
         .degree = spaces_.degree(),
         .alpha = found.value,
         .cell_size = largest_cell_size(study_.formulation.coarse_mesh(), spaces_.active_cells())});
    if (study_.effort != Effort::all || study_.is_filled)
      return;
    evidence_.modes = {mode_of(discretization.to_piecewise(
        discretization.distribute_constraints(found.vector, fem::Inhomogeneity::zero)))};
    evidence_.modes[0].discrete = found.value;
  }

  void add_inf_sup(OperatorSpectrum& spectrum) {
    // The constant of a constraint does not depend on the leading block, nor on its waves.
    const ShortWaves::Dispersion dispersion =
        evidence_.is_saddle ? ShortWaves::Dispersion{} : waves_.dispersion(spaces_.degree());
    if (dispersion.relative <= max_useful_dispersion) {
      const DiscreteConstant found = spectrum.inf_sup();
      evidence_.inf_sups.add(term_of(found));
      // A singular matrix gives none.
      if (found.terms > 0)
        evidence_.inf_sup_terms = found.terms;
    }
    evidence_.previous_dispersion = evidence_.dispersion;
    evidence_.dispersion = dispersion.absolute;
  }

  const Study& study_;
  Spaces& spaces_;
  Evidence& evidence_;
  /// Of the present cells.
  ShortWaves waves_;
  int n_spaces_ = 0;
};

} // namespace

Evidence prior_evidence(const Study& study, const std::vector<mesh::Subcell>& active_cells) {
  const forms::Formulation& formulation = study.formulation;
  Evidence evidence{.norm = study.norm,
                    .dim = formulation.dim(),
                    .diameter = mesh::diameter(formulation.coarse_mesh().input),
                    .is_saddle = formulation.form.has(forms::Role::multiplier),
                    .has_edge_elements = formulation.form.has(forms::Role::edge),
                    .goal = goal_of(study),
                    .symbol = symbol_range(formulation, study.norm, active_cells, study.state)};
  // A constant in the null space bounds alpha and inf-sup by zero, as a wave would by its quotient. That is
  // exact, and rounding in the matrix would hide it.
  if (has_primal_null_space(formulation) && study.effort != Effort::coarse_estimate) {
    evidence.symbol.nearest_zero = {0, 0};
    if (evidence.symbol.least.value > 0)
      evidence.symbol.least = {0, 0};
  }
  return evidence;
}

Evidence gather_evidence(const Study& study, Evidence prior, Spaces& spaces) {
  if (study.effort == Effort::coarse_estimate)
    spaces.choose_coarse_space();
  else
    spaces.start_sequence();
  Evidence evidence = std::move(prior);
  Gatherer gatherer(study, spaces, evidence);
  gatherer.add_space();
  if (study.effort == Effort::coarse_estimate)
    return evidence;
  try {
    while (gatherer.advance())
      gatherer.add_space();
  } catch (const linear_algebra::OutOfMemory& error) {
    evidence.memory_shortage = error.what();
  }
  return evidence;
}

} // namespace pinncheck::constants
