#pragma once

#include "forms/formulation.h"
#include "forms/weak_form.h"

// The components whose equations are of first order in space, or of none.
//
// Such a component is *transported* if its equation reads m u_t + dot(b, grad u) + ... = 0, and neither holds
// nor enters the equation of another such component through a gradient. It takes values where the flow
// b / m enters, and only there. An ODE at each point is the case b = 0, and without time m is 1. The others
// form a *hyperbolic system*, whose conditions are essential.
namespace pinncheck::forms {

struct FirstOrderComponents {
  std::vector<int> transported;
  std::vector<int> hyperbolic;
};

FirstOrderComponents first_order_components(const Formulation& formulation);

/// For a transported component: the speed -dot(b, n) / m at which the flow enters through a face.
Expr inflow_speed(const Formulation& formulation, int component);

/// The same where `value` is imposed. If the speed depends on the component, it is taken midway between that
/// and the value, which for Burgers' equation gives the speed of a jump between the two.
Expr upwind_speed(const Formulation& formulation, int component, Expr value);

/// The boundary integrand that imposes `value` on a transported component by the upwind flux.
Expr upwind_integrand(const Formulation& formulation, int component, Expr value);

/// The streamline upwinding of a transported component, for elements of `degree`. With time it is zero if the
/// flow depends on the fields. The exact solution makes it vanish.
Expr streamline_integrand(const Formulation& formulation, int component, int degree);

/// Throws an InputError if an inflow lacks a condition, or if a hyperbolic system has too many or too few.
/// Returns a warning for each condition that stands on an outflow. A flow that depends on the fields is taken
/// at their initial values.
std::vector<std::string> check_inflow_conditions(const Formulation& formulation);

/// Without time, an equation of first order does not say which way its flow runs: its sign is arbitrary. This
/// gives each the sign with which all of its inflow has values. Throws a ComputationError if there is none,
/// or if the equations do not transport their components one by one.
void orient_steady_transport(Formulation& formulation);

/// For a hyperbolic system: whether its speeds are not real, at the start.
bool has_complex_speeds(const Formulation& formulation);

/// `expression` with the initial values in place of the fields, and zero for their rates.
Expr at_initial_values(Expr expression, const problem::Problem& problem);

} // namespace pinncheck::forms
