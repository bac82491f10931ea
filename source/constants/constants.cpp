#include "constants/constants.h"

#include "constants/embedding.h"
#include "constants/evidence.h"
#include "constants/operator_cuts.h"
#include "constants/operator_spectrum.h"
#include "proof/coercivity_bound.h"
#include "reference/first_mesh.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <fmt/format.h>

namespace pinncheck::constants {
namespace {

/// A space whose dispersion is larger says nothing of the inf-sup constant, and is not tried.
constexpr double hopeless_dispersion = 0.05;

/// The relative error at which alpha is settled with cut leaves filled. It only sets an uncertainty.
constexpr double filled_goal = 1e-3;

/// Caps on the unknowns, below 3D and in it: for any constant; for more digits of one that needs a
/// factorisation; and for an inf-sup constant that short waves decide.
constexpr std::array usual_caps{8e4, 6e4};
constexpr std::array factorised_caps{4e4, 1.5e4};
constexpr std::array wave_caps{1.6e5, 6e4};

/// The constants to compute in one space.
struct Tasks {
  bool alpha = false;
  bool continuity = false;
  bool inf_sup = false;
  bool poincare = false;

  [[nodiscard]] bool any() const { return alpha || continuity || inf_sup || poincare; }
};

/// Computes each constant in ever finer spaces, until that constant is settled or the spaces grow too large.
class ConstantsFinder {
public:
  ConstantsFinder(const forms::Formulation& formulation, EnergyNorm norm, const Linearization& at,
                  Effort effort)
      : formulation_(formulation), dim_(formulation.dim()), state_(at.state), effort_(effort),
        limits_(reference::refinement_limits(formulation)), most_for_waves_(limits_.max_dofs),
        goal_(dim_ == 3 ? 3e-5 : 2e-6),
        triangulation_(at.triangulation ? at.triangulation
                                        : std::make_shared<fem::Triangulation>(formulation.coarse_mesh(),
                                                                               formulation.form.blocks)),
        evidence_{norm, formulation.form.has(forms::Role::multiplier)}, result_{norm} {
    if (!formulation.problem.file.discretization.max_unknowns) {
      limits_.max_dofs = std::min(limits_.max_dofs, for_dimension(usual_caps));
      most_for_waves_ = std::min(most_for_waves_, for_dimension(wave_caps));
    }
    limits_.first_degree = std::min(limits_.first_degree, dim_ == 3 ? 3 : 4);
    if (!at.triangulation)
      reference::resolve_data(*triangulation_, formulation, limits_);
    read_symbol();
    if (effort != Effort::coarse_estimate)
      grade_mesh();
    if (!state_)
      triangulation_->rebalance();
    if (effort != Effort::coarse_estimate)
      cuts_ = find_operator_cuts(formulation, *triangulation_);
    // Higher degrees hardly shrink what a cut can do, and everything is computed three times.
    if (cuts_.place && !formulation.problem.file.discretization.max_unknowns)
      limits_.max_dofs = std::min(limits_.max_dofs, for_dimension(factorised_caps));
  }

  /// For `filled`: the problem of `whole` with each cut leaf filled by one material.
  ConstantsFinder(const forms::Formulation& filled, const ConstantsFinder& whole)
      : formulation_(filled), dim_(whole.dim_), state_(whole.state_), effort_(whole.effort_),
        limits_(whole.limits_), most_for_waves_(whole.most_for_waves_), goal_(filled_goal),
        triangulation_(whole.triangulation_), cuts_(whole.cuts_), is_filled_(true),
        evidence_{whole.evidence_.norm, whole.evidence_.is_saddle}, result_{whole.result_.norm} {
    evidence_.poles = whole.evidence_.poles;
    read_symbol();
  }

  Constants run() {
    if (effort_ == Effort::coarse_estimate) {
      constexpr double most_for_quadratics = 2e4;
      degree_ = std::max(limits_.lowest_degree, unknowns(2) < most_for_quadratics ? 2 : 1);
      add_level();
      return result_;
    }
    if (!add_levels())
      return result_;
    if (effort_ == Effort::all)
      prove_lower_bound();
    const OperatorConclusions found = allowing_for_misfit(with_cuts(conclusions()), cuts_.own.misfit);
    report_alpha(found.alpha);
    if (effort_ == Effort::all)
      report_the_rest(found);
    return result_;
  }

private:
  [[nodiscard]] double for_dimension(const std::array<double, 2>& caps) const {
    return caps[dim_ == 3 ? 1 : 0];
  }

