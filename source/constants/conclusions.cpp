#include "constants/conclusions.h"

#include "constants/acceptance.h"

#include <fmt/format.h>

// Each constant is an extreme quotient. It is either an eigenvalue, which the discrete values converge to, or
// the end of the essential spectrum, which short waves or a pole set and the discrete values only creep up
// to. That end is worked out apart: for short waves from the principal symbol (symbol_range.h), and for a
// pole of a coefficient from Hardy's inequality (poles.h). It is a *ceiling* for alpha and inf-sup, and a
// *floor* for continuity.

namespace pinncheck::constants {
namespace {

/// The relative error at which continuity and inf-sup are settled. They need factorisations, so it is looser
/// than `Evidence::goal`.
constexpr double singular_value_goal = 1e-4;

/// What rounding and the eigensolver may have left in a value, without the margin of 2 that its slack has
/// near a cluster of eigenvalues.
double likely_algebraic_error(const Sequence::Term& term) {
  return term.rounding + term.slack / 2;
}

/// For a constant that has no figure whatever the space.
Conclusion settled_absence(std::string reason) {
  return {.absence = std::move(reason), .is_settled = true};
}

/// For a constant that has too few values for an error estimate.
Conclusion too_few_values(const Sequence& values) {
  return {.absence = why_not_converged(values, {0, HUGE_VAL})};
}

/// `estimate`, given that the true value lies between two bounds.
Estimate clamped(const Estimate& estimate, double lower, double upper) {
  const double value = std::max(lower, std::min(estimate.value, upper));
  return {value, std::min(estimate.uncertainty, std::max(value - lower, upper - value))};
}

/// `estimate` with its error widened, if need be, to reach `other`.
Estimate widened_to(const Estimate& estimate, double other) {
  return {estimate.value, std::max(estimate.uncertainty, std::abs(other - estimate.value))};
}

/// Bounds on the least quotient at the poles, in the norm of the evidence. Functions that concentrate at a
/// pole have |v| / |grad v| -> 0. So h1 and h1_semi agree there, and in l2 only the quotient's sign is left.
Range pole_quotient(const Evidence& evidence) {
  const Range least = evidence.poles.least_quotient;
  if (evidence.norm != Norm::l2)
    return least;
  const auto in_l2 = [](double quotient) { return quotient < 0 ? -HUGE_VAL : HUGE_VAL; };
  return {in_l2(least.lower), in_l2(least.upper)};
}

std::string place_of_worst_pole(const Evidence& evidence) {
  return describe(evidence.poles.worst.at, evidence.dim);
}

// alpha

struct AlphaCeiling {
  enum class Kind {
    pole,
    short_waves,
    /// That of the short waves, where the coefficients show that alpha is no lower.
    exact
  };
  Kind kind = Kind::short_waves;
  Estimate level = {};
  /// Whether it is the estimate of alpha: it is exact, or no discrete value lies below it.
  bool is_alpha = false;
};

/// Whether a discrete value lies clearly below the symbol's minimum. It is the quotient of a function, so it
/// outweighs the samples of the coefficients. Those can miss a narrow dip, and do not see a boundary term of
/// an edge field. The margins keep quadrature and rounding from deciding.
bool refutes_symbol_minimum(const Evidence& evidence) {
  const Estimate& least = evidence.symbol.least;
  const double margin =
      least.uncertainty + figure_tolerance * std::abs(least.value) + 2 * alpha_rounding(evidence);
  return evidence.alphas.last().value < least.value - margin;
}

AlphaCeiling alpha_ceiling(const Evidence& evidence) {
  // Relative. A pole's strength is read numerically.
  constexpr double reading_error = 1e-6;
  AlphaCeiling ceiling{.level = evidence.symbol.least};
  if (const double at_pole = pole_quotient(evidence).upper; at_pole < ceiling.level.value)
    ceiling = {.kind = AlphaCeiling::Kind::pole, .level = {at_pole, reading_error * std::abs(at_pole)}};
  else if (evidence.alpha_is_symbol_minimum && !refutes_symbol_minimum(evidence))
    ceiling.kind = AlphaCeiling::Kind::exact;
  const Sequence::Term& last = evidence.alphas.last();
  ceiling.is_alpha =
      ceiling.kind == AlphaCeiling::Kind::exact || last.value + last.rounding >= ceiling.level.value;
  return ceiling;
}

/// A heuristic for how far an eigenvalue that the spaces have missed may lie below the ceiling.
double doubt_below(const AlphaCeiling& ceiling, const Evidence& evidence) {
  if (ceiling.kind == AlphaCeiling::Kind::exact)
    return 0;
  const Sequence::Term& last = evidence.alphas.last();
  const double excess = last.value - ceiling.level.value;
  // How far below the ceiling the last value might lie if it were computed exactly.
  const double undershoot = std::max(0.0, likely_algebraic_error(last) - excess);
  // The spaces may miss as much below the ceiling as they stay above it, but not its sign.
  if (ceiling.kind == AlphaCeiling::Kind::short_waves)
    return undershoot + std::clamp(excess, 0.0, std::abs(ceiling.level.value) / 2);
  // In t = log r the mesh resolves an interval of some length L: see `truncation_excess`. With the pole
  // alone, the lowest mode makes half a wave on it, and its excess T is about proportional to (pi / L)^2. If
  // there is an eigenvalue below the ceiling, the mode makes less than a quarter of a wave, so its excess is
  // below T / 4. The mesh misses that eigenvalue only if its function decays more slowly than exp(-|t| / L),
  // and then it lies at most T / pi^2 below the ceiling. A margin of 2 makes these T / 2 and about T / 5.
  const double truncation = evidence.pole_truncation;
  return undershoot + (excess >= truncation / 2 ? 0 : truncation / 5);
}

/// The ceiling, or else the extrapolated eigenvalue.
Conclusion estimate_alpha(const Evidence& evidence, const AlphaCeiling& ceiling) {
  const Sequence& values = evidence.alphas;
  if (!ceiling.is_alpha) {
    const Estimate limit = values.limit();
    return {.estimate = limit,
            .is_settled = is_settled(values, limit, evidence.goal, solver_zero * evidence.alpha_terms)};
  }
  const Estimate alpha{ceiling.level.value, ceiling.level.uncertainty + doubt_below(ceiling, evidence)};
  // Finer spaces approach a pole's ceiling only logarithmically.
  const bool is_futile = ceiling.kind == AlphaCeiling::Kind::pole && values.size() > min_values;
  return {.estimate = alpha, .is_settled = is_futile || is_settled(values, alpha, figure_tolerance)};
}

/// The ceiling bounds alpha from above, and so does each discrete value, as it is the quotient of a function.
double alpha_upper_bound(const Evidence& evidence, const AlphaCeiling& ceiling) {
  const double from_ceiling = ceiling.level.value + ceiling.level.uncertainty;
  if (ceiling.kind == AlphaCeiling::Kind::exact)
    return from_ceiling;
  const Sequence::Term& last = evidence.alphas.last();
  return std::min(last.value + last.rounding, from_ceiling);
}

std::optional<bool> is_alpha_positive(const Evidence& evidence, const AlphaCeiling& ceiling,
                                      const Estimate& alpha) {
  const double zero = ceiling.kind == AlphaCeiling::Kind::exact ? 0 : solver_zero * evidence.alpha_terms;
  const bool is_proven = evidence.alpha_lower && *evidence.alpha_lower > 0;
  if (is_proven || alpha.value - alpha.uncertainty > zero)
    return true;
  if (alpha_upper_bound(evidence, ceiling) <= 0 || alpha.value + alpha.uncertainty < 0)
    return false;
  if (!evidence.only_absorbs && is_zero(evidence.alphas.last(), alpha, evidence.alpha_terms))
    return false;
  return std::nullopt;
}

/// `is_pole_open` says that the bounds on a pole's quotient are too far apart for a figure.
std::optional<std::string> alpha_absence(const Evidence& evidence, const AlphaCeiling& ceiling,
                                         const Estimate& alpha, bool is_pole_open) {
  // Empirical. An alpha near zero has no small relative error, so it gets a figure if it is known to this
  // fraction of the terms that cancel in it. That says nothing of one that rounding has left at the ceiling.
  constexpr double near_zero_tolerance = 1e-4;
  const bool is_known_near_zero = alpha.uncertainty <= near_zero_tolerance * evidence.alpha_terms &&
                                  (!ceiling.is_alpha || alpha.value == 0);
  if (has_figure(alpha) || is_known_near_zero)
    return std::nullopt;
  if (is_pole_open)
    return fmt::format("no mesh can tell how far the coefficient's pole at {} lowers it",
                       place_of_worst_pole(evidence));
  // The ceiling is no extrapolation, so it stands even if the spaces stay far above it.
  const Sequence::Term& last = evidence.alphas.last();
  if (ceiling.is_alpha && likely_algebraic_error(last) <= last.value - ceiling.level.value)
    return std::nullopt;
  return why_not_converged(evidence.alphas, alpha);
}

// inf-sup

/// The discrete constant of a velocity and a pressure depends on the elements, and may fall with the degree
/// whatever the true one is. So it is settled with two values, which are not extrapolated.
Conclusion conclude_constraint(const Evidence& evidence) {
  // Relative: the figure has one digit at best.
  constexpr double constraint_tolerance = 0.5;
  if (evidence.norm == Norm::l2)
    return settled_absence("the constraint is unbounded in l2");
  const Sequence& values = evidence.inf_sups;
  if (values.size() < 2)
    return too_few_values(values);
  // Empirical: on a disk, Taylor and Hood's elements of degree 3 and 4 fall short by 10 to 20%.
  constexpr double dependence_on_elements = 0.25;
  Conclusion found{.estimate = values.limit(), .is_settled = true};
  found.estimate.uncertainty =
      std::max(found.estimate.uncertainty, dependence_on_elements * found.estimate.value);
  const double zero = rounded_zero * evidence.inf_sup_terms;
  if (found.estimate.value > found.estimate.uncertainty + zero)
    found.is_positive = true;
  else if (found.estimate.value <= zero)
    found.is_positive = false;
  if (found.is_positive != false && !has_figure(found.estimate, constraint_tolerance))
    found.absence = why_not_converged(values, found.estimate);
  return found;
}

/// The essential spectrum of a symmetric operator reaches from a pole's quotient up to the diffusion. So it
/// holds zero if that quotient is negative.
Estimate inf_sup_ceiling(const Evidence& evidence) {
  const double at_pole = pole_quotient(evidence).upper;
  if (evidence.is_symmetric && at_pole < evidence.symbol.nearest_zero.value)
    return {std::max(0.0, at_pole), 0};
  return evidence.symbol.nearest_zero;
}

/// The singular values of a symmetric operator are the magnitudes of its eigenvalues. So inf-sup is alpha if
/// none of those is negative.
bool is_inf_sup_alpha(const Evidence& evidence, const Estimate& alpha) {
  const double zero = alpha_rounding(evidence);
  return evidence.is_symmetric && evidence.alphas.last().value >= -zero &&
         alpha.value + alpha.uncertainty >= -zero;
}

/// From the discrete values. None of them is a bound, as a space restricts both the inf and the sup. The
/// dispersion is what the elements' error in the operator's waves does to them: see short_waves.h.
Estimate estimate_inf_sup(const Evidence& evidence, const Estimate& ceiling) {
  // Empirical. The error is taken to fall as the dispersion does, but by no more than this factor.
  constexpr double max_reduction = 0.1;
  const Sequence::Term& last = evidence.inf_sups.last();
  const double step = std::abs(evidence.inf_sups.last_step());
  // The ceiling is then the estimate, in doubt by as much as the last value's error reaches below it.
  if (!(last.value < ceiling.value)) {
    const double doubt =
        std::max(step, evidence.dispersion) + last.slack + last.rounding - (last.value - ceiling.value);
    return {ceiling.value, ceiling.uncertainty + std::max(0.0, doubt)};
  }
  Estimate found = evidence.inf_sups.limit();
  // The eigenvalue nearest to zero changes from space to space, so a step that dispersion explains shows no
  // rate.
  if (step <= evidence.previous_dispersion) {
    const double reduction = std::max(max_reduction, evidence.dispersion / evidence.previous_dispersion);
    found = {last.value, step * reduction + last.slack + last.rounding};
  }
  return {std::clamp(found.value, 0.0, ceiling.value), std::max(found.uncertainty, evidence.dispersion)};
}

std::string why_no_inf_sup(const Evidence& evidence, const Estimate& inf_sup) {
  const bool is_mostly_dispersion =
      evidence.inf_sups.size() < 2 || evidence.dispersion >= inf_sup.uncertainty / 2;
  if (evidence.dispersion > 0 && is_mostly_dispersion)
    return "the operator's waves are too short for the cap on the unknowns (--max-unknowns)";
  return why_not_converged(evidence.inf_sups, inf_sup);
}

/// Where only the singular values themselves can tell.
Conclusion conclude_from_singular_values(const Evidence& evidence, const Conclusion& alpha,
                                         const Estimate& ceiling) {
  const Sequence& values = evidence.inf_sups;
  Estimate inf_sup = values.size() > 0 ? estimate_inf_sup(evidence, ceiling) : Estimate{0, HUGE_VAL};
  if (const double at_pole = pole_quotient(evidence).lower; at_pole < inf_sup.value)
    inf_sup = widened_to(inf_sup, std::max(0.0, at_pole));
  // The test function w = v shows that inf-sup is at least alpha.
  const bool is_coercive = alpha.is_positive == true;
  if (is_coercive)
    inf_sup = clamped(inf_sup, alpha.estimate.value - alpha.estimate.uncertainty,
                      ceiling.value + ceiling.uncertainty);

  const double zero = solver_zero * evidence.inf_sup_terms;
  Conclusion found{.estimate = inf_sup, .is_settled = is_settled(values, inf_sup, singular_value_goal, zero)};
  if (is_coercive || inf_sup.value - inf_sup.uncertainty > zero)
    found.is_positive = true;
  else if (values.size() > 1 && !evidence.only_absorbs &&
           is_zero(values.last(), inf_sup, evidence.inf_sup_terms))
    found.is_positive = false;
  if (found.is_positive != false && !has_figure(inf_sup))
    found.absence = why_no_inf_sup(evidence, inf_sup);
  return found;
}

} // namespace

Conclusion conclude_alpha(const Evidence& evidence) {
  const Range at_pole = pole_quotient(evidence);
  if (at_pole.upper == -HUGE_VAL)
    return {.estimate = {-HUGE_VAL, 0},
            .absence = fmt::format("the coefficient's pole at {} makes the form unbounded below",
                                   place_of_worst_pole(evidence)),
            .is_settled = true,
            .is_positive = false};
  const AlphaCeiling ceiling = alpha_ceiling(evidence);
  Conclusion found = estimate_alpha(evidence, ceiling);
  Estimate& alpha = found.estimate;

  const bool is_pole_open =
      at_pole.lower < alpha.value - alpha.uncertainty - figure_tolerance * std::abs(alpha.value);
  if (is_pole_open && evidence.alphas.size() > min_values)
    found.is_settled = true;
  if (at_pole.lower < alpha.value)
    alpha = widened_to(alpha, at_pole.lower);
  alpha = clamped(alpha, evidence.alpha_lower.optional().value_or(-HUGE_VAL),
                  alpha_upper_bound(evidence, ceiling));

  found.is_positive = is_alpha_positive(evidence, ceiling, alpha);
  found.absence = alpha_absence(evidence, ceiling, alpha, is_pole_open);
  return found;
}

double alpha_rounding(const Evidence& evidence) {
  return solver_zero * evidence.alpha_terms + evidence.alphas.last().rounding;
}

bool is_alpha_attained(const Evidence& evidence) {
  return !alpha_ceiling(evidence).is_alpha;
}

Conclusion conclude_inf_sup(const Evidence& evidence, const Conclusion& alpha) {
  if (evidence.is_saddle)
    return conclude_constraint(evidence);
  if (pole_quotient(evidence).lower == -HUGE_VAL)
    return settled_absence(alpha.absence.value_or("a coefficient has a pole"));
  const Estimate ceiling = inf_sup_ceiling(evidence);
  if (ceiling.value + ceiling.uncertainty <= 0)
    return {.estimate = {0, 0}, .is_settled = true, .is_positive = false};
  if (is_inf_sup_alpha(evidence, alpha.estimate))
    return {.estimate = {std::max(0.0, alpha.estimate.value), alpha.estimate.uncertainty},
            .absence = alpha.absence,
            .is_settled = true,
            .is_positive = alpha.is_positive};
  return conclude_from_singular_values(evidence, alpha, ceiling);
}

Conclusion conclude_continuity(const Evidence& evidence) {
  if (evidence.norm == Norm::l2)
    return settled_absence("the operator is unbounded in l2");
  if (std::isinf(evidence.symbol.largest.value))
    return settled_absence("a coefficient of second order is unbounded");
  const Range at_pole = evidence.poles.largest_quotient;
  if (std::isinf(at_pole.upper))
    return settled_absence(fmt::format("a coefficient's pole, as at {}, {} the form unbounded",
                                       describe(evidence.poles.all.front().at, evidence.dim),
                                       std::isinf(at_pole.lower) ? "makes" : "may make"));
  const Sequence& values = evidence.continuities;
  if (values.size() < 2)
    return too_few_values(values);

  const Estimate floor =
      at_pole.lower > evidence.symbol.largest.value ? Estimate{at_pole.lower, 0} : evidence.symbol.largest;
  // Each discrete value is a lower bound too. Unless one passes the floor, that is the estimate.
  const Sequence::Term& last = values.last();
  Estimate continuity = values.limit();
  if (last.value - last.rounding <= floor.value)
    continuity = {floor.value, floor.uncertainty +
                                   std::max(0.0, last.value + last.rounding + last.slack / 2 - floor.value)};
  continuity =
      widened_to(continuity, std::max({continuity.value, evidence.short_wave_continuity, at_pole.upper}));

  Conclusion found{.estimate = continuity, .is_settled = is_settled(values, continuity, singular_value_goal)};
  if (!has_figure(continuity))
    found.absence = why_not_converged(values, continuity);
  return found;
}

// The least |grad v|^2 / |v|^2 is the Laplacian's smallest eigenvalue lambda. So the constant is
// lambda^(-1/2), and to first order an error in lambda enters with the factor lambda^(-3/2) / 2.
Conclusion conclude_poincare(const Evidence& evidence) {
  if (evidence.has_edge_elements)
    return settled_absence("a curl-curl field need not have a gradient");
  const Sequence& values = evidence.laplacians;
  // An eigenvalue that is not zero is typically (pi / diameter)^2 or more, and pi^2 is about 10.
  const double squared_diameter = evidence.diameter * evidence.diameter;
  const double zero = 10 * solver_zero / squared_diameter;
  if (values.size() > 0 && values.last().value <= zero + values.last().rounding &&
      values.last().rounding <= rounded_zero / squared_diameter)
    return settled_absence("a piece of the domain has no condition on the values (no Dirichlet condition)");

  const Estimate lambda = values.limit();
  Conclusion found{.is_settled = is_settled(values, lambda, evidence.goal)};
  if (lambda.value > 0)
    found.estimate = {1 / std::sqrt(lambda.value), lambda.uncertainty / 2 * std::pow(lambda.value, -1.5)};
  if (!has_figure(found.estimate))
    found.absence = why_not_converged(values, found.estimate);
  return found;
}

Conclusion conclude_embedding(const Estimate& embedding) {
  // Looser than the others, as polynomials approach this constant slowly in 3D.
  constexpr double embedding_tolerance = 0.05;
  Conclusion found{.estimate = embedding, .is_settled = true};
  if (!has_figure(embedding, embedding_tolerance))
    found.absence =
        fmt::format("polynomials do not converge on this domain, and only show that it is at least {:.3g}",
                    embedding.value);
  return found;
}

} // namespace pinncheck::constants
