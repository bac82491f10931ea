#include "spectra/limit_study.h"

#include "constants/acceptance.h"
#include "constants/short_waves.h"
#include "constants/spaces.h"
#include "forms/stated_operator.h"
#include "linear_algebra/solver_errors.h"
#include "spectra/boundary_terms.h"
#include "spectra/findings.h"
#include "spectra/limit_results.h"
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
using constants::Sequence;

/// Relative, of an eigenvalue in one space. It is far below the goals.
constexpr double eigenvalue_tolerance = 1e-8;
constexpr double singular_value_tolerance = 1e-6;

/// The statement of the request for elements of one degree.
Statement statement_for(const Request& request, int degree) {
  const forms::Formulation& formulation = request.formulation;
  forms::StatedOperator stated = forms::stated_operator(formulation, degree);
  forms::WeakForm& form = stated.problem.form;
  if (is_weighted(request))
    form = forms::with_weight(form, formulation.form.weight);
  const forms::WeakForm norm = request.inner_product(stated.problem.blocks);
  const forms::WeakForm form_penalty = forms::conformity_penalty(forms::unconditional_integrand(form),
                                                                 stated.slopes, formulation.dim(), degree);
  const forms::WeakForm norm_penalty = forms::conformity_penalty(forms::unconditional_integrand(norm),
                                                                 stated.slopes, formulation.dim(), degree);
  const bool needs_smoothness = forms::has_second_derivatives(forms::unconditional_integrand(form));
  if (needs_smoothness && form_penalty.interior_faces.empty())
    throw ComputationError(stated.problem.file +
                           ": a second derivative in the form is not multiplied by another one, so "
                           "continuous elements would miss its jumps. Integrate it by parts.");
  Statement statement{
      .stated = stated, .norm = norm, .form_penalty = form_penalty, .norm_penalty = norm_penalty};
  // Without second derivatives, a point has no capacity beyond 1D, and holds nothing.
  if (formulation.dim() > 1 && !statement.has_penalty())
    statement.stated.point_conditions.clear();
  return statement;
}

LimitEvidence before_any_space(const Request& request) {
  const Statement statement = statement_for(request, 2);
  return {.statement = statement,
          .kernel = find_kernel(statement.stated, statement.norm, request.at),
          .modes = std::vector<Sequence>(request.n_modes)};
}

/// The state of the loop over the spaces.
class LimitStudy {
public:
  explicit LimitStudy(const Request& request)
      : request_(request), formulation_(request.formulation), seen_(before_any_space(request)),
        guide_(mesh_guide(formulation_, seen_.statement.stated, seen_.statement.norm)),
        spaces_(guide_, request.at.triangulation) {}

  constants::Constants run() {
    constexpr auto too_negative = "the form is negative beyond any multiple of the squared norm";
    find_limits();
    if (seen_.evidence.symbol.least.value == -HUGE_VAL)
      return unbounded_below(
          request_, seen_,
          "ever shorter waves make the form negative beyond any multiple of the squared norm");
    if (request_.effort == Effort::coarse_estimate)
      choose_coarse_space();
    else
      spaces_.start_sequence();
    if (!add_space())
      return unbounded_below(request_, seen_, too_negative);
    try {
      while (request_.effort != Effort::coarse_estimate && advance())
        if (!add_space())
          return unbounded_below(request_, seen_, too_negative);
    } catch (const linear_algebra::OutOfMemory& error) {
      seen_.evidence.memory_shortage = error.what();
    }
    if (request_.effort == Effort::all && is_provable())
      seen_.evidence.alpha_lower = constants::prove_alpha_lower(formulation_, seen_.evidence);
    return limit_results(request_, seen_, guide_, spaces_.active_cells());
  }

private:
  struct Tasks {
    bool alpha = false;
    bool continuity = false;
    bool inf_sup = false;
    bool poincare = false;
  };