  void read_symbol() {
    evidence_.symbol = symbol_range(formulation_, result_.norm, triangulation_->active_cells(), state_);
    // The operator annihilates that constant exactly, which rounding in its matrix would hide.
    if (has_floating_component() && effort_ != Effort::coarse_estimate) {
      evidence_.symbol.nearest_zero = {0, 0};
      if (evidence_.symbol.least.value > 0)
        evidence_.symbol.least = {0, 0};
    }
  }

  /// Towards corners, poles and jumps inside cells. It leaves room for three degrees.
  void grade_mesh() {
    // A corner r^e costs an eigenvalue about 4^(-e levels). With edge elements, rounding grows as fast.
    reference::grade_to_corners(*triangulation_,
                                {measure::find_corner_singularities(formulation_), {}, {}, {}, {}}, limits_,
                                dim_ == 2 ? 6 : 1.4, formulation_.form.has(forms::Role::edge) ? 5 : 24, true);
    evidence_.poles = find_poles(formulation_, evidence_.symbol.least_stiffness);
    grade_to_poles(*triangulation_, evidence_.poles, dim_,
                   limits_.max_dofs / limits_.predicted_dofs(1, limits_.first_degree + 2));
    grade_to_cuts(*triangulation_, formulation_,
                  std::min(limits_.max_dofs, for_dimension(factorised_caps)) /
                      limits_.predicted_dofs(1, limits_.first_degree));
  }

  /// Returns false if the norm is none.
  bool add_levels() {
    degree_ = std::max(limits_.lowest_degree, limits_.first_degree - 2);
    if (!add_level())
      return false;
    try {
      while (advance())
        add_level();
    } catch (const linear_algebra::OutOfMemory& error) {
      result_.warnings.push_back(fmt::format("Refinement stopped early: {}", error.what()));
    }
    return true;
  }

  [[nodiscard]] OperatorConclusions conclusions() const {
    if (effort_ != Effort::all)
      return {alpha()};
    return {alpha(), conclude_continuity(evidence_, dim_), conclude_inf_sup(evidence_, alpha())};
  }

  /// All degrees may misplace a jump inside a leaf alike, or miss a film. So the constants are computed again
  /// with each cut leaf filled by its lowest material, and by its highest.
  [[nodiscard]] OperatorConclusions with_cuts(const OperatorConclusions& found) const {
    if (!cuts_.place)
      return found;
    std::array<OperatorConclusions, 2> ends;
    for (const int end : {0, 1}) {
      const forms::Formulation filled = measure::with_cuts_filled(formulation_, cuts_.own, end);
      try {
        ConstantsFinder finder(filled, *this);
        finder.add_levels();
        ends.at(end) = finder.conclusions();
      } catch (const ComputationError&) {
        ends.at(end) = {}; // Its errors are infinite.
      }
    }
    return allowing_for_cuts(found, ends, describe(*cuts_.place, dim_));
  }

  [[nodiscard]] double unknowns(int degree) const {
    return limits_.predicted_dofs(static_cast<double>(triangulation_->n_global_active_cells()), degree);
  }
  [[nodiscard]] bool has_floating_component() const {
    return std::any_of(formulation_.constant_null_space.begin(), formulation_.constant_null_space.end(),
                       [&](int c) { return formulation_.form.roles[c] == forms::Role::primal; });
  }

  /// For one scalar or one edge field, a(v, v) is the integral of two terms that the symbol bounds one by
  /// one.
  [[nodiscard]] bool is_symbol_least(const ShortWaves& waves) const {
    if (formulation_.form.blocks.size() > 1 || waves.has_other_sources())
      return false;
    const double least = evidence_.symbol.least.value;
    return formulation_.form.has(forms::Role::edge) ||
           waves.least_reaction() >= (result_.norm == EnergyNorm::h1_semi ? 0 : least);
  }

  [[nodiscard]] Conclusion alpha() const { return conclude_alpha(evidence_, goal_, dim_); }
  [[nodiscard]] Conclusion poincare() const {
    if (formulation_.form.has(forms::Role::edge))
      return {.absence = "a curl-curl field need not have a gradient", .is_settled = true};
    return conclude_poincare(evidence_, goal_, mesh::diameter(formulation_.coarse_mesh().input));
  }

