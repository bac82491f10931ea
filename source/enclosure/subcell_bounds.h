#pragma once

#include "enclosure/enclosed_formula.h"

/// Bounds on one subcell or subface, from the Taylor models of a function on it. The function is the vector v
/// of the rows from `first` to before `end` of `cases`, and |v| is its Euclidean length. The results are
/// never negative, and their upper ends are infinite where v may be unbounded.
namespace pinncheck::enclosure {

/// Holds the supremum of |v| over the closed subcell. Here and below, a root of a negative number counts as
/// zero, as it does in the models.
Interval supremum_on(const EnclosedGeometry& geometry, const Cases& cases, int first, int end);

/// Its upper end alone, at less cost.
double largest_on(const Cases& cases, int first, int end);

/// Holds the integral of |v|^2.
Interval integral_on(const EnclosedGeometry& geometry, const Cases& cases, int first, int end);

/// Holds the root of a number that is not negative and lies in `square`. [0, infinity] if that is not finite.
Interval norm_from_square(const Interval& square);

} // namespace pinncheck::enclosure
