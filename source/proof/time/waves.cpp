// Proof. With z = u_t - v and Y = A grad u - y,
//   m z_t - div Y = rho - d z - q . grad e - (s(u) - s(w)),      Y_t - A grad z = A grad v - y_t.
// Test these with z and A^-1 Y, and add. z vanishes on the Dirichlet faces, and Y . n on the natural ones, so
// the terms with a derivative in space cancel. (A solution of finite energy is a limit of smooth ones.)
// The bound on |grad e| follows from A grad e = Y + F. With it,
//   N' <= |rho| / sqrt(m) + |A grad v - y_t| / sqrt(k) + D N / m + (Q |grad e| + L |e|) / sqrt(m),
//   |e|' <= N / sqrt(m) + |v - w_t|.
// So Z' <= mu Z + r.
//
// Other initial values add their two distances from the typed ones, which are at most those of w.

#include "proof/time/waves.h"

#include "enclosure/coefficient_range.h"
#include "expression/calculus.h"
#include "expression/continuity.h"
#include "problem/time.h"
#include "proof/common/conditions.h"
#include "proof/common/residual_bounds.h"
#include "proof/common/scalar_model.h"
#include "proof/common/slope_bound.h"
#include "proof/inequalities/trace.h"
#include "proof/time/tube.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

/// rho, A grad v - y_t, v - w_t and F.
enum WaveTerm { source_term, flux_rate_term, velocity_term, flux_term };
/// w, sqrt(m(x)) v and y. The initial misfits go on with that of A grad w.
enum StateTerm { value_state, velocity_state, flux_state, gradient_misfit };

/// The functions w and v, and their rates, as the fields of the system.
enum WaveField { value, velocity, value_rate, velocity_rate };

struct Wave {
  const problem::Problem* problem = nullptr;
  Expr source;
  /// m, k, Q and D.
  Interval mass;
  Interval diffusion;
  Interval convection;
  Interval negative_damping;
};

/// The same problem for the two functions w and v.
DivergenceSystem with_velocity(DivergenceSystem system) {
  system.n_functions = 2;
  system.has_exact_normal_fluxes = true;
  system.source[0] = substitute(system.source[0], [](const Symbol& symbol) {
    const bool is_acceleration = symbol.kind == Symbol::Kind::field && symbol.index == 2;
    return is_acceleration ? field(velocity_rate) : Expr(symbol);
  });
  for (BoundaryPart& part : system.parts) {
    const std::optional<Expr> held = part.values[value];
    part.values.push_back(held ? std::optional(total_derivative(*held, {system.dim()})) : std::nullopt);
    std::optional<Expr>& given = part.normal_fluxes[0];
    if (!given)
      continue;
    if (!derivative(*given, field(value)).is(0))
      throw enclosure::Unproven("the theorem on waves does not cover a Robin condition");
    // Its terms in the gradient have been shown to cancel.
    given = at_zero_fields(*given);
    if (given->has(uses::time) && !is_continuous(*given))
      throw enclosure::Unproven("the flux through the boundary may jump");
  }
  return system;
}

Wave recognise(const DivergenceSystem& system, const Mass& mass) {
  const problem::Problem& problem = *system.problem;
  const ScalarModel model = semilinear_model(system);
  for (int i = 0; i < system.dim(); ++i) {
    const Expr flux = system.flux[0][i];
    bool is_plain = model.p[i].is(0) && at_zero_fields(flux).is(0) && !flux.has(uses::time);
    for (int j = 0; j < system.dim(); ++j)
      is_plain = is_plain && derivative(flux, field(value, {j})) == model.diffusion[i * system.dim() + j];
    if (!is_plain)
      throw enclosure::Unproven("the flux is not A grad(u) with a symmetric A that is constant in time");
  }
  const Expr damping = derivative(model.source, field(velocity));
  if (damping.has(uses::field))
    throw enclosure::Unproven("the damping is nonlinear");
  return {.problem = &problem,
          .source = model.source,
          .mass = mass.least,
          .diffusion = enclosure::least_diffusion(problem, model.diffusion),
          .convection =
              enclosure::greatest_length(problem, mesh::all_coarse_cells(problem.coarse_mesh), model.q),
          .negative_damping = enclosure::greatest_negative_part(problem, damping)};
}