  /// What is worth computing in a space of this size, after alpha has been in one.
  [[nodiscard]] Tasks tasks_for(double size) const {
    const auto wants = [&](const Conclusion& found, double cap) {
      return !found.is_settled && (size <= cap || levels_ < 2);
    };
    // Factorisations are slow in large spaces, so they go there only for a figure, and not for more digits.
    const auto wants_factorised = [&](const Conclusion& found, double cap) {
      return wants(found, found.absence.empty() ? std::min(cap, for_dimension(factorised_caps)) : cap);
    };
    const double cap = limits_.max_dofs;
    Tasks tasks{wants(alpha(), cap)};
    if (effort_ != Effort::all)
      return tasks;
    tasks.continuity = wants_factorised(conclude_continuity(evidence_, dim_), cap);
    tasks.inf_sup = wants_factorised(conclude_inf_sup(evidence_, alpha()),
                                     evidence_.dispersions[1] > 0 ? most_for_waves_ : cap);
    tasks.poincare = !is_filled_ && wants(poincare(), cap);
    return tasks;
  }

  /// Moves on to the next space, unless nothing is worth computing there.
  bool advance() {
    if (degree_ < limits_.highest_degree && tasks_for(unknowns(degree_ + 1)).any()) {
      ++degree_;
      return true;
    }
    // The cuts are known on these leaves only.
    if (cuts_.place)
      return false;
    // Short waves gain from halved cells even at the price of a degree or two, which still raises the
    // resolution.
    const bool is_for_waves = evidence_.dispersions[1] > 0 && tasks_for(0).inf_sup;
    const int lowest = is_for_waves && degree_ == 8 ? 6 : degree_;
    for (int degree = degree_; degree >= lowest; --degree)
      if (tasks_for(unknowns(degree) * (1 << dim_)).any()) {
        triangulation_->refine_all();
        waves_.reset();
        ++halvings_;
        degree_ = degree;
        return true;
      }
    return false;
  }

  [[nodiscard]] Sequence::Term term_of(const DiscreteConstant& found) const {
    return {std::ldexp(degree_ * degree_, halvings_), found.value, found.slack, found.rounding};
  }

  /// Returns false if the norm is none.
  bool add_level() {
    show_progress(fmt::format("Constants with degree {} on {} cells", degree_,
                              triangulation_->n_global_active_cells()));
    if (!waves_)
      waves_.emplace(formulation_, result_.norm, triangulation_->active_cells(), state_);
    const double size = unknowns(degree_);
    const fem::Discretization discretization(forms::galerkin_problem(formulation_), *triangulation_, degree_);
    OperatorSpectrum spectrum(formulation_, discretization, result_.norm, state_, evidence_.symbol);
    if (result_.norm == EnergyNorm::h1_semi && spectrum.admits_constants()) {
      result_.warnings.emplace_back(
          "There are no constants in h1_semi: with no condition on the values it is no norm. Use --norm h1.");
      return false;
    }
    evidence_.is_symmetric = spectrum.is_symmetric();
    evidence_.only_absorbs = waves_->only_absorbs() && !has_floating_component();
    evidence_.symbol_is_least = is_symbol_least(waves_.value());
    if (levels_ == 0 || tasks_for(size).alpha)
      add_alpha(discretization, spectrum);
    const Tasks tasks = tasks_for(size);
    if (tasks.continuity) {
      evidence_.continuities.add(term_of(spectrum.continuity()));
      evidence_.short_wave_continuity = waves_->continuity(degree_);
    }
    if (tasks.inf_sup)
      add_inf_sup(spectrum);
    if (tasks.poincare)
      evidence_.laplacians.add(term_of(spectrum.laplacian()));
    ++levels_;
    return true;
  }

  void add_alpha(const fem::Discretization& discretization, const OperatorSpectrum& spectrum) {
    const DiscreteConstant found = spectrum.alpha(waves_->least_reaction());
    evidence_.alphas.add(term_of(found));
    evidence_.alpha_terms = found.terms;
    if (evidence_.poles.hardy > 0) {
      // Polynomials of degree p resolve about 1 / p^2 of a leaf at its end.
      const double finest = cell_size_at(evidence_.poles.worst, *triangulation_, formulation_.coarse_mesh()) /
                            (degree_ * degree_);
      evidence_.truncation =
          evidence_.poles.truncation(std::log(mesh::diameter(formulation_.coarse_mesh().input) / finest));
    }
    result_.levels.push_back({discretization.space().n_dofs, degree_, found.value});
    if (effort_ == Effort::all)
      result_.mode = discretization.to_piecewise(
          discretization.distribute_constraints(found.vector, fem::Inhomogeneity::zero));
  }

