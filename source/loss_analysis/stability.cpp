#include "loss_analysis/stability.h"

#include "proof/common/attempt.h"
#include "proof/common/residual_bounds.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <fmt/format.h>

namespace pinncheck::loss_analysis {
namespace {

/// The numbers of points at which a design's spread is found. They rise by factors of 4, each of which
/// halves the spread of random points.
std::vector<int> sample_sizes(const loss::Loss& loss, loss::Design design) {
  // The smallest size is then at least 10, and the largest that is drawn stays cheap to draw many times.
  constexpr int min_usual_size = 160;
  constexpr int max_usual_size = 4000;
  const int usual =
      std::clamp(loss::term_of(loss.terms, loss::TermKind::residual).points, min_usual_size, max_usual_size);
  std::vector<int> sizes{usual / 16, usual / 4, usual};
  // The spread of random points follows from the pointwise variances, so a further size costs nothing.
  if (design == loss::Design::random)
    sizes.push_back(4 * usual);
  return sizes;
}

/// The norm in which the error chain measures a field.
Norm natural_norm(forms::Role role) {
  switch (role) {
  case forms::Role::primal: return Norm::h1;
  case forms::Role::edge: return Norm::hcurl;
  case forms::Role::multiplier:
  case forms::Role::eliminated: break;
  }
  return Norm::l2;
}

/// The error of all fields together, with field f measured in `norms[f]`. Maxima combine by their maximum,
/// and other norms by their squares. It is empty if a field's error has no such norm.
std::optional<double> combined_error(const Verification& verification, const std::vector<Norm>& norms) {
  double combined = 0;
  for (int f = 0; f < count(norms); ++f) {
    if (!verification.errors[f].norms.contains(norms[f]))
      return std::nullopt;
    const Expected<NormError>& error = verification.errors[f].norms.at(norms[f]);
    if (!error)
      return std::nullopt;
    combined = norms[f] == Norm::c0 ? std::max(combined, error->value) : std::hypot(combined, error->value);
  }
  return combined;
}

/// The stages of `analyze_stability`. All but `measure_loss` and `add_sobolev_losses` are collective.
class Analysis {
public:
  Analysis(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
           const StabilitySettings& settings)
      : formulation_(formulation), ansatz_(ansatz), settings_(settings), loss_(formulation) {
    result_.settings = settings;
    result_.terms = loss_.terms;
    result_.warnings = loss_.notes;
  }

  Stability run() && {
    measure_loss();
    add_perturbations();
    if (result_.total_loss == 0)
      warn("The loss is zero, so the errors have no ratio to it.");
    prove_suprema();
    add_spreads();
    add_probabilistic_bounds();
    add_sobolev_losses();
    add_errors_and_chain();
    return std::move(result_);
  }

private:
  void warn(const std::string& warning) { result_.warnings.push_back(warning); }

  void measure_loss() {
    loss::Random random = loss::random_stream(settings_.seed, loss::streams::fresh_points);
    points_ = loss_.draw(loss::Design::random, random);
    result_.mean_squares = loss::mean_squares(loss_, ansatz_, points_);
    result_.total_loss = loss::weighted_sum(loss_, result_.mean_squares);
  }

  void add_perturbations() {
    const auto add = [&](const PerturbationShape& shape) {
      result_.perturbations.push_back(
          analyze_perturbation(loss_, points_, ansatz_, shape, settings_.tolerance));
    };
    if (settings_.shape)
      add(*settings_.shape);
    // Three frequencies show how the constants grow with it.
    for (const int half_waves : {1, 2, 4})
      add(sine_shape(formulation_.problem, half_waves));
    if (result_.perturbations[0].admissible.q == 0)
      warn("There is no admissible amplitude: a perturbation of this shape does not change the loss at all.");
  }

  /// Every sampled term needs a case here.
  [[nodiscard]] enclosure::Enclosure supremum_of(loss::TermKind kind) const {
    const enclosure::Stopping stopping{.deadline = enclosure::deadline_in(settings_.seconds),
                                       .keeps_cover = true};
    switch (kind) {
    case loss::TermKind::residual: return proof::enclose_residual(formulation_.problem, ansatz_, stopping);
    case loss::TermKind::boundary: return proof::enclose_boundary(formulation_, ansatz_, stopping);
    case loss::TermKind::initial: return proof::enclose_initial(formulation_.problem, ansatz_, stopping);
    case loss::TermKind::data: break;
    }
    return {};
  }

  void prove_suprema() {
    for (const loss::LossTerm& term : loss_.terms) {
      if (!term.is_sampled())
        continue;
      try {
        suprema_[term.kind] = supremum_of(term.kind);
      } catch (const enclosure::Unproven& reason) {
        suprema_[term.kind] = {};
        why_unbounded_ = reason.what();
      }
    }
  }