/// Collective. Throws Unproven if the initial values may jump, or miss the conditions by more than rounding.
/// Returns a bound on what they may miss them by.
double check_initial_values(const DivergenceSystem& system, Expr initial) {
  const problem::Problem& problem = *system.problem;
  constexpr auto jumps =
      "the initial values may jump, or miss the conditions on the boundary, so the wave has no finite energy";
  if (!is_continuous_everywhere(initial))
    throw enclosure::Unproven(jumps);
  Exprs data{initial};
  for (const BoundaryPart& part : system.parts)
    data.push_back(part.values[value].value_or(0.0));
  const double size = proven_size(problem, initial.is(0) ? data : Exprs{initial});
  for (const BoundaryPart& part : system.parts)
    if (const std::optional<Expr>& held = part.values[value])
      if (!vanishes_on(problem, part.faces,
                       {(initial - problem::at_time(*held, problem.evolution.value().span.start)) / size}))
        throw enclosure::Unproven(jumps);
  if (!is_cancelled(bound_periodic_mismatch(problem, {initial / size})))
    throw enclosure::Unproven(jumps);
  return rounded_up(assumed::max_cancelled_coefficient * size);
}

/// L, while u stays within `values`.
Interval lipschitz_constant(const Wave& wave, const Interval& values) {
  const auto negative_part = [&](Expr source) {
    return enclosure::greatest_negative_part(*wave.problem, slope_bound_on(*wave.problem, source, values));
  };
  return std::max(negative_part(wave.source), negative_part(-wave.source));
}

SurrogateErrors errors_of(const Wave& wave, const Interval& lipschitz, const std::vector<StepSizes>& steps) {
  const mesh::CoarseMesh& coarse_mesh = wave.problem->coarse_mesh;
  const Interval root_m = sqrt(wave.mass);
  const Interval root_k = sqrt(wave.diffusion);
  const Interval root_l = enclosure::norm_from_square(lipschitz);
  const Interval mu =
      wave.negative_damping / wave.mass + wave.convection / (root_m * root_k) + root_l / root_m;
  const Interval root_of_volume = sqrt(enclosure::volume_of(coarse_mesh));
  const TraceFactors embedding = coarse_mesh.dim() == 1 ? embedding_factors(coarse_mesh) : TraceFactors{};
  Interval error = steps[0].at_start[value_state].l2();
  Interval z = steps[0].at_start[gradient_misfit].l2() / root_k + root_l * error;
  Interval squared_gradient;
  double largest = 0;
  NormsOverTime norms;
  for (const StepSizes& step : steps) {
    const Interval jump = step.at_start[value_state].l2();
    z = z + step.at_start[velocity_state].l2() + step.at_start[flux_state].l2() / root_k + root_l * jump;
    const Interval r = step.integral_of_norm(source_term) / root_m +
                       step.integral_of_norm(flux_rate_term) / root_k +
                       wave.convection * step.integral_of_norm(flux_term) / (wave.diffusion * root_m) +
                       root_l * step.integral_of_norm(velocity_term);
    z = (exp(mu * step.duration) * (z + r)).upper;
    error = (error + jump + step.duration * z / root_m + step.integral_of_norm(velocity_term)).upper;
    norms.add_step(error, step.duration);
    squared_gradient = squared_gradient + square(sqrt(step.duration) * z / root_k +
                                                 step.during[flux_term].l2() / wave.diffusion);
    largest = std::max(largest,
                       embedding.bound(error, z / root_k + root_of_volume * step.during[flux_term].largest /
                                                               wave.diffusion));
  }
  const Field& field = wave.problem->fields()[0];
  SurrogateErrors errors{
      .hypotheses = {
          {fmt::format(
               "the equation is a wave equation, in which errors grow at a rate of at most about {:.3g}",
               mu.magnitude()),
           "the equation, and intervals on every cell"},
          {"the wave starts with a finite energy",
           "the initial values are continuous, and meet the boundary conditions up to rounding"}}};
  errors.set(field, Norm::l2, norms.l2());
  errors.set(field, Norm::l2_max, norms.largest());
  errors.set(field, Norm::h1_semi, enclosure::norm_from_square(squared_gradient).upper);
  errors.set(field, Norm::c0,
             coarse_mesh.dim() == 1 ? Expected<double>(largest)
                                    : Absence{"beyond 1D, the energy does not bound a wave's values"});
  return errors;
}

