#include "constants/evidence.h"

#include <fmt/format.h>

namespace pinncheck::constants {
namespace {

/// A constant with a larger relative error has not converged, and gets no figure.
constexpr double figure_tolerance = 0.02;
/// Continuity and inf-sup need factorisations, so their goal is looser than alpha's.
constexpr double singular_value_goal = 1e-4;
/// The discrete constant of a velocity and a pressure depends on the elements, so one digit is all it has.
constexpr double constraint_tolerance = 0.5;
/// The embedding constant is approached from below, and slowly in 3D.
constexpr double embedding_tolerance = 0.05;

/// These are relative to the terms that cancel in a constant. Below the first it is zero to the eigensolver's
/// accuracy. One that cannot be told from zero counts as zero if it is known to the second, or if rounding
/// alone blurs it, by no more than the third. An alpha near zero has a figure if it is known to the last.
constexpr double solver_zero = 1e-10;
constexpr double converged_zero = 1e-8;
constexpr double rounded_zero = 1e-6;
constexpr double near_zero = 1e-4;

/// Three values show a rate of convergence.
constexpr int fewest_levels = 3;

bool has_figure(const Estimated& estimate, double tolerance = figure_tolerance) {
  return estimate.error <= tolerance * std::abs(estimate.value);
}

std::string not_converged(const Sequence& values, const Estimated& estimate) {
  if (values.size() > 0 && std::isinf(values.last().slack))
    return "the eigensolver broke down";
  if (values.size() > 0 && values.last().rounding > estimate.error / 4)
    return "rounding swamps it";
  if (!(estimate.error < std::abs(estimate.value)))
    return "it did not converge within the cap on the unknowns";
  return fmt::format(
      "it did not converge within the cap on the unknowns, and is only known to be {:.2g}, to {:.0f}%",
      estimate.value, 100 * estimate.error / std::abs(estimate.value));
}

/// Whether the error is below the goal, or is mostly rounding or a breakdown, which finer spaces do not mend.
bool meets(const Sequence& values, const Estimated& estimate, double goal, double floor = 0) {
  if (values.size() < fewest_levels)
    return false;
  const Sequence::Term& last = values.last();
  return estimate.error <= goal * std::abs(estimate.value) + floor + 3 * last.rounding ||
         last.rounding > std::abs(last.value) || std::isinf(last.slack);
}

/// Whether a constant that is not positive beyond its error is zero, as far as that can be computed.
bool is_zero(const Sequence::Term& last, const Estimated& estimate, double terms) {
  if (std::abs(last.value) <= solver_zero * terms + last.rounding && last.rounding <= rounded_zero * terms)
    return true;
  return std::abs(estimate.value) <= estimate.error && estimate.error <= converged_zero * terms;
}

/// `estimate`, given that the truth lies between two bounds.
Estimated within(const Estimated& estimate, double lower, double upper) {
  const double value = std::max(lower, std::min(estimate.value, upper));
  return {value, std::min(estimate.error, std::max(value - lower, upper - value))};
}

/// The error widened, if need be, to reach `other`.
Estimated reaching(const Estimated& estimate, double other) {
  return {estimate.value, std::max(estimate.error, std::abs(other - estimate.value))};
}

std::string place_of_pole(const Evidence& evidence, int dim) {
  return describe(evidence.poles.worst.at, dim);
}

/// What the poles leave of alpha, as bounds. In l2, a negative quotient of the gradients makes it infinite.
std::array<double, 2> pole_limits(const Evidence& evidence) {
  std::array<double, 2> limits = evidence.poles.least;
  if (evidence.norm == EnergyNorm::l2)
    for (double& limit : limits)
      limit = limit < 0 ? -HUGE_VAL : HUGE_VAL;
  return limits;
}

/// How far alpha may lie below a ceiling that the discrete value stays above.
double doubt_at_ceiling(const Evidence& evidence, double ceiling, bool is_pole) {
  const Sequence::Term& last = evidence.alphas.last();
  const double excess = last.value - ceiling;
  const double noise = std::max(0.0, last.rounding + last.slack / 2 - excess);
  if (!is_pole)
    return noise + std::clamp(excess, 0.0, std::abs(ceiling) / 2);
  // In t = log r, the lowest mode of a pure Hardy potential makes half a wave, and lies `truncation` above
  // the ceiling. An eigenvalue below the ceiling leaves it less than a quarter of a wave, and so less than a
  // quarter of that excess; one that the mesh misses lies at most `truncation` / pi^2 below. Both get a
  // margin of 2.
  return noise + (excess >= evidence.truncation / 2 ? 0 : evidence.truncation / 5);
}

Conclusion conclude_constraint(const Evidence& evidence) {
  const Sequence& values = evidence.inf_sups;
  if (evidence.norm == EnergyNorm::l2)
    return {.absence = "the constraint is unbounded in l2", .is_settled = true};
  if (values.size() < 2)
    return {.absence = not_converged(values, {0, HUGE_VAL})};
  // It falls with the degree, whatever the true constant is, so it is not extrapolated.
  Conclusion found{values.limit(), "", true};
  if (found.estimate.value > found.estimate.error + rounded_zero * evidence.inf_sup_terms)
    found.is_positive = true;
  else if (found.estimate.value <= rounded_zero * evidence.inf_sup_terms)
    found.is_positive = false;
  if (found.is_positive != false && !has_figure(found.estimate, constraint_tolerance))
    found.absence = not_converged(values, found.estimate);
  return found;
}

/// From the discrete values, none of which bounds it.
Estimated inf_sup_estimate(const Evidence& evidence, const Estimated& ceiling) {
  const Sequence::Term& last = evidence.inf_sups.last();
  const double step = std::abs(evidence.inf_sups.last_step());
  const auto [earlier_dispersion, dispersion] = evidence.dispersions;
  Estimated found = evidence.inf_sups.limit();
  // The nearest eigenvalue changes from space to space, so a step that dispersion explains shows no rate.
  if (step <= earlier_dispersion)
    found = {last.value, step * std::max(0.1, dispersion / earlier_dispersion) + last.slack + last.rounding};
  found.error = std::max(found.error, dispersion);
  if (last.value < ceiling.value)
    return {std::clamp(found.value, 0.0, ceiling.value), found.error};
  const double doubt = std::max(step, dispersion) + last.slack + last.rounding - (last.value - ceiling.value);
  return {ceiling.value, ceiling.error + std::max(0.0, doubt)};
}

Conclusion allowing_for_filling(Conclusion found, const Conclusion& filled, const std::string& place) {
  Estimated& estimate = found.estimate;
  if (filled.is_positive != found.is_positive)
    found.is_positive.reset();
  const double shift = std::abs(filled.estimate.value - estimate.value);
  const bool is_near = shift <= std::max(figure_tolerance * std::abs(estimate.value), estimate.error);
  // Unless it has none for a reason that no mesh would mend.
  if ((found.absence.empty() || !found.is_settled) && !(is_near && filled.absence.empty()))
    found.absence = fmt::format(
        "the coefficients jump inside a cell, as near {}. Give a mesh that follows the jump", place);
  estimate.error = std::max(estimate.error, shift + filled.estimate.error);
  return found;
}

} // namespace

OperatorConclusions allowing_for_cuts(OperatorConclusions found,
                                      const std::array<OperatorConclusions, 2>& ends,
                                      const std::string& place) {
  for (const OperatorConclusions& end : ends)
    found = {allowing_for_filling(found.alpha, end.alpha, place),
             allowing_for_filling(found.continuity, end.continuity, place),
             allowing_for_filling(found.inf_sup, end.inf_sup, place)};
  // An indefinite operator may pass through a resonance between the two fillings.
  if (found.alpha.is_positive != true && found.inf_sup.is_positive == true &&
      !(found.inf_sup.estimate.value > found.inf_sup.estimate.error))
    found.inf_sup.is_positive.reset();
  return found;
}

OperatorConclusions allowing_for_misfit(OperatorConclusions found, double misfit) {
  // The relative change in an eigenvalue over that in the width of a material is 2 where it fills the domain.
  constexpr double sensitivity = 10;
  for (Conclusion* conclusion : {&found.alpha, &found.continuity, &found.inf_sup})
    if (std::isfinite(conclusion->estimate.value))
      conclusion->estimate.error += sensitivity * misfit * std::abs(conclusion->estimate.value);
  return found;
}

double alpha_rounding(const Evidence& evidence) {
  return solver_zero * evidence.alpha_terms + evidence.alphas.last().rounding;
}

Conclusion conclude_alpha(const Evidence& evidence, double goal, int dim) {
  const auto [pole_lower, pole_upper] = pole_limits(evidence);
  if (pole_upper == -HUGE_VAL)
    return {{-HUGE_VAL, 0},
            fmt::format("the coefficient's pole at {} makes the form unbounded below",
                        place_of_pole(evidence, dim)),
            true,
            false};
  const Sequence& values = evidence.alphas;
  const Sequence::Term& last = values.last();
  const bool is_pole = pole_upper < evidence.symbol.least.value;
  const Estimated ceiling = is_pole ? Estimated{pole_upper, 0} : evidence.symbol.least;
  const bool is_known = evidence.symbol_is_least && !is_pole;
  const bool is_at_ceiling = is_known || last.value + last.rounding >= ceiling.value;

  Conclusion found;
  Estimated& alpha = found.estimate;
  if (is_at_ceiling) {
    alpha = {ceiling.value,
             ceiling.error + (is_known ? 0 : doubt_at_ceiling(evidence, ceiling.value, is_pole))};
    found.is_settled = meets(values, alpha, figure_tolerance) || (is_pole && values.size() > fewest_levels);
  } else {
    alpha = values.limit();
    found.is_settled = meets(values, alpha, goal, solver_zero * evidence.alpha_terms);
  }
  const bool pole_is_open = pole_lower < alpha.value - alpha.error - figure_tolerance * std::abs(alpha.value);
  if (pole_lower < alpha.value)
    alpha = reaching(alpha, pole_lower);
  found.is_settled = found.is_settled || (pole_is_open && values.size() > fewest_levels);
  const double upper =
      std::min(is_known ? HUGE_VAL : last.value + last.rounding, ceiling.value + ceiling.error);
  alpha = within(alpha, evidence.alpha_lower.value_or(-HUGE_VAL), upper);

  if (alpha.value - alpha.error > (is_known ? 0 : solver_zero * evidence.alpha_terms) ||
      evidence.alpha_lower > 0)
    found.is_positive = true;
  else if (upper <= 0 || alpha.value + alpha.error < 0 ||
           (!evidence.only_absorbs && is_zero(last, alpha, evidence.alpha_terms)))
    found.is_positive = false;

  // Beside terms that cancel, a small error need not be small beside alpha. One that rounding has left at the
  // ceiling says nothing.
  const bool is_near_zero =
      alpha.error <= near_zero * evidence.alpha_terms && (!is_at_ceiling || alpha.value == 0);
  if (has_figure(alpha) || is_near_zero)
    return found;
  // The ceiling is no extrapolation, so it stands even if the meshes stay far from it.
  const bool is_quiet = last.rounding + last.slack / 2 <= last.value - ceiling.value;
  if (pole_is_open)
    found.absence = fmt::format("no mesh can tell how far the coefficient's pole at {} lowers it",
                                place_of_pole(evidence, dim));
  else if (!is_at_ceiling || !is_quiet)
    found.absence = not_converged(values, alpha);
  return found;
}

Conclusion conclude_continuity(const Evidence& evidence, int dim) {
  if (evidence.norm == EnergyNorm::l2)
    return {.absence = "the operator is unbounded in l2", .is_settled = true};
  const auto [pole_lower, pole_upper] = evidence.poles.most;
  if (std::isinf(evidence.symbol.most.value))
    return {.absence = "a coefficient of second order is unbounded", .is_settled = true};
  if (std::isinf(pole_upper))
    return {.absence = fmt::format("a coefficient's pole, as at {}, {} the form unbounded",
                                   describe(evidence.poles.all[0].at, dim),
                                   std::isinf(pole_lower) ? "makes" : "may make"),
            .is_settled = true};
  const Sequence& values = evidence.continuities;
  if (values.size() < 2)
    return {.absence = not_converged(values, {0, HUGE_VAL})};
  const Sequence::Term& last = values.last();
  const Estimated floor =
      pole_lower > evidence.symbol.most.value ? Estimated{pole_lower, 0} : evidence.symbol.most;
  Estimated continuity = values.limit();
  if (last.value - last.rounding <= floor.value)
    continuity = {floor.value,
                  floor.error + std::max(0.0, last.value + last.rounding + last.slack / 2 - floor.value)};
  continuity = reaching(continuity, std::max({continuity.value, evidence.short_wave_continuity, pole_upper}));
  return {continuity, has_figure(continuity) ? "" : not_converged(values, continuity),
          meets(values, continuity, singular_value_goal)};
}

Conclusion conclude_inf_sup(const Evidence& evidence, const Conclusion& alpha) {
  if (evidence.is_saddle)
    return conclude_constraint(evidence);
  const auto [pole_lower, pole_upper] = pole_limits(evidence);
  if (pole_lower == -HUGE_VAL)
    return {.absence = alpha.absence.empty() ? "a coefficient has a pole" : alpha.absence,
            .is_settled = true};
  // A symmetric operator's singular values cover the range of the quotients at a pole, zero included.
  Estimated ceiling = evidence.symbol.nearest_zero;
  if (evidence.is_symmetric && pole_upper < ceiling.value)
    ceiling = {std::max(0.0, pole_upper), 0};
  if (ceiling.value + ceiling.error <= 0)
    return {{0, 0}, "", true, false};
  // Its eigenvalues are its singular values, if none is negative.
  if (evidence.is_symmetric && evidence.alphas.last().value >= -alpha_rounding(evidence) &&
      alpha.estimate.value + alpha.estimate.error >= -alpha_rounding(evidence))
    return {
        {std::max(0.0, alpha.estimate.value), alpha.estimate.error}, alpha.absence, true, alpha.is_positive};

  const Sequence& values = evidence.inf_sups;
  const bool is_coercive = alpha.is_positive == true;
  Conclusion found;
  if (values.size() > 0)
    found.estimate = inf_sup_estimate(evidence, ceiling);
  Estimated& inf_sup = found.estimate;
  if (pole_lower < inf_sup.value)
    inf_sup = reaching(inf_sup, std::max(0.0, pole_lower));
  if (is_coercive)
    inf_sup = within(inf_sup, alpha.estimate.value - alpha.estimate.error, ceiling.value + ceiling.error);
  const double zero = solver_zero * evidence.inf_sup_terms;
  found.is_settled = meets(values, inf_sup, singular_value_goal, zero);
  if (is_coercive || inf_sup.value - inf_sup.error > zero)
    found.is_positive = true;
  else if (values.size() > 1 && !evidence.only_absorbs &&
           is_zero(values.last(), inf_sup, evidence.inf_sup_terms))
    found.is_positive = false;
  if (has_figure(inf_sup) || found.is_positive == false)
    return found;
  const bool is_dispersed = values.size() < 2 || evidence.dispersions[1] >= inf_sup.error / 2;
  found.absence = is_dispersed && evidence.dispersions[1] > 0
                      ? "its waves are too short for the cap on the unknowns"
                      : not_converged(values, inf_sup);
  return found;
}

Conclusion conclude_poincare(const Evidence& evidence, double goal, double diameter) {
  const Sequence& values = evidence.laplacians;
  const Estimated lambda = values.limit();
  const double zero = 10 * solver_zero / (diameter * diameter);
  if (values.size() > 0 && values.last().value <= zero + values.last().rounding &&
      values.last().rounding <= rounded_zero / (diameter * diameter))
    return {.absence = "a piece of the domain has no condition on the values", .is_settled = true};
  Conclusion found{.is_settled = meets(values, lambda, goal)};
  if (lambda.value > 0)
    found.estimate = {1 / std::sqrt(lambda.value), lambda.error / 2 * std::pow(lambda.value, -1.5)};
  if (!has_figure(found.estimate))
    found.absence = not_converged(values, found.estimate);
  return found;
}

Conclusion conclude_embedding(const Estimated& found) {
  if (has_figure(found, embedding_tolerance))
    return {found};
  return {found,
          fmt::format("polynomials do not converge on this domain, and only show that it is at least {:.3g}",
                      found.value)};
}

} // namespace pinncheck::constants