  /// The variance of |R_t|^2 at one random point, for all sampled terms; empty if one has none. The
  /// quadrature starts on the partition that proved the supremum, which is fine about any narrow peak that
  /// comes near it. Without a supremum it starts on whole cells, and finds out whether a pole diverges.
  [[nodiscard]] std::optional<loss::ByTerm<double>> pointwise_variances() const {
    show_progress("Integrating the variance of the loss");
    loss::ByTerm<double> variances;
    for (const auto& [kind, supremum] : suprema_) {
      mesh::CellsOrFaces partition = supremum.cover;
      if (!std::isfinite(supremum.upper))
        partition = parallel::locally_owned(loss_.support(kind));
      const std::optional<problem::Evolution>& evolution = formulation_.problem.evolution;
      std::optional<double> variance;
      if (!evolution)
        variance = pointwise_variance(formulation_.coarse_mesh(), loss_, kind, ansatz_, partition);
      else if (kind == loss::TermKind::initial)
        variance = pointwise_variance(formulation_.coarse_mesh(), loss_, kind, ansatz_, partition,
                                      evolution->span.start);
      else
        variance = variance_over_time(formulation_.problem, loss_, kind, ansatz_, supremum.lower);
      if (!variance)
        return std::nullopt;
      variances[kind] = *variance;
    }
    return variances;
  }

  /// The spread of Latin or Sobol points, from repeated draws. It is empty if the points that were drawn do
  /// not show the pointwise variances: draws that miss a peak look far steadier than they are.
  [[nodiscard]] std::optional<double> measured_spread(loss::Design design, int n_points,
                                                      const loss::ByTerm<double>& variances) const {
    // The factor by which the two pointwise deviations may differ. Empirical: a smaller one refuses draws
    // that differ by chance, and a larger one passes misleading figures.
    constexpr double max_mismatch = 1.5;
    // Relative to the loss. Spreads below this are rounding, and agree whatever their ratio is.
    constexpr double relative_rounding = 1e-10;

    show_progress(fmt::format("Drawing {} {} points, {} times", n_points, loss::name_of(design), n_draws));
    const DrawnSpread drawn = drawn_spread(loss_, ansatz_, n_points, design, n_draws, settings_.seed);
    const double expected = independent_spread(loss_, variances, n_points);
    const double rounding = relative_rounding * result_.total_loss;
    const bool is_representative = drawn.if_independent <= max_mismatch * expected + rounding &&
                                   expected <= max_mismatch * drawn.if_independent + rounding;
    return is_representative ? std::optional(drawn.measured) : std::nullopt;
  }

  void add_spreads() {
    const std::optional<loss::ByTerm<double>> variances = pointwise_variances();
    bool has_all_figures = true;
    for (const loss::Design design : {loss::Design::random, loss::Design::latin, loss::Design::sobol})
      for (const int n_points : sample_sizes(loss_, design)) {
        Spread spread{.n_points = n_points};
        if (variances && design == loss::Design::random)
          spread.deviation = independent_spread(loss_, *variances, n_points);
        else if (variances)
          spread.deviation = measured_spread(design, n_points, *variances);
        has_all_figures = has_all_figures && spread.deviation;
        result_.spreads[design].push_back(spread);
      }
    if (!variances)
      warn("The spread of the loss between draws of the points cannot be given: a residual has a pole that "
           "makes the variance infinite, or varies too fast for quadrature, as rounding does.");
    else if (!has_all_figures)
      warn(fmt::format("Some spreads for Latin and Sobol points cannot be given: the residual has peaks that "
                       "{} draws meet too seldom to measure them.",
                       n_draws));
  }

  /// On the deviation of the loss, and on the largest error.
  void add_probabilistic_bounds() {
    const double failure = 1 - settings_.confidence;
    loss::ByTerm<double> upper_bounds;
    loss::ByTerm<std::vector<double>> squares;
    bool has_all_suprema = true;
    for (const auto& [kind, supremum] : suprema_) {
      const loss::TermFormula formula(loss::term_of(loss_.terms, kind), ansatz_);
      squares[kind] = loss::squared_lengths(formula(points_.at(kind)));
      upper_bounds[kind] = supremum.upper;
      has_all_suprema = has_all_suprema && std::isfinite(supremum.upper);
    }
    if (!has_all_suprema)
      warn(fmt::format(
          "There is no bound on the loss's deviation: a residual has no proven supremum, since {}.",
          why_unbounded_));
    result_.concentration = concentration_bounds(loss_, upper_bounds, squares, settings_.tolerance, failure);

    const double supremum = upper_bounds.at(loss::TermKind::residual);
    const double mean_square =
        expectation_bound(squares.at(loss::TermKind::residual), supremum * supremum, failure);
    const std::optional<std::string> reason = proof::failure_of([&] {
      result_.uniform_bound = uniform_bound(formulation_, ansatz_, supremum, mean_square,
                                            {.deadline = enclosure::deadline_in(settings_.seconds)});
    });
    if (reason)
      warn(fmt::format("There is no c0_bound: {}.", *reason));
  }

