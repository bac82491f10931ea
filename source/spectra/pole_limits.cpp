#include "spectra/pole_limits.h"

#include "expression/calculus.h"
#include "support/containers.h"

namespace pinncheck::spectra {
namespace {

using constants::Poles;
using constants::Range;

/// The poles of the form with this cell integrand. `stiffness` is as `find_poles` takes it.
Poles poles_of(forms::Formulation& guide, Expr integrand, double stiffness) {
  for (int c = 0; c < guide.components(); ++c) {
    guide.form.source[c] = derivative(integrand, test_function(c));
    for (int axis = 0; axis < guide.dim(); ++axis)
      guide.form.flux[c][axis] = derivative(integrand, test_function(c, {axis}));
  }
  return constants::find_poles(guide, stiffness);
}

/// Those of its terms that have this many derivatives in all.
Expr terms_of_order(Expr integrand, int order) {
  Expr sum;
  for (const forms::BilinearTerm& term : forms::bilinear_terms(integrand))
    if (term.order() == order)
      sum = sum + term.coefficient * Expr(term.trial) * Expr(term.test);
  return sum;
}

/// The terms of order zero that couple a component to itself, where they are negative.
Expr negative_potential(Expr integrand) {
  Expr sum;
  for (const auto& [trial, test, coefficient] : forms::bilinear_terms(terms_of_order(integrand, 0)))
    if (trial.index == test.index)
      sum =
          sum + select(Expr::make(Op::less, {coefficient, 0.0}), coefficient, 0.0) * Expr(trial) * Expr(test);
  return sum;
}

Poles with_quotient(Poles poles, Range quotient) {
  poles.least_quotient = quotient;
  return poles;
}

/// q is concave and piecewise linear, with one piece for each pole, so a few secants find its root. `t` and
/// `other` are two places at which the potential is negative.
Poles at_root(const std::function<Poles(double)>& at, double t, double other) {
  constexpr int max_secants = 4;
  // Relative. Nearer places would give a slope that is the error of reading the poles.
  constexpr double settled = 1e-4;
  Poles poles = at(t);
  double slope = (at(other).least_quotient.upper - poles.least_quotient.upper) / (other - t);
  // The norm is of lower order than the form, and only the sign is left.
  if (!(slope < 0)) {
    const auto sign = [](double quotient) { return quotient < 0 ? -HUGE_VAL : HUGE_VAL; };
    return with_quotient(poles, {sign(poles.least_quotient.lower), sign(poles.least_quotient.upper)});
  }
  for (int secant = 0; secant < max_secants; ++secant) {
    const double step = -poles.least_quotient.upper / slope;
    if (std::abs(step) <= settled * std::abs(t))
      break;
    const Poles next = at(t + step);
    if (std::isinf(next.least_quotient.upper))
      break;
    slope = (next.least_quotient.upper - poles.least_quotient.upper) / step;
    poles = next;
    t += step;
  }
  poles.kappa /= -slope;
  return with_quotient(poles,
                       {t - poles.least_quotient.lower / slope, t - poles.least_quotient.upper / slope});
}

} // namespace

bool has_negative_pole(forms::Formulation guide, Expr integrand) {
  return !poles_of(guide, terms_of_order(integrand, 2) + negative_potential(integrand), 0).all.empty();
}

Poles pole_limits(forms::Formulation guide, const WaveSetting& setting) {
  // A pole of the form with a positive kappa is outweighed within so many tenfold steps, or counts as
  // stronger.
  constexpr int max_tenfold_steps = 8;
  const Expr diffusion = terms_of_order(setting.form, 2);
  const std::vector<constants::Pole> in_norm =
      poles_of(guide, diffusion - terms_of_order(setting.norm, 0), 0).all;
  const std::vector<constants::Pole> in_form = poles_of(guide, setting.form, 0).all;
  Poles listed = {.all = in_form};
  append(listed.all, in_norm);
  if (listed.all.empty())
    return listed;
  // Without Hardy's inequality, only a positive pole of the form is known to be harmless.
  const std::vector<constants::Pole> negative =
      poles_of(guide, diffusion + negative_potential(setting.form), 0).all;
  Poles without_theory = listed;
  if (!in_norm.empty() || !negative.empty()) {
    without_theory.least_quotient.lower = -HUGE_VAL;
    without_theory.worst = in_norm.empty() ? negative[0] : in_norm[0];
  }
  if (forms::has_second_derivatives(setting.form + setting.norm))
    return without_theory;
  const Expr gradients = forms::unconditional_integrand(
      forms::inner_product_form(setting.problem.blocks, guide.dim(), Norm::h1_semi));
  const constants::SymbolRange stiffness =
      wave_range({setting.problem, diffusion, gradients, setting.active_cells, setting.state});
  if (!(stiffness.least.value > stiffness.least.uncertainty) || std::isinf(stiffness.largest.value))
    return without_theory;

  // In a system, a norm with gradients takes an unknown part of the least stiffness away.
  const double least_stiffness = terms_of_order(setting.norm, 2).is(0) ? stiffness.least.value : 0;
  const auto at = [&](double t) {
    Poles poles = poles_of(guide, setting.form - t * setting.norm, least_stiffness);
    poles.all = listed.all;
    return poles;
  };
  const Poles of_form = at(0);
  const Poles of_norm = poles_of(guide, diffusion - terms_of_order(setting.norm, 0), least_stiffness);
  const bool is_norm_strong = of_norm.least_quotient.lower < HUGE_VAL;
  if (!is_norm_strong)
    return std::isfinite(of_form.least_quotient.upper) ? at_root(at, 0, stiffness.least.value) : of_form;
  Poles unknown = with_quotient(of_norm, {-HUGE_VAL, HUGE_VAL});
  unknown.all = listed.all;
  // Some functions of finite energy have an infinite norm, unless the form has as strong a pole itself.
  if (of_norm.least_quotient.upper == -HUGE_VAL)
    return in_form.empty() ? with_quotient(unknown, {0, 0}) : without_theory;
  if (std::isinf(of_norm.least_quotient.lower) || std::isinf(of_norm.least_quotient.upper))
    return unknown;
  double t = stiffness.least.value * of_norm.hardy / -of_norm.kappa;
  for (int step = 0; step < max_tenfold_steps; ++step, t *= 10)
    if (const Poles poles = at(t); poles.least_quotient.upper < HUGE_VAL)
      return std::isinf(poles.least_quotient.upper) ? poles : at_root(at, t, 2 * t);
  return without_theory;
}

} // namespace pinncheck::spectra
