#include "spectra/limit_study.h"

#include "constants/acceptance.h"
#include "constants/embedding.h"
#include "constants/operator_cuts.h"
#include "constants/results.h"
#include "constants/short_waves.h"
#include "constants/spaces.h"
#include "linear_algebra/solver_errors.h"
#include "spectra/boundary_terms.h"
#include "spectra/findings.h"
#include "spectra/mesh_guide.h"
#include "spectra/pole_limits.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <fmt/format.h>

namespace pinncheck::spectra {
namespace {

using constants::Conclusion;
using constants::Effort;
using constants::Evidence;
using constants::Sequence;

/// Relative, of an eigenvalue in one space. It is far below the goals.
constexpr double eigenvalue_tolerance = 1e-8;
constexpr double singular_value_tolerance = 1e-6;
/// The relative error at which an eigenvalue after the first is settled.
constexpr double further_mode_goal = 1e-4;

Expr cell_integrand(const forms::WeakForm& form) {
  return forms::unconditional_integrand(form);
}

/// The statement of the request for elements of one degree.
Statement statement_for(const Request& request, int degree) {
  const forms::Formulation& formulation = request.formulation;
  forms::StatedOperator stated = forms::stated_operator(formulation, degree);
  forms::WeakForm& form = stated.problem.form;
  if (is_weighted(request))
    form = forms::with_weight(form, formulation.form.weight);
  const forms::WeakForm norm = request.inner_product(stated.problem.blocks);
  const forms::WeakForm form_penalty =
      forms::conformity_penalty(cell_integrand(form), stated.slopes, formulation.dim(), degree);
  const forms::WeakForm norm_penalty =
      forms::conformity_penalty(cell_integrand(norm), stated.slopes, formulation.dim(), degree);
  const bool is_smooth = !form_penalty.interior_faces.empty() || !norm_penalty.interior_faces.empty();
  const bool needs_smoothness = forms::has_second_derivatives(cell_integrand(form));
  if (needs_smoothness && form_penalty.interior_faces.empty())
    throw ComputationError(stated.problem.file +
                           ": a second derivative in the form meets no other, so continuous elements would "
                           "miss its jumps. Integrate it by parts.");
  // Otherwise a point has no capacity, and holds nothing.
  if (formulation.dim() > 1 && !is_smooth)
    stated.point_conditions.clear();
  return {.stated = stated, .norm = norm, .form_penalty = form_penalty, .norm_penalty = norm_penalty};
}

/// The state of the loop over the spaces.
class LimitStudy {
public:
  explicit LimitStudy(const Request& request)
      : request_(request), formulation_(request.formulation), first_(statement_for(request, 2)),
        kernel_(find_kernel(first_.stated, first_.norm, request.at)),
        guide_(mesh_guide(formulation_, first_.stated, first_.norm)),
        spaces_(guide_, request.at.triangulation), has_penalty_(!first_.form_penalty.interior_faces.empty() ||
                                                                !first_.norm_penalty.interior_faces.empty()),
        modes_(request.n_modes) {}

  constants::Constants run() {
    find_limits();
    if (evidence_.symbol.least.value == -HUGE_VAL)
      return unbounded_below(
          "ever shorter waves make the form negative beyond any multiple of the squared norm");
    if (request_.effort == Effort::coarse_estimate)
      choose_coarse_space();
    else
      spaces_.start_sequence();
    if (!add_space())
      return unbounded_below("the form is negative beyond any multiple of the squared norm");
    try {
      while (request_.effort != Effort::coarse_estimate && advance())
        if (!add_space())
          return unbounded_below("the form is negative beyond any multiple of the squared norm");
    } catch (const linear_algebra::OutOfMemory& error) {
      evidence_.memory_shortage = error.what();
    }
    return results();
  }

private:
  struct Tasks {
    bool alpha = false;
    bool continuity = false;
    bool inf_sup = false;
    bool poincare = false;
  };

  [[nodiscard]] const forms::VariationalProblem& problem() const { return first_.stated.problem; }
  [[nodiscard]] WaveSetting wave_setting(Expr form) const {
    return {problem(), form, cell_integrand(first_.norm), spaces_.active_cells(), request_.at.state};
  }

  void choose_coarse_space() {
    spaces_.choose_coarse_space();
    if (spaces_.predicted_dofs() > spaces_.caps().more_digits)
      throw ComputationError(
          "even the coarsest space is too large to factorise in passing. Use 'pinncheck coercivity'.");
  }