  /// Throws a ComputationError with the reason if there is none.
  [[nodiscard]] double sobolev_loss(int order) const {
    if (order == 0)
      return result_.total_loss;
    if (ansatz_.has_branches())
      throw ComputationError("the network has branches, as ReLU or an if(...) has, so its residual may jump");
    const double value = loss::fresh_loss(loss::Loss(formulation_, order), ansatz_, settings_.seed);
    if (!std::isfinite(value))
      throw ComputationError("a derivative of the residual is not finite");
    return value;
  }

  void add_sobolev_losses() {
    for (int order = 0; order <= loss::Loss::max_sobolev_order; ++order) {
      result_.sobolev_losses.push_back({.order = order});
      try {
        result_.sobolev_losses.back().value = sobolev_loss(order);
      } catch (const ComputationError& reason) {
        warn(fmt::format("There is no Sobolev loss of order {}: {}.", order, reason.what()));
      }
    }
  }

  void add_errors(const Verification& verification) {
    const auto error_in = [&](Norm norm) {
      return combined_error(verification, std::vector(formulation_.fields().size(), norm));
    };
    constexpr std::array by_order{Norm::l2, Norm::h1, Norm::h2};
    for (SobolevLoss& sobolev : result_.sobolev_losses)
      sobolev.error = error_in(by_order.at(sobolev.order));
    result_.c0_error = error_in(Norm::c0);
  }

  /// Throws a ComputationError with the reason if there is none.
  void add_chain(const Verification& verification) {
    if (formulation_.problem.evolution)
      throw ComputationError("It holds for stationary problems only.");
    if (formulation_.obstacle)
      throw ComputationError(formulation_.obstacle->reason);
    if (const std::optional<std::string> reason = forms::why_not_of_second_order(formulation_))
      throw ComputationError(fmt::format("It holds for equations of second order, and {}.", *reason));
    if (!formulation_.form.axes.empty() || !formulation_.point_constraints.empty() ||
        !formulation_.problem.loaded_points.empty())
      throw ComputationError("It does not cover axes of symmetry, point loads and conditions at points.");
    std::vector<Norm> norms;
    for (const Field& unknown : formulation_.fields())
      norms.push_back(natural_norm(formulation_.form.roles[unknown.first]));
    result_.chain_error = combined_error(verification, norms);
    if (!result_.chain_error)
      throw ComputationError("It bounds the error in h1 or hcurl, and that error cannot be given here.");
    result_.chain = follow_chain(formulation_, ansatz_, *result_.comparison.verifier.stationary);
    if (result_.chain->bound)
      return;
    // The constant of a pressure does no harm, as the constants are taken without it.
    const bool has_free_constant =
        !formulation_.constant_null_space.empty() && !formulation_.form.has(forms::Role::multiplier);
    warn(fmt::format("The weak residual gives no bound on the error: {}.",
                     has_free_constant
                         ? "a field is fixed only up to a constant, so the coercivity constant alpha is zero"
                         : "the operator's constants do not show it to be well posed"));
  }

  /// The earlier results need no reference solution, so a failure here is only a warning.
  void add_errors_and_chain() {
    result_.comparison = reference::compare_with_solution(formulation_, ansatz_);
    const Verification& verification = result_.comparison.verification;
    append(result_.warnings, verification.warnings);
    try {
      if (verification.failure)
        throw ComputationError(*verification.failure);
      if (verification.history && verification.history->cut_short)
        throw ComputationError(*verification.history->cut_short);
      add_errors(verification);
      add_chain(verification);
    } catch (const ComputationError& reason) {
      warn(fmt::format("There is no chain from the weak residual to the error. {}", reason.what()));
    } catch (const std::bad_alloc&) {
      // Other ranks would go on without this one.
      if (parallel::ranks() > 1)
        throw;
      warn("There is no chain from the weak residual to the error: the memory ran out.");
    }
  }

  /// For `measured_spread`. n normally distributed losses give the spread to 1 / sqrt(2 (n - 1)), here 13%.
  static constexpr int n_draws = 30;

  const forms::Formulation& formulation_;
  const problem::Ansatz& ansatz_;
  const StabilitySettings& settings_;
  loss::Loss loss_;
  /// Fresh random ones, which the loss, the perturbations and the probabilistic bounds all use.
  loss::ByTerm<loss::PointGroups> points_;
  /// For each sampled term: proven bounds on the supremum of |R_t|.
  loss::ByTerm<enclosure::Enclosure> suprema_;
  std::string why_unbounded_ = "there may be a pole, or the time ran out";
  Stability result_;
};

} // namespace

Stability analyze_stability(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                            const StabilitySettings& settings) {
  PINNCHECK_ASSERT(settings.tolerance > 0 && settings.confidence > 0 && settings.confidence < 1,
                   "tolerance {} and confidence {}", settings.tolerance, settings.confidence);
  return Analysis(formulation, ansatz, settings).run();
}

} // namespace pinncheck::loss_analysis
