// Proof. The error is zero at the ends or periodic, and solves
//   e_t + (kappa w e + kappa e^2 / 2 + b e)_x - nu e_xx = rho - F_x.
//
// L1. Let phi(0) = 0, and let phi'(e) be e / eps, cut off at +-1. Then
//   |e| - eps / 2 <= phi <= |e|,      phi'' <= 1 / eps.
// Test with phi'(e). The terms in e alone integrate to zero. Let psi(e) be the integral of s phi''(s) from 0
// to e, which lies between 0 and eps / 2. Then
//   d/dt int phi = -int kappa w_x psi(e) + int phi'' (F e_x - nu e_x^2) + int rho phi'
//               <= eps int |kappa w_x| / 2 + |F|^2 / (4 nu eps) + int |rho|.
//
// L2. Testing with e gives
//   d/dt |e|^2 <= 2 mu |e|^2 - nu |e_x|^2 + |F|^2 / nu + 2 |rho| |e|,                                    (1)
// which yields the last claim. Somewhere |e(x)| <= M / l. Going from there to the peak, and on to a zero or
// round the period, gives
//   sup e^2 <= (M / l)^2 + |e| |e_x|;      also      |e|^2 <= M sup|e|.
// If |e| > B, then M^2 < l |e|^2, and so
//   |e_x| / |e| >= |e|^2 / M^2 - M^2 / (l^2 |e|^2) > sqrt(2 mu / nu).
// So the first two terms of (1) have a negative sum whenever |e| > B, and X is a supersolution of the rest.

#include "proof/time/burgers.h"

#include "expression/calculus.h"
#include "expression/continuity.h"
#include "proof/common/conditions.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

/// The last two are kappa w_x and its negative part.
enum BurgersTerm { flux_term, source_term, slope_term, compression_term };

/// nu and kappa.
struct Burgers {
  double viscosity = 0;
  double steepening = 0;
};

/// Rewrites the equation, which may have been typed as a conservation law, with a unit mass and the flux nu
/// u_x.
Burgers recognise(DivergenceSystem& system) {
  const Expr u = field(0);
  const Expr slope = field(0, {0});
  const Expr strong = system.source[0] - spatial_derivative(system.flux[0][0], 0);
  const Expr mass = derivative(strong, field(1));
  const Expr viscosity = -derivative(strong, field(0, {0, 0})) / mass;
  const Expr speed = derivative(strong, slope) / mass;
  const Expr steepening = derivative(speed, u);
  const Expr without_derivatives = substitute(strong, [&](const Symbol& symbol) {
    return symbol.kind == Symbol::Kind::field && Expr(symbol) != u ? 0.0 : Expr(symbol);
  });
  const bool has_constants = mass.is_constant() && viscosity.is_constant() && steepening.is_constant() &&
                             at_zero_fields(speed).is_constant() && !speed.has(uses::field_derivative);
  if (system.dim() != 1 || !has_constants || without_derivatives.has(uses::field) ||
      may_jump(system.flux[0][0]) || may_jump_with_fields(strong))
    throw enclosure::Unproven("the equation is nonlinear in the gradient, and not Burgers' equation in 1D "
                              "with constant coefficients");
  if (!is_periodic_datum(*system.problem, at_zero_fields(system.flux[0][0])))
    throw enclosure::Unproven("a term of the flux differs between periodic faces");
  if (!(viscosity.value() > 0))
    throw enclosure::Unproven("the viscosity is not positive");
  const auto is_held = [](const BoundaryPart& part) { return part.values[0].has_value(); };
  if (!std::ranges::all_of(system.parts, is_held) || mesh::count_pieces(system.coarse_mesh().input) != 1)
    throw enclosure::Unproven("the theorem on Burgers' equation needs one interval, with Dirichlet values at "
                              "both ends or periodic conditions");
  system.flux[0] = {viscosity * slope};
  system.source[0] = field(1) + speed * slope + without_derivatives / mass;
  return {viscosity.value(), steepening.value()};
}

SurrogateErrors errors_of(const Field& field, const Burgers& equation, const Interval& length,
                          const std::vector<StepSizes>& steps) {
  const Interval nu = equation.viscosity;
  // The three kinds of terms in M: without eps, times eps, and over eps.
  Interval plain;
  Interval times_eps = length / 2.0;
  Interval over_eps;
  Interval error;
  Interval squared_gradient;
  NormsOverTime norms;
  for (const StepSizes& step : steps) {
    const Interval flux = step.during[flux_term].squared / nu;
    plain = plain + step.at_start[0].absolute + step.during[source_term].absolute;
    times_eps = times_eps + step.during[slope_term].absolute / Interval(2);
    over_eps = over_eps + flux / 4.0;
    // The best eps makes its two terms equal.
    const Interval l1 = plain + 2.0 * enclosure::norm_from_square(times_eps * over_eps);
    const Interval twice_mu = step.during[compression_term].largest;
    const Interval threshold = l1 * sqrt(enclosure::norm_from_square(twice_mu / nu) + 1.0 / length);
    const Interval at_start = error + step.at_start[0].l2();
    const Interval source = step.integral_of_norm(source_term);
    error = (enclosure::norm_from_square(square(max(at_start, threshold)) + flux) + source).upper;
    squared_gradient =
        squared_gradient +
        (square(at_start) + twice_mu * step.duration * square(error) + flux + 2.0 * error * source) / nu;
    norms.add_step(error, step.duration);
  }
  SurrogateErrors errors{
      .hypotheses = {
          {fmt::format("the equation is Burgers', with the viscosity {:.3g}", nu.lower), "the equation"}}};
  errors.set(field, Norm::l2, norms.l2());
  errors.set(field, Norm::l2_max, norms.largest());
  errors.set(field, Norm::h1_semi, enclosure::norm_from_square(squared_gradient).upper);
  errors.set(field, Norm::c0, Absence{"the theorem on Burgers' equation bounds integrals only"});
  return errors;
}

} // namespace

TimeMajorant burgers_majorant(const forms::Formulation& formulation, DivergenceSystem system) {
  const Burgers equation = recognise(system);
  const double duration = formulation.problem.evolution.value().span.duration();
  const Expr slope = equation.steepening * at_surrogate(system, field(0, {0}));
  TimeMajorant majorant = scalar_time_majorant(formulation, system);
  majorant.terms = {{.in_cells = flux_defect(system, 0), .weight = 1 / std::sqrt(equation.viscosity)},
                    {.in_cells = {source_defect(system, 0)}, .weight = std::sqrt(duration)},
                    {.in_cells = {slope}},
                    {.in_cells = {Expr::make(Op::min, {slope, 0.0})}}};
  majorant.conclude = [equation, field = formulation.fields()[0],
                       length = enclosure::volume_of(formulation.coarse_mesh())](
                          const Surrogate&, const std::vector<StepSizes>& steps) {
    return errors_of(field, equation, length, steps);
  };
  return majorant;
}

} // namespace pinncheck::proof