  /// All that is known before a matrix is assembled. It prepares the mesh too.
  void find_limits() {
    // Empirical: about what the caps allow.
    const double goal = formulation_.dim() == 3 ? 1e-4 : 1e-5;
    // With second derivatives, each level multiplies the rounding by 4 or more.
    constexpr int max_levels_with_penalty = 5;
    const Expr form = cell_integrand(problem().form);
    evidence_.norm = request_.norm;
    evidence_.dim = formulation_.dim();
    evidence_.diameter = mesh::diameter(formulation_.coarse_mesh().input);
    evidence_.is_saddle = problem().has(forms::Role::multiplier);
    evidence_.has_edge_elements = problem().has(forms::Role::edge);
    evidence_.goal = goal;
    evidence_.symbol = wave_range(wave_setting(form));
    evidence_.alpha_lower = Absence{
        "the proof covers real scalar operators of second order in h1, l2, and h1_semi where that is a norm"};
    if (first_.stated.is_sesquilinear) {
      range_limits_ = wave_limits_of_range(wave_setting(form));
      evidence_.symbol.least = {HUGE_VAL, 0};
    }
    is_unbounded_ = std::isinf(evidence_.symbol.largest.value);
    if (request_.effort == Effort::coarse_estimate)
      return;
    if (first_.stated.is_sesquilinear) {
      // What they do depends on the angle, which is not known yet.
      evidence_.poles.all = pole_limits(guide_, wave_setting(form)).all;
      append(evidence_.poles.all,
             pole_limits(guide_, wave_setting(problem::imaginary_integrand(form, problem().fields))).all);
    } else {
      evidence_.poles = pole_limits(guide_, wave_setting(form));
      are_poles_unknown_ = evidence_.poles.least_quotient.lower == -HUGE_VAL &&
                           evidence_.poles.least_quotient.upper == HUGE_VAL;
    }
    spaces_.grade(guide_, evidence_.poles,
                  has_penalty_ ? std::optional(max_levels_with_penalty) : std::nullopt);
    // A state may be known on this rank's cells only.
    if (!request_.at.state)
      spaces_.rebalance();
    cuts_ = constants::find_operator_cuts(guide_, spaces_.active_cells());
    why_no_limit_ = why_traces_are_unbounded(formulation_.problem, problem(), first_.norm);
    if (cuts_.example)
      why_no_limit_ =
          fmt::format("a coefficient jumps inside a cell, as near {}. Give a mesh that follows the jump",
                      describe(*cuts_.example, formulation_.dim()));
  }

  [[nodiscard]] Conclusion continuity() const {
    if (is_unbounded_)
      return {.absence = "the form is unbounded in this norm", .is_settled = true};
    if (!evidence_.poles.all.empty())
      return {.absence = "a coefficient has a pole", .is_settled = true};
    return constants::conclude_continuity(evidence_);
  }

  /// Eigenvalue k, counted from 0.
  [[nodiscard]] Conclusion further_mode(int k) const {
    const Sequence& values = modes_[k];
    const double ceiling = std::min(evidence_.symbol.least.value, evidence_.poles.least_quotient.upper);
    if (values.size() == 0)
      return {.absence = "there are no more", .is_settled = true};
    if (values.last().value + values.last().rounding >= ceiling)
      return {.absence = fmt::format("no space shows one below {:.6g}, where they accumulate", ceiling),
              .is_settled = values.size() >= constants::min_values};
    const double zero = constants::solver_zero * evidence_.alpha_terms;
    Conclusion found{.estimate = values.limit()};
    found.is_settled = constants::is_settled(values, found.estimate, further_mode_goal, zero);
    if (!constants::has_figure(found.estimate) &&
        !constants::is_zero(values.last(), found.estimate, evidence_.alpha_terms))
      found.absence = constants::why_not_converged(values, found.estimate);
    return found;
  }

  /// What is worth computing in a space of this size. alpha must have a value already.
  [[nodiscard]] Tasks tasks_for(double n_dofs) const {
    // Each constant costs several factorisations, and a singular value those of twice the size. So the larger
    // spaces are for figures, and not for more digits. Three values show a rate.
    const constants::DofCaps caps = spaces_.caps();
    const double for_figure = caps.factorized;
    const auto is_wanted = [&](const Conclusion& found, double cap) {
      return !found.is_settled && (!why_no_limit_ || n_spaces_ < constants::min_values) &&
             (n_dofs <= (found.absence ? for_figure : std::min(for_figure, cap)) || n_spaces_ < 2);
    };
    const Conclusion alpha = constants::conclude_alpha(evidence_);
    Tasks tasks{.alpha = is_wanted(alpha, caps.more_digits)};
    for (int k = 1; k < request_.n_modes; ++k)
      tasks.alpha = tasks.alpha || is_wanted(further_mode(k), caps.more_digits);
    if (request_.effort != Effort::all)
      return tasks;
    tasks.continuity = is_wanted(continuity(), caps.more_digits / 4);
    tasks.inf_sup = is_wanted(constants::conclude_inf_sup(evidence_, alpha), caps.more_digits / 4);
    tasks.poincare = is_wanted(constants::conclude_poincare(evidence_), caps.more_digits / 2);
    return tasks;
  }