  [[nodiscard]] const forms::VariationalProblem& problem() const { return seen_.statement.stated.problem; }
  [[nodiscard]] WaveSetting wave_setting(Expr form) const {
    return {problem(), form, forms::unconditional_integrand(seen_.statement.norm), spaces_.active_cells(),
            request_.at.state};
  }

  /// Whether the form and the norm are those that the proofs know.
  [[nodiscard]] bool is_provable() const {
    return request_.own_norm == nullptr &&
           contains(std::array{Norm::l2, Norm::h1, Norm::h1_semi}, request_.norm) &&
           !seen_.statement.stated.is_sesquilinear && !seen_.statement.has_penalty() &&
           formulation_.point_constraints.empty() && !formulation_.obstacle &&
           forms::has_stated_blocks(formulation_) && forms::is_galerkin_form_as_stated(formulation_) &&
           seen_.evidence.alphas.size() > 0;
  }

  void choose_coarse_space() {
    spaces_.choose_coarse_space();
    if (spaces_.predicted_dofs() > spaces_.caps().more_digits)
      throw ComputationError("even the coarsest space is too large for a quick estimate of the coercivity "
                             "constant. Use 'pinncheck coercivity'.");
  }

  /// All that is known before a matrix is assembled. It prepares the mesh too.
  void find_limits() {
    // Empirical: about what the caps allow.
    const double goal = formulation_.dim() == 3 ? 1e-4 : 1e-5;
    // With second derivatives, each level multiplies the rounding by 4 or more.
    constexpr int max_levels_with_penalty = 5;
    const Expr form = forms::unconditional_integrand(problem().form);
    seen_.evidence.norm = request_.norm;
    seen_.evidence.dim = formulation_.dim();
    seen_.evidence.diameter = mesh::diameter(formulation_.coarse_mesh().input);
    seen_.evidence.is_saddle = problem().has(forms::Role::multiplier);
    seen_.evidence.has_edge_elements = problem().has(forms::Role::edge);
    seen_.evidence.goal = goal;
    seen_.evidence.symbol = wave_range(wave_setting(form));
    seen_.evidence.alpha_lower =
        Absence{"the proof covers real operators of second order in h1, l2 and h1_semi"};
    if (seen_.statement.stated.is_sesquilinear) {
      seen_.range_limits = wave_limits_of_range(wave_setting(form));
      seen_.evidence.symbol.least = {HUGE_VAL, 0};
    }
    seen_.is_unbounded = std::isinf(seen_.evidence.symbol.largest.value);
    if (request_.effort == Effort::coarse_estimate)
      return;
    if (seen_.statement.stated.is_sesquilinear) {
      // What they do depends on the angle, which is not known yet.
      seen_.evidence.poles.all = pole_limits(guide_, wave_setting(form)).all;
      append(seen_.evidence.poles.all,
             pole_limits(guide_, wave_setting(problem::imaginary_integrand(form, problem().fields))).all);
    } else {
      seen_.evidence.poles = pole_limits(guide_, wave_setting(form));
      are_poles_unknown_ = seen_.evidence.poles.least_quotient.lower == -HUGE_VAL &&
                           seen_.evidence.poles.least_quotient.upper == HUGE_VAL;
    }
    spaces_.grade(guide_, seen_.evidence.poles,
                  seen_.statement.has_penalty() ? std::optional(max_levels_with_penalty) : std::nullopt);
    // A state may be known on this rank's cells only.
    if (!request_.at.state)
      spaces_.rebalance();
    seen_.cuts = constants::find_operator_cuts(guide_, spaces_.active_cells());
    seen_.why_no_limit = why_traces_are_unbounded(formulation_.problem, problem(), seen_.statement.norm);
    if (seen_.cuts.example)
      seen_.why_no_limit =
          fmt::format("a coefficient jumps inside a cell, as near {}. Give a mesh that follows the jump",
                      describe(*seen_.cuts.example, formulation_.dim()));
  }

