#pragma once

/// What all theorems in this folder have in common.
///
/// A theorem's header states it, with its hypotheses; its source file starts with the proof. u is the
/// solution, U the network, e = U - u the error, |v| an L2 norm, sup|v| a supremum, and d the dimension.
/// A function is *held* on a face where it has Dirichlet values; the natural and the periodic faces are
/// *open*. A *draft* is a finite element solution with a flux, a *reconstruction* w is its correction to
/// exact continuity and boundary values, and a *surrogate* has one reconstruction for each step of time. A
/// *tube* is the set of functions within some distance of w at every point.
///
/// Three kinds of numbers stand in these files:
///  - Those in a `namespace effort` steer the work. Any value is sound, unless a static_assert limits it: it
///    only makes a bound wider or closer, a run faster or slower, or a proof give up. Unless a comment
///    derives one, it is empirical.
///  - Those in a `namespace assumed` are tolerances below which a deviation is taken as rounding, without
///    proof. Each says ASSUMED, as does any other step that is not proven, in any folder.
///    docs/assumptions.md lists them.
///  - A bound rests on all others. Each has its derivation beside it, or at the top of its file.
///
/// Rounding is controlled by `Interval`, or by `rounded_up` for a short formula in positive numbers.
///
/// Each subfolder includes only those before it in the order common, reconstruction, inequalities,
/// stationary, time. To add a class of problems, write a function that returns a `Majorant` or a
/// `TimeMajorant`, and throws enclosure::Unproven where a hypothesis fails. Then name it in
/// stationary/classes.cpp or time/classes.cpp.

#include "enclosure/branch_and_bound.h"
#include "enclosure/unproven.h"

#include <pinncheck/expected.h>

namespace pinncheck::proof {

/// Bounds on one norm of the error, and the hypotheses that were verified for them. A theorem that bounds
/// from one side only leaves the other at zero or infinity.
struct ProvenBound {
  enclosure::Enclosure bounds;
  std::vector<enclosure::Hypothesis> hypotheses = {};
};

} // namespace pinncheck::proof
