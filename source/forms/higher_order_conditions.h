#pragma once

// The boundary conditions of equations of order three and four.
//
// Order four takes two on a face: the value or the shear force, and the slope or the bending moment. A
// condition goes by its highest normal derivative. So a clamped edge has the orders 0 and 1, a simply
// supported one 0 and 2, a free one 2 and 3, and a line of symmetry 1 and 3. Where one of a pair is missing,
// that force or moment is zero. In 2D, the derivative along the face may stand for the value: see walls.h.
//
// Order three takes the value or the second derivative on each face, and the slope too where its short waves
// enter.

#include "forms/classification.h"

namespace pinncheck::forms {

/// The component of order three or four whose derivatives a condition gives, if there is one.
std::optional<int> higher_order_component_of(Expr residual, const DivergenceForm& form);

/// Fills in `classification.higher_order`, which must have its components and `has_value`, and lists the rows
/// that are left over. Returns whether a force or a moment is only implied. Throws a ComputationError if an
/// equation of order three lacks a condition.
bool choose_higher_order_rows(const problem::Problem& problem, const DivergenceForm& form,
                              const std::vector<ConditionRow>& rows, const mesh::MappedPoints& point,
                              Classification& classification);

/// The factor of the highest time derivative in a component's equation; 1 if there is none.
Expr inertia_of(const problem::Problem& problem, const DivergenceForm& form, int component);

/// The derivative of `expression` along a face, by one coordinate. It may hold the normal.
Expr surface_derivative(Expr expression, int axis, const mesh::CoarseMesh& coarse_mesh);

/// The tangential part of moment[component] n: the twisting moment.
Exprs twisting_moment(const DivergenceForm& form, int component);

/// Kirchhoff's shear force, to which the twisting moment adds its derivative along the edge.
Expr effective_shear_force(const problem::Problem& problem, const DivergenceForm& form, int component);

/// laplacian(laplacian(u)) is the plate equation for every Poisson ratio, which shows only in the conditions
/// on a free edge. This gives the moments that ratio, by adding a multiple of laplacian(u) I - grad(grad(u)),
/// whose divergence vanishes. Then those conditions are natural, and the weak form is symmetric.
void adopt_poisson_ratio(const problem::Problem& problem, DivergenceForm& form);

} // namespace pinncheck::forms
