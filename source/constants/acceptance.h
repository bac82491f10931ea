#pragma once

// When an estimate counts as a figure, as settled, or as zero. The thresholds are empirical.

#include "constants/convergence.h"

#include <string>

namespace pinncheck::constants {

/// A constant with a larger relative error has not converged, and gets no figure.
constexpr double figure_tolerance = 0.02;
/// Three values show a rate of convergence.
constexpr int min_values = 3;

// A constant is near zero because terms cancel in it, so zero is judged relative to the size of those terms.

/// Below this a constant is zero to the eigensolver's accuracy.
constexpr double solver_zero = 1e-10;
/// Rounding that is larger than this hides whether a constant is zero.
constexpr double rounded_zero = 1e-6;

bool has_figure(const Estimate& estimate, double tolerance = figure_tolerance);

/// Whether finer spaces are of no use: the error is below `relative_goal` times the value plus
/// `absolute_goal`, or it comes from rounding or a breakdown, which they do not mend.
bool is_settled(const Sequence& values, const Estimate& estimate, double relative_goal,
                double absolute_goal = 0);

/// Whether a constant that is not positive beyond its error is zero, as far as that can be computed. `last`
/// is its last discrete value, and `terms` the size of the terms that cancel in it.
bool is_zero(const Sequence::Term& last, const Estimate& estimate, double terms);

/// A clause that tells the user why `estimate` has no figure.
std::string why_not_converged(const Sequence& values, const Estimate& estimate);

} // namespace pinncheck::constants