  /// What is worth computing in a space of this size. alpha must have a value already.
  [[nodiscard]] Tasks tasks_for(double n_dofs) const {
    // Each constant costs several factorisations, and a singular value those of twice the size. So the larger
    // spaces are for figures, and not for more digits. Three values show a rate.
    const constants::DofCaps caps = spaces_.caps();
    const double for_figure = caps.factorized;
    const auto is_wanted = [&](const Conclusion& found, double cap) {
      return !found.is_settled && (!seen_.why_no_limit || n_spaces_ < constants::min_values) &&
             (n_dofs <= (found.absence ? for_figure : std::min(for_figure, cap)) || n_spaces_ < 2);
    };
    const Conclusion alpha = constants::conclude_alpha(seen_.evidence);
    Tasks tasks{.alpha = is_wanted(alpha, caps.more_digits)};
    for (int k = 1; k < request_.n_modes; ++k)
      tasks.alpha = tasks.alpha || is_wanted(conclude_mode(seen_, k), caps.more_digits);
    if (request_.effort != Effort::all)
      return tasks;
    tasks.continuity = is_wanted(conclude_continuity(seen_), caps.more_digits / 4);
    tasks.inf_sup = is_wanted(constants::conclude_inf_sup(seen_.evidence, alpha), caps.more_digits / 4);
    tasks.poincare = is_wanted(constants::conclude_poincare(seen_.evidence), caps.more_digits / 2);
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
    statement.constraints = seen_.kernel.constraints;
    const GalerkinSpace space = space_on(spaces_.triangulation(), spaces_.degree(), statement.stated.problem,
                                         seen_.statement.has_penalty(), request_.at.state);
    const SpaceSpectrum spectrum(statement, space);
    seen_.evidence.is_symmetric = spectrum.is_symmetric() && !statement.stated.is_sesquilinear;
    // alpha comes first, as its new value may settle inf-sup too.
    const bool has_new_alpha = n_spaces_ == 0 || tasks_for(n_dofs).alpha;
    if (has_new_alpha && !add_alpha(space, spectrum))
      return false;
    const Tasks tasks = tasks_for(n_dofs);
    if (tasks.continuity) {
      const std::optional<PencilPair> found =
          spectrum.continuity({.tolerance = singular_value_tolerance,
                               .cluster_start = seen_.evidence.symbol.largest.value,
                               .guess = last_of(seen_.evidence.continuities)});
      if (found)
        seen_.evidence.continuities.add(term_of(*found));
      seen_.is_unbounded = !found;
    }
    if (tasks.inf_sup)
      add_inf_sup(spectrum, has_new_alpha);
    if (tasks.poincare)
      seen_.evidence.laplacians.add(term_of(laplacian_eigenvalue(
          statement.stated, space, request_.at,
          {.tolerance = eigenvalue_tolerance, .guess = last_of(seen_.evidence.laplacians)})));
    ++n_spaces_;
    return true;
  }