  void add_inf_sup(OperatorSpectrum& spectrum) {
    const ShortWaves::Dispersion dispersion =
        evidence_.is_saddle ? ShortWaves::Dispersion{} : waves_.value().dispersion(degree_);
    if (dispersion.relative <= hopeless_dispersion) {
      const DiscreteConstant found = spectrum.inf_sup();
      evidence_.inf_sups.add(term_of(found));
      evidence_.inf_sup_terms = found.terms > 0 ? found.terms : evidence_.inf_sup_terms;
    }
    evidence_.dispersions = {evidence_.dispersions[1], dispersion.absolute};
  }

  void prove_lower_bound() {
    show_progress("Proving a lower bound");
    try {
      evidence_.alpha_lower = result_.alpha_lower = proof::prove_coercivity(
          formulation_, {result_.norm != EnergyNorm::l2, result_.norm != EnergyNorm::h1_semi},
          std::min(evidence_.alphas.last().value, evidence_.symbol.least.value));
    } catch (const enclosure::Unproven& reason) {
      result_.warnings.push_back(fmt::format("No lower bound on alpha is proven: {}.", reason.what()));
    }
  }

  /// The figure, or a warning that says why there is none.
  std::optional<Estimated> figure_of(const Conclusion& found, const std::string& name) {
    if (found.absence.empty())
      return found.estimate;
    result_.warnings.push_back(fmt::format("There is no {}: {}.", name, found.absence));
    return std::nullopt;
  }

  void report_alpha(const Conclusion& found) {
    result_.alpha = figure_of(found, "estimate of alpha");
    result_.alpha_guess = found.estimate.value;
    result_.rounding = alpha_rounding(evidence_);
    result_.is_coercive = result_.alpha_lower > 0 ? true : found.is_positive;
    if (!result_.is_coercive)
      result_.warnings.emplace_back(
          "Whether the operator is coercive is left open: zero lies within the uncertainty of alpha.");
  }

  void report_the_rest(const OperatorConclusions& found) {
    result_.continuity = figure_of(found.continuity, "continuity constant");
    result_.inf_sup = figure_of(found.inf_sup, "inf-sup constant");
    result_.is_well_posed = found.inf_sup.is_positive;
    if (evidence_.is_saddle && result_.is_well_posed == true && result_.is_coercive != true) {
      result_.is_well_posed.reset();
      result_.warnings.emplace_back("Whether the problem is well posed is left open: the constraint is "
                                    "stable, but the leading block is not seen to be coercive.");
    } else if (!result_.is_well_posed) {
      result_.warnings.emplace_back(
          "Whether the problem is well posed is left open: inf-sup is not known to be positive, or zero.");
    }
    result_.poincare = figure_of(poincare(), "Poincare constant");
    result_.embedding =
        figure_of(conclude_embedding(embedding_constant(formulation_.coarse_mesh())), "embedding constant");
  }

  const forms::Formulation& formulation_;
  int dim_;
  fem::FieldFunction state_;
  Effort effort_;
  reference::RefinementLimits limits_;
  /// The cap on the unknowns for an inf-sup constant that short waves decide.
  double most_for_waves_;
  /// The relative error at which alpha and the Poincare constant are settled.
  double goal_;
  std::shared_ptr<fem::Triangulation> triangulation_;
  OperatorCuts cuts_;
  bool is_filled_ = false;
  /// Of the forest as it is.
  std::optional<ShortWaves> waves_;
  int degree_ = 1;
  int halvings_ = 0;
  int levels_ = 0;
  Evidence evidence_;
  Constants result_;
};

} // namespace

Constants compute_constants(const forms::Formulation& formulation, EnergyNorm norm, const Linearization& at,
                            Effort effort) {
  if (formulation.obstacle && !formulation.obstacle->is_elliptic && norm != EnergyNorm::l2)
    return {
        .norm = norm,
        .is_coercive = false,
        .warnings = {"The operator is not coercive, and has no constants. " + formulation.obstacle->reason}};
  if (formulation.obstacle)
    throw ComputationError(formulation.obstacle->reason);
  return ConstantsFinder(formulation, norm, at, effort).run();
}

} // namespace pinncheck::constants
