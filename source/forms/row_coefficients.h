#pragma once

// One scalar equation of a boundary condition as numbers at a point, from which classification.h decides.

#include "expression/tape.h"
#include "forms/flux_match.h"
#include "mesh/mapped_points.h"
#include "numerics/linear_conditions.h"

namespace pinncheck::forms {

/// dot(direction, unknowns) = value, where the unknowns are the components' values or their normal fluxes.
using LinearEquation = LinearConditions<double>::Row;

/// The coefficients of a row at one point, in the generic state.
struct RowCoefficients {
  /// The row as an essential condition, and as a natural one.
  LinearEquation on_values;
  LinearEquation on_fluxes;
  /// The size of the terms of its residual, to which a mismatch in a right side is relative.
  double magnitude = 0;
  /// The sum of the magnitudes of the coefficients of all derivatives and multipliers. It is zero exactly for
  /// an essential row.
  double derivative_weight = 0;
  /// How much of that weight the normal fluxes account for.
  double flux_weight = 0;
  /// The size of the terms of the coefficients of the values.
  double value_magnitude = 0;
};

/// For the row with this residual, whose `match_flux` is `as_flux`. Its outputs are those that
/// `evaluate_coefficients` reads.
Tape coefficient_tape(Expr residual, const FluxMatch& as_flux, const DivergenceForm& form);

/// `point` is a single point of a boundary face.
RowCoefficients evaluate_coefficients(const Tape& tape, const mesh::MappedPoints& point,
                                      const problem::Problem& problem);

} // namespace pinncheck::forms
