#pragma once

// The rounding in a network that its framework evaluates, often in single precision. Our own evaluator's is
// negligible, and counts as zero here. What a cut gradient may have lost counts as rounding too.

#include "measure/seminorms.h"

namespace pinncheck::measure {

/// The number of evenly spaced values that `deviation_of_noise` takes.
constexpr int noise_points = 16;

/// The standard deviation of the noise on a function that is otherwise smooth along a short line.
double deviation_of_noise(const double* values);

/// For each expression in the fields: how far rounding may move its value at a point; estimated. A normal
/// counts as 1 in each component. With time, `span` says when.
std::vector<double> rounding_in(const mesh::CoarseMesh& coarse_mesh, const problem::Ansatz& ansatz,
                                const Exprs& expressions, const std::optional<TimeSpan>& span);

/// For each seminorm: the same for the Euclidean length of its rows.
std::vector<double> rounding_by_seminorm(const problem::Problem& problem, const problem::Ansatz& ansatz,
                                         const Seminorms& seminorms);

} // namespace pinncheck::measure