  bool advance() {
    const auto is_wanted = [&](double n_dofs) {
      const Tasks tasks = tasks_for(n_dofs);
      return parallel::any(tasks.alpha || tasks.continuity || tasks.inf_sup || tasks.poincare);
    };
    return spaces_.advance(is_wanted, /*is_for_short_waves=*/false) != constants::Spaces::Step::none;
  }

  [[nodiscard]] Sequence::Term term_of(const PencilPair& pair) const {
    // No count of pivots can narrow a bracket beyond this many roundings. Finer spaces only widen that part.
    constexpr double roundings_in_bracket = 16;
    const double by_rounding = std::min(pair.slack, roundings_in_bracket * pair.rounding);
    return {.resolution = spaces_.resolution(),
            .value = pair.value,
            .slack = pair.slack - by_rounding,
            .rounding = pair.rounding + by_rounding};
  }

  [[nodiscard]] static std::optional<double> last_of(const Sequence& values) {
    return values.size() > 0 ? std::optional(values.last().value) : std::nullopt;
  }

  /// Returns false if the form has no lower bound.
  bool add_space() {
    show_progress(fmt::format("Constants with degree {} on {} cells", spaces_.degree(),
                              spaces_.triangulation().n_global_active_cells()));
    const double n_dofs = spaces_.predicted_dofs();
    Statement statement = statement_for(request_, spaces_.degree());
    statement.constraints = kernel_.constraints;
    const GalerkinSpace space = space_on(spaces_.triangulation(), spaces_.degree(), statement.stated.problem,
                                         has_penalty_, request_.at.state);
    const SpaceSpectrum spectrum(statement, space);
    evidence_.is_symmetric = spectrum.is_symmetric() && !statement.stated.is_sesquilinear;
    // alpha comes first, as its new value may settle inf-sup too.
    const bool has_new_alpha = n_spaces_ == 0 || tasks_for(n_dofs).alpha;
    if (has_new_alpha && !add_alpha(space, spectrum))
      return false;
    const Tasks tasks = tasks_for(n_dofs);
    if (tasks.continuity) {
      const std::optional<PencilPair> found =
          spectrum.continuity({.tolerance = singular_value_tolerance,
                               .cluster_start = evidence_.symbol.largest.value,
                               .guess = last_of(evidence_.continuities)});
      if (found)
        evidence_.continuities.add(term_of(*found));
      is_unbounded_ = !found;
    }
    if (tasks.inf_sup)
      add_inf_sup(spectrum, has_new_alpha);
    if (tasks.poincare)
      evidence_.laplacians.add(term_of(
          laplacian_eigenvalue(statement.stated, space, request_.at,
                               {.tolerance = eigenvalue_tolerance, .guess = last_of(evidence_.laplacians)})));
    ++n_spaces_;
    return true;
  }

