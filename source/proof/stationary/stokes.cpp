// Proof. Let e = u - w. For all z that vanish on the boundary, Green's formula for the fluxes gives
//   a(e, z) - kappa int (p - q) div z = int F : grad z + rho . z <= M |grad z|. (1)
// div e = -d has mean zero, so it is the divergence of some such e1 with |grad e1| <= |d| / beta. Test (1)
// with e0 = e - e1, which has no divergence:
//   alpha |grad e0|^2 <= a(e0, e0) <= (M + gamma |grad e1|) |grad e0|.
// That gives E. For the pressure, test (1) with a z whose divergence is p - q less its mean.

#include "proof/stationary/stokes.h"

#include "expression/calculus.h"
#include "proof/inequalities/inf_sup.h"
#include "proof/inequalities/system_constants.h"
#include "proof/inequalities/trace.h"
#include "proof/stationary/system_majorant.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

enum StokesTerm { flux_term, source_term, natural_term, divergence_term };

constexpr auto not_stokes = "the equations have a pressure or another multiplier, but are not those of a "
                            "linear flow with a constant density, such as Stokes flow";

/// The constant c, if the derivatives `entry(i, j)` are c times the identity.
double multiple_of_identity(int dim, const std::function<Expr(int, int)>& entry) {
  const Expr first = entry(0, 0);
  for (int i = 0; i < dim; ++i)
    for (int j = 0; j < dim; ++j)
      if (!first.is_constant() || !entry(i, j).is(i == j ? first.value() : 0))
        throw enclosure::Unproven(not_stokes);
  return first.value();
}

/// kappa. The pressure may stand in the flux, or its gradient in the source.
Interval pressure_factor(const DivergenceSystem& system, int pressure) {
  const int dim = system.dim();
  for (int i = 0; i < dim; ++i) {
    const std::vector<Symbol> in_flux = symbols_of(system.flux[i], Symbol::Kind::field);
    const auto is_pressure_gradient = [&](const Symbol& symbol) {
      return symbol.index == pressure && !symbol.partial.empty();
    };
    if (std::ranges::any_of(in_flux, is_pressure_gradient) ||
        !derivative(system.source[i], field(pressure)).is(0))
      throw enclosure::Unproven(not_stokes);
  }
  return Interval(multiple_of_identity(
             dim, [&](int i, int j) { return derivative(system.source[i], field(pressure, {j})); })) -
         multiple_of_identity(dim,
                              [&](int i, int j) { return derivative(system.flux[i][j], field(pressure)); });
}

/// The pressure's equation, as div u less its data.
Expr divergence_constraint(const forms::Formulation& formulation, const Field& velocity, int pressure) {
  const Expr equation = expanded(formulation.form.strong[pressure]);
  for (const Symbol& symbol : symbols_of({equation}, Symbol::Kind::field))
    if (symbol.index == pressure || symbol.partial.size() != 1)
      throw enclosure::Unproven(not_stokes);
  const double factor = multiple_of_identity(
      formulation.dim(), [&](int i, int j) { return derivative(equation, field(velocity.first + i, {j})); });
  if (factor == 0 || !is_affine(equation))
    throw enclosure::Unproven(not_stokes);
  return equation / factor;
}

} // namespace

Majorant stokes_majorant(const forms::Formulation& formulation, const DivergenceSystem& system) {
  const std::vector<Field>& fields = formulation.fields();
  const int dim = system.dim();
  if (fields.size() != 2 || system.n_equations() != dim || system.n_functions != dim + 1)
    throw enclosure::Unproven(not_stokes);
  const bool is_pressure_first = formulation.form.is_multiplier(0);
  const Field& pressure = fields[is_pressure_first ? 0 : 1];
  const Field& velocity = fields[is_pressure_first ? 1 : 0];
  if (!velocity.is_vector || !formulation.form.is_multiplier(pressure.first))
    throw enclosure::Unproven(not_stokes);
  const SystemConstants constants = system_constants(system);
  const Interval kappa = abs(pressure_factor(system, pressure.first));
  if (!std::isfinite(constants.continuity))
    throw enclosure::Unproven("the velocity is not given on the whole boundary");
  const Interval beta = divergence_inf_sup(system);
  const Interval poincare = 1.0 / sqrt(Interval(eigenvalue_of_bounding_box(system.coarse_mesh())));
  const Interval of_divergence = (1.0 + Interval(constants.continuity) / constants.of_gradient) / beta;

  Majorant majorant{.system = system,
                    .terms = system_terms(system),
                    .distances = distances_of(formulation, system),
                    .eigenvalue = constants.of_value};
  majorant.terms[flux_term].weight = 1 / constants.of_gradient;
  majorant.terms[source_term].weight = poincare.upper / constants.of_gradient;
  majorant.terms.push_back(
      {.in_cells = {at_surrogate(system, divergence_constraint(formulation, velocity, pressure.first))},
       .weight = of_divergence.upper});
  majorant.conclude = [=, is_free = is_mean_free(formulation, pressure)](const Reconstruction&,
                                                                         const Sizes& sizes) {
    const Interval momentum = sizes[flux_term].l2() + poincare * sizes[source_term].l2();
    const Interval gradient = momentum / constants.of_gradient + of_divergence * sizes[divergence_term].l2();
    SurrogateErrors errors{.hypotheses = constants.hypotheses};
    errors.hypotheses.push_back(
        {fmt::format("the divergence has an inf-sup constant of at least about {:.3g}", beta.lower),
         "star-shaped cells, and a factorisation"});
    errors.hypotheses.push_back({"the flow through the boundary matches the divergence; if it does not, a "
                                 "uniform divergence makes up for it",
                                 "assumed: there is no solution otherwise"});
    errors.set(velocity, Norm::h1_semi, gradient.upper);
    errors.set(velocity, Norm::l2, (poincare * gradient).upper);
    if (is_free)
      errors.set(pressure, Norm::l2, ((constants.continuity * gradient + momentum) / (kappa * beta)).upper);
    else
      errors.set(pressure, Norm::l2,
                 Absence{"a condition fixes the pressure's constant, but the theorem bounds only the error "
                         "minus its mean"});
    return errors;
  };
  return majorant;
}

} // namespace pinncheck::proof
