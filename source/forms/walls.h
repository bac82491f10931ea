#pragma once

// A stream function whose two velocities are given, and not its value.
//
// The velocity across a face is the derivative along it. On a wall, which here is a connected run of such
// faces, that gives the values but for one constant. The constant follows from a value on an adjoining face
// or at a point of the wall. If there is one wall and no value at all, it is a gauge. Any other constant is
// the flow between two walls, which the equation of order four leaves open.

#include "forms/formulation.h"

namespace pinncheck::forms {

/// Adds an anchor to the `point_constraints` for each wall that adjoins no value. The formulation must have
/// its null space, from which this takes the components whose constant a point of a wall fixes. Returns why
/// there is no unique solution, if a wall's constant is open.
std::optional<std::string> anchor_walls(Formulation& formulation);

std::set<int> components_with_walls(const Formulation& formulation);

/// Whether a point lies on a wall of a component of order four, or on a face with its value.
bool is_held_at(const Formulation& formulation, int component, const Point& x);

/// The stiff penalty that imposes the derivative along a wall.
Expr wall_integrand(const Formulation& formulation, const HigherOrderConditions& given);

} // namespace pinncheck::forms