  bool add_alpha(const GalerkinSpace& space, const SpaceSpectrum& spectrum) {
    const PencilSearch search{.n_wanted = request_.n_modes,
                              .tolerance = first_.stated.is_sesquilinear ? singular_value_tolerance
                                                                         : eigenvalue_tolerance,
                              .cluster_start = evidence_.symbol.least.value,
                              .guess = last_of(evidence_.alphas)};
    const std::optional<Coercivity> found = spectrum.coercivity(search, range_limits_, next_angle());
    if (!found)
      return false;
    last_ = *found;
    // Each space holds the earlier ones, so a rise shows the error of quadrature, which counts as rounding
    // does.
    Sequence::Term alpha = term_of(found->alpha);
    alpha.rounding += std::max(0.0, alpha.value - alpha.slack - alpha.rounding - least_alpha_);
    least_alpha_ = std::min(least_alpha_, alpha.value);
    evidence_.alphas.add(alpha);
    evidence_.alpha_terms = found->terms;
    if (are_poles_unknown_) {
      const double below_alpha =
          alpha.value - alpha.slack - alpha.rounding - eigenvalue_tolerance * std::abs(alpha.value);
      const Expr shifted = cell_integrand(problem().form) - below_alpha * cell_integrand(first_.norm);
      evidence_.poles.least_quotient.lower = has_negative_pole(guide_, shifted) ? -HUGE_VAL : HUGE_VAL;
    }
    evidence_.pole_truncation = constants::truncation_excess(evidence_.poles, formulation_.coarse_mesh(),
                                                             spaces_.active_cells(), spaces_.degree());
    evidence_.levels.push_back({.n_dofs = space.n_dofs,
                                .degree = spaces_.degree(),
                                .alpha = found->alpha.value,
                                .cell_size = space.cell_size});
    for (int k = 0; k < count(found->pairs); ++k)
      modes_[k].add(term_of(found->pairs[k]));
    if (request_.effort == Effort::all || request_.n_modes > 1)
      evidence_.modes = modes_of(*found, space);
    if (found->range) {
      append(range_points_, found->range->points);
      if (n_spaces_ == 0 && request_.effort == Effort::all)
        range_points_ = spectrum.outline(range_limits_, range_points_);
    }
    return true;
  }

  /// That of the last space, or else one at which the range has a support.
  [[nodiscard]] double next_angle() const {
    if (last_.range && last_.range->nearest != 0.0)
      return std::arg(last_.range->nearest);
    Complex sum;
    for (const Complex w : range_limits_.rays.empty() ? range_limits_.points : range_limits_.rays)
      sum += w;
    return std::arg(sum);
  }

  /// Successive spaces agree on waves that none of them resolves, so such a space gives no value.
  void add_inf_sup(const SpaceSpectrum& spectrum, bool has_new_alpha) {
    constants::ShortWaves::Dispersion dispersion;
    if (forms::has_stated_blocks(formulation_) && !forms::why_not_of_second_order(formulation_) &&
        !evidence_.is_saddle)
      dispersion = constants::ShortWaves(formulation_, Norm::h1, spaces_.active_cells(), request_.at.state)
                       .dispersion(spaces_.degree());
    if (dispersion.relative > constants::max_useful_dispersion)
      return;
    // Of a symmetric form that is not negative, the spectrum takes alpha for it. That must be of this space.
    if (!has_new_alpha && evidence_.is_symmetric && !evidence_.is_saddle &&
        last_.alpha.value >= -last_.alpha.rounding)
      return;
    const std::optional<InfSup> found = spectrum.inf_sup(
        {.tolerance = singular_value_tolerance, .cluster_start = evidence_.symbol.nearest_zero.value}, last_);
    if (!found)
      return;
    evidence_.inf_sups.add(term_of(found->pair));
    evidence_.inf_sup_terms = found->terms;
    last_inf_sup_ = *found;
  }

  [[nodiscard]] constants::Constants described(constants::Constants found) const {
    describe_statement(request_, first_.stated, kernel_, found);
    found.has_penalty = has_penalty_;
    const bool ignores_points = first_.stated.point_conditions.empty() &&
                                !forms::stated_operator(formulation_, 2).point_conditions.empty();
    if (ignores_points)
      found.warnings.emplace_back(
          "The conditions at points do not count: a function of H1 has no value at a point.");
    return found;
  }

  [[nodiscard]] constants::Constants unbounded_below(const std::string& reason) const {
    if (first_.stated.is_sesquilinear)
      throw ComputationError(problem().file +
                             ": the numerical range is unbounded where the norm vanishes, and its distance "
                             "from zero was not found. Add a term over the domain to the norm.");
    return described(constants::results_without_ellipticity(request_.norm, "In this norm, " + reason + "."));
  }

  /// Waves were only sampled for the numerical range, and poles not at all. At the final angle, either may
  /// lie nearer.
  void allow_for_limits(Conclusion& alpha, double angle) const {
    const Expr real = cell_integrand(problem().form);
    const Expr rotated =
        std::cos(angle) * real + std::sin(angle) * problem::imaginary_integrand(real, problem().fields);
    const Estimate least = wave_range(wave_setting(rotated)).least;
    if (std::isfinite(least.value) && least.value < alpha.estimate.value)
      alpha.estimate.uncertainty += alpha.estimate.value - least.value + least.uncertainty;
    if (!evidence_.poles.all.empty()) {
      const double at_pole = pole_limits(guide_, wave_setting(rotated)).least_quotient.lower;
      if (at_pole < alpha.estimate.value - alpha.estimate.uncertainty) {
        alpha.estimate.uncertainty = alpha.estimate.value - at_pole;
        alpha.absence = "no mesh can tell how far a coefficient's pole lowers it";
      }
    }
    if (alpha.is_positive == true && alpha.estimate.uncertainty >= alpha.estimate.value)
      alpha.is_positive.reset();
    if (!alpha.absence && !constants::has_figure(alpha.estimate))
      alpha.absence = constants::why_not_converged(evidence_.alphas, alpha.estimate);
  }

