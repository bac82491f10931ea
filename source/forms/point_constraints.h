#pragma once

// Decides which conditions at points, and on periodic parts, a problem has room for.
//
// An equation of second order has none for a value at a point, except to fix what its other conditions leave
// free: the constant in a pressure, or a rigid motion. One of order four takes such a value as a support.

#include "forms/formulation.h"
#include "forms/weak_form.h"

namespace pinncheck::forms {

/// Adds to the `point_constraints` of a formulation that has its null space and its anchors, and warns of the
/// conditions that are left over. A component that a pin holds leaves that null space.
void add_point_constraints(Formulation& formulation);

/// Of a spring at a point, beside which the body is soft.
Expr support_stiffness(const Formulation& formulation, int component);

/// The spring that imposes any constraint but a gauge. That of a pin is as soft as the whole body: it carries
/// no force if the loads balance, and else its stretch shows that they do not.
PointIntegral spring_of(const PointConstraint& constraint, const Formulation& formulation);

} // namespace pinncheck::forms
