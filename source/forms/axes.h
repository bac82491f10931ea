#pragma once

// The axis of cylindrical coordinates, the centre and the poles of spherical ones, and their like.
//
// At the distance d from such a face, an equation reads a (u_dd + k u_d / d) + ... with k >= 1. Its second
// solution, log d or d^(1 - k), is then unbounded, so boundedness takes the place of a condition. A weak form
// with the weight d^k has that built in: its flux through the face vanishes, whatever the solution.

#include "forms/divergence_form.h"

namespace pinncheck::forms {

/// Sets the `axes` and the `weight` of a form of second order. An axis is a plane at one end of the domain's
/// range in some coordinate. It is found by evaluating the coefficients just beside it. Throws a
/// ComputationError if a point load lies on one.
void add_axes(const problem::Problem& problem, DivergenceForm& form);

/// The axis on which a point of a boundary face lies, or null.
const Axis* axis_at(const DivergenceForm& form, const mesh::MappedPoints& point);

/// Why there is no reference, if a condition on an axis asks for an unbounded solution, as 2 pi r u_r = -1
/// does.
std::optional<std::string> source_on_an_axis(const problem::Problem& problem, const DivergenceForm& form);

/// Whether a coefficient of a component's equation is not finite at an end of an interval, or its leading one
/// vanishes there.
bool is_singular_at_an_end(const problem::Problem& problem, const DivergenceForm& form, int component);

} // namespace pinncheck::forms