  /// Then a small positive alpha, as of a thin beam, cannot be told from zero.
  [[nodiscard]] bool is_blurred_by_rounding() const {
    // Relative to the terms that cancel in alpha.
    constexpr double sharp_zero = 1e-9;
    const Sequence::Term& last = evidence_.alphas.last();
    return std::abs(last.value) <= last.rounding && last.rounding > sharp_zero * evidence_.alpha_terms &&
           std::min(evidence_.symbol.least.value, evidence_.poles.least_quotient.upper) > 0;
  }

  [[nodiscard]] constants::Constants results() const {
    if (request_.effort == Effort::coarse_estimate)
      return described({.norm = request_.norm, .levels = evidence_.levels});
    constants::OperatorConclusions found{.alpha = constants::conclude_alpha(evidence_)};
    if (is_blurred_by_rounding())
      found.alpha.is_positive.reset();
    if (last_.range && last_.range->nearest != 0.0)
      allow_for_limits(found.alpha, std::arg(last_.range->nearest));
    if (request_.effort == Effort::all) {
      found.continuity = continuity();
      found.inf_sup = constants::conclude_inf_sup(evidence_, found.alpha);
    }
    if (last_.range && !evidence_.poles.all.empty() && request_.effort == Effort::all)
      found.inf_sup = {.absence = "a coefficient has a pole",
                       .is_positive = found.alpha.is_positive == true ? std::optional(true) : std::nullopt};
    if (why_no_limit_) {
      const bool is_refuted = !cuts_.example && last_.alpha.value < -constants::alpha_rounding(evidence_);
      found = {.alpha = {.absence = why_no_limit_},
               .continuity = {.absence = why_no_limit_},
               .inf_sup = {.absence = why_no_limit_}};
      if (is_refuted)
        found.alpha = {
            .estimate = {last_.alpha.value, HUGE_VAL}, .absence = why_no_limit_, .is_positive = false};
    }
    // A function that the form annihilates shows it, whatever rounding does to the discrete values.
    if (kernel_.null_space_of_form && !last_.range && !found.alpha.is_positive)
      found.alpha.is_positive = false;
    found = constants::allowing_for_offset(found, cuts_.local.relative_offset);

    constants::Constants results =
        request_.effort == Effort::alpha
            ? constants::alpha_results(evidence_, found.alpha)
            : constants::all_results(
                  evidence_, found, constants::conclude_poincare(evidence_),
                  constants::conclude_embedding(constants::embedding_constant(formulation_.coarse_mesh())));
    for (int k = last_.range ? 0 : 1; k < count(results.modes); ++k) {
      const Conclusion mode = further_mode(k);
      const std::optional<std::string> absence = why_no_limit_ ? why_no_limit_ : mode.absence;
      results.modes[k].value = absence ? Expected<Estimate>(Absence{*absence}) : mode.estimate;
    }
    qualify_verdict(last_inf_sup_, results);
    if (last_.range)
      results.range = range_of(last_, range_points_, range_limits_);
    return described(results);
  }

  const Request& request_;
  const forms::Formulation& formulation_;
  /// For elements of some degree: only the penalties depend on that.
  Statement first_;
  Kernel kernel_;
  forms::Formulation guide_;
  constants::Spaces spaces_;
  bool has_penalty_;
  Evidence evidence_;
  constants::OperatorCuts cuts_;
  /// Set if the discrete values tell nothing of the limit but an upper bound on alpha: why.
  std::optional<std::string> why_no_limit_;
  bool is_unbounded_ = false;
  /// Whether no theory bounds what the poles do to alpha.
  bool are_poles_unknown_ = false;
  /// The values of each eigenvalue that is wanted.
  std::vector<Sequence> modes_;
  /// In the last space that alpha was computed in.
  Coercivity last_;
  double least_alpha_ = HUGE_VAL;
  InfSup last_inf_sup_;
  RangeLimits range_limits_;
  std::vector<Complex> range_points_;
  int n_spaces_ = 0;
};

} // namespace

constants::Constants limit_constants(const Request& request) {
  return LimitStudy(request).run();
}

} // namespace pinncheck::spectra
