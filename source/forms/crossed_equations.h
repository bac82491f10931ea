#pragma once

// With time: two conditions on one field, and none on another. A stream function a has a value and a slope on
// a wall, and the vorticity b has nothing; so have the deflection and the moment of a split plate.
//
// In the mixed method of Ciarlet and Raviart, the equation with the flux of a is tested with functions that
// do not vanish on the wall, and takes the slope as a natural condition. That with the flux of b, which is
// not known there, is tested with those that do. So each has the test functions of the other. A stationary
// problem is reduced to one equation of order four instead, but here that would need initial values of a,
// where those of b are given.

#include "forms/formulation.h"

namespace pinncheck::forms {

/// For a formulation that has its `form`. If its conditions are of this kind, it sets `boundary` and
/// `crossed`, and returns true. On each other face, both components must have a value, or neither.
bool try_crossed_boundary(Formulation& formulation);

} // namespace pinncheck::forms
