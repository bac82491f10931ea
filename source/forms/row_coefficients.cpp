#include "forms/row_coefficients.h"

#include "expression/calculus.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/containers.h"

namespace pinncheck::forms {

Tape coefficient_tape(Expr residual, const FluxMatch& as_flux, const DivergenceForm& form) {
  const Exprs& flux_direction = as_flux.direction;
  Exprs outputs;
  Expr derivative_weight;
  Expr flux_weight;
  Expr value_magnitude;
  const auto add_magnitude = [](Expr& sum, Expr term) { sum = sum + call(Op::abs, term); };
  for (int c = 0; c < form.components(); ++c) {
    const Expr by_value = derivative(residual, field(c));
    outputs.push_back(by_value);
    value_magnitude = value_magnitude + magnitude(by_value);
    for (int axis = 0; axis < form.dim(); ++axis)
      add_magnitude(derivative_weight, derivative(residual, field(c, {axis})));
    if (form.is_multiplier(c)) {
      add_magnitude(derivative_weight, by_value);
      for (int k = 0; k < form.components(); ++k)
        add_magnitude(flux_weight, flux_direction[k] * derivative(form.normal_flux(k), field(c)));
    }
    add_magnitude(flux_weight, flux_direction[c] * by_normal_derivative(form.normal_flux(c), c, form.dim()));
  }
  append(outputs, flux_direction);
  append(outputs, {-at_zero_fields(residual), as_flux.value, magnitude(residual), derivative_weight,
                   flux_weight, value_magnitude});
  return Tape(outputs);
}

RowCoefficients evaluate_coefficients(const Tape& tape, const mesh::MappedPoints& point,
                                      const problem::Problem& problem) {
  const int n_components = problem.components();
  // At a single point, the table's rows are one array.
  const Table outputs =
      problem::evaluate(tape, point, problem::generic_state(point, problem::components_with_rates(problem)));
  const double* value_direction = outputs[0];
  const double* flux_direction = outputs[n_components];
  const double* scalars = outputs[2 * n_components];
  return {.on_values = {{value_direction, flux_direction}, scalars[0]},
          .on_fluxes = {{flux_direction, scalars}, scalars[1]},
          .magnitude = scalars[2],
          .derivative_weight = scalars[3],
          .flux_weight = scalars[4],
          .value_magnitude = scalars[5]};
}

} // namespace pinncheck::forms
