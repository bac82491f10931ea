#include "proof/time/classes.h"

#include "expression/calculus.h"
#include "proof/common/conditions.h"
#include "proof/time/burgers.h"
#include "proof/time/odes.h"
#include "proof/time/parabolic.h"
#include "proof/time/transport.h"
#include "proof/time/waves.h"

namespace pinncheck::proof {

TimeMajorant time_majorant(const forms::Formulation& formulation) {
  const problem::Problem& problem = formulation.problem;
  check_weak_form(formulation);
  if (formulation.horizon)
    throw enclosure::Unproven(formulation.horizon->reason);
  if (!problem.variables().has_domain)
    return ode_majorant(formulation);
  check_divergence_form(formulation);
  if (problem.components() > 1)
    throw enclosure::Unproven("with time, the theorems cover one equation, or a system of ODEs");
  const int time_order = problem.evolution.value().time_orders[0];
  const bool has_flux = formulation.form.has_flux(0);
  if (time_order == 2 && has_flux)
    return wave_majorant(formulation);
  if (time_order != 1)
    throw enclosure::Unproven("the equation is not parabolic, nor one of transport or of waves");
  if (!has_flux)
    return transport_majorant(formulation);

  DivergenceSystem system = divergence_system(formulation);
  const Mass mass = with_positive_mass(system, field(1));
  const bool has_nonlinear_advection =
      !is_affine(system.flux[0][0]) || derivative(system.source[0], field(0, {0})).has(uses::field);
  return has_nonlinear_advection ? burgers_majorant(formulation, system)
                                 : parabolic_majorant(formulation, system, mass);
}

} // namespace pinncheck::proof