  bool add_alpha(const GalerkinSpace& space, const SpaceSpectrum& spectrum) {
    const PencilSearch search{.n_wanted = request_.n_modes,
                              .tolerance = seen_.statement.stated.is_sesquilinear ? singular_value_tolerance
                                                                                  : eigenvalue_tolerance,
                              .cluster_start = seen_.evidence.symbol.least.value,
                              .guess = last_of(seen_.evidence.alphas)};
    const std::optional<Coercivity> found = spectrum.coercivity(search, seen_.range_limits, next_angle());
    if (!found)
      return false;
    seen_.last = *found;
    // Each space holds the earlier ones, so a rise shows the error of quadrature, which counts as rounding
    // does.
    Sequence::Term alpha = term_of(found->alpha);
    alpha.rounding += std::max(0.0, alpha.value - alpha.slack - alpha.rounding - least_alpha_);
    least_alpha_ = std::min(least_alpha_, alpha.value);
    seen_.evidence.alphas.add(alpha);
    seen_.evidence.alpha_terms = found->terms;
    if (are_poles_unknown_) {
      const double below_alpha =
          alpha.value - alpha.slack - alpha.rounding - eigenvalue_tolerance * std::abs(alpha.value);
      const Expr shifted = forms::unconditional_integrand(problem().form) -
                           below_alpha * forms::unconditional_integrand(seen_.statement.norm);
      seen_.evidence.poles.least_quotient.lower = has_negative_pole(guide_, shifted) ? -HUGE_VAL : HUGE_VAL;
    }
    seen_.evidence.pole_truncation = constants::truncation_excess(
        seen_.evidence.poles, formulation_.coarse_mesh(), spaces_.active_cells(), spaces_.degree());
    seen_.evidence.levels.push_back({.n_dofs = space.n_dofs,
                                     .degree = spaces_.degree(),
                                     .alpha = found->alpha.value,
                                     .cell_size = space.cell_size});
    for (int k = 0; k < count(found->pairs); ++k)
      seen_.modes[k].add(term_of(found->pairs[k]));
    if (request_.effort == Effort::all || request_.n_modes > 1)
      seen_.evidence.modes = modes_of(*found, space);
    if (found->range) {
      append(seen_.range_points, found->range->points);
      if (n_spaces_ == 0 && request_.effort == Effort::all)
        seen_.range_points = spectrum.outline(seen_.range_limits, seen_.range_points);
    }
    return true;
  }

  /// That of the last space, or else one at which the range has a support.
  [[nodiscard]] double next_angle() const {
    if (seen_.last.range && seen_.last.range->nearest != 0.0)
      return std::arg(seen_.last.range->nearest);
    Complex sum;
    for (const Complex w :
         seen_.range_limits.rays.empty() ? seen_.range_limits.points : seen_.range_limits.rays)
      sum += w;
    return std::arg(sum);
  }

  /// Successive spaces agree on waves that none of them resolves, so such a space gives no value.
  void add_inf_sup(const SpaceSpectrum& spectrum, bool has_new_alpha) {
    constants::ShortWaves::Dispersion dispersion;
    if (forms::has_stated_blocks(formulation_) && !forms::why_not_of_second_order(formulation_) &&
        !seen_.evidence.is_saddle)
      dispersion = constants::ShortWaves(formulation_, Norm::h1, spaces_.active_cells(), request_.at.state)
                       .dispersion(spaces_.degree());
    seen_.evidence.previous_dispersion = std::exchange(seen_.evidence.dispersion, dispersion.absolute);
    if (dispersion.relative > constants::max_useful_dispersion)
      return;
    // Of a symmetric form that is not negative, the spectrum takes alpha for it. That must be of this space.
    if (!has_new_alpha && seen_.evidence.is_symmetric && !seen_.evidence.is_saddle &&
        seen_.last.alpha.value >= -seen_.last.alpha.rounding)
      return;
    const std::optional<InfSup> found = spectrum.inf_sup(
        {.tolerance = singular_value_tolerance, .cluster_start = seen_.evidence.symbol.nearest_zero.value},
        seen_.last);
    if (!found)
      return;
    seen_.evidence.inf_sups.add(term_of(found->pair));
    seen_.evidence.inf_sup_terms = found->terms;
    seen_.last_inf_sup = *found;
  }

  const Request& request_;
  const forms::Formulation& formulation_;
  LimitEvidence seen_;
  forms::Formulation guide_;
  constants::Spaces spaces_;
  /// Whether no theory bounds what the poles do to alpha.
  bool are_poles_unknown_ = false;
  double least_alpha_ = HUGE_VAL;
  int n_spaces_ = 0;
};

} // namespace

constants::Constants limit_constants(const Request& request) {
  return LimitStudy(request).run();
}

} // namespace pinncheck::spectra