/// The flux, with another function in place of u.
Exprs flux_of(const DivergenceSystem& system, Expr function) {
  Exprs flux;
  for (const Expr& entry : system.flux[0])
    flux.push_back(substitute(entry, [&](const Symbol& symbol) {
      return symbol.kind == Symbol::Kind::field ? total_derivative(function, symbol.partial) : Expr(symbol);
    }));
  return flux;
}

} // namespace

TimeMajorant wave_majorant(const forms::Formulation& formulation) {
  const problem::Evolution& evolution = formulation.problem.evolution.value();
  DivergenceSystem scalar = divergence_system(formulation);
  const Mass mass = with_positive_mass(scalar, field(2));
  const DivergenceSystem system = with_velocity(scalar);
  const Wave wave = recognise(system, mass);
  const bool is_linear = is_affine(wave.source);
  if (!is_linear && system.dim() > 1)
    throw enclosure::Unproven("beyond 1D, the theorem on waves covers linear equations only");
  const Expr initial = expanded(formulation.problem.initial.at(0));
  const double mending = check_initial_values(system, initial);

  const Exprs flux_of_velocity = flux_of(system, field(velocity));
  const Exprs initial_flux = flux_of(system, initial);
  Exprs flux;
  Exprs flux_rate_defect;
  Exprs flux_misfit;
  Exprs misfit_of_gradient;
  for (int axis = 0; axis < system.dim(); ++axis) {
    flux.push_back(surrogate_flux(0, axis));
    flux_rate_defect.push_back(at_surrogate(system, flux_of_velocity[axis]) - surrogate_flux_rate(0, axis));
    flux_misfit.push_back(initial_flux[axis] - flux.back());
    misfit_of_gradient.push_back(initial_flux[axis] - at_surrogate(system, system.flux[0][axis]));
  }
  const double duration = evolution.span.duration();
  const double of_flux = 1 / std::sqrt(wave.diffusion.lower);
  const Expr w = at_surrogate(system, field(value));
  const Expr v = at_surrogate(system, field(velocity));
  const Expr root_of_mass = call(Op::sqrt, mass.coefficient);
  return {.system = system,
          .terms = {{.in_cells = {source_defect(system, 0)}, .weight = std::sqrt(duration / mass.least)},
                    {.in_cells = flux_rate_defect, .weight = of_flux * std::sqrt(duration)},
                    {.in_cells = {at_surrogate(system, field(velocity) - field(value_rate))},
                     .weight = std::sqrt(mass.least / duration)},
                    {.in_cells = flux_defect(system, 0), .weight = of_flux / std::sqrt(duration)}},
          .state = {{.in_cells = {w}, .weight = std::sqrt(mass.least) / duration},
                    {.in_cells = {root_of_mass * v}, .weight = 1},
                    {.in_cells = flux, .weight = of_flux}},
          .initial_misfits = {{.in_cells = {initial - w}, .weight = std::sqrt(mass.least) / duration},
                              {.in_cells = {root_of_mass * (expanded(evolution.initial_rates.at(0)) - v)},
                               .weight = 1},
                              {.in_cells = flux_misfit, .weight = of_flux},
                              {.in_cells = misfit_of_gradient, .weight = of_flux}},
          .distances = distances_of(formulation, system),
          .conclude =
              [=](const Surrogate& surrogate, const std::vector<StepSizes>& steps) {
                const auto errors_within = [&](const Interval& values) {
                  return errors_of(wave, lipschitz_constant(wave, values), steps);
                };
                return is_linear ? errors_within(0.0) : errors_in_tube(surrogate, errors_within);
              },
          .differentiated = {0},
          .initial_mending = mending};
}

} // namespace pinncheck::proof
