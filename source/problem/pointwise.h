#pragma once

// Evaluating expressions at mapped points, and the numerical test whether one vanishes identically.

#include "expression/tape.h"
#include "mesh/mapped_points.h"

#include <functional>

namespace pinncheck::problem {

/// Writes the values, one for each point, of a symbol that the points know nothing of: a field, an output of
/// the network, a parameter or a test function.
using Binder = std::function<void(const Symbol&, double*)>;

/// One row for each expression of `tape`, with one value for each point. Positions, the time, normals,
/// regions and the cell size come from `points`, and all other symbols from `unknowns`. Only on a face may
/// the tape use the normal, and only at points with a time may it use that.
Table evaluate(const Tape& tape, const mesh::MappedPoints& points, const Binder& unknowns);

/// The same with the components of the fields, and their physical derivatives, taken from `fields`. That must
/// hold all that the tape uses.
Table evaluate(const Tape& tape, const mesh::MappedPoints& points, const Jets& fields = {});

/// The same, but a NaN, as of 0 log 0 on the cell's boundary, is replaced by the value at the `inside` point.
/// An infinite value stays.
Table evaluate_limits(const Tape& tape, const mesh::MappedPoints& points, const Jets& fields = {});

/// The value, between 0.25 and 0.75, of one partial of one component in the generic state. The values are
/// fixed and pseudo-random, so no simple combination of them is zero. Being positive and below 1, they lie in
/// the domain of the usual nonlinearities, such as sqrt(u), log(u) and 1 / (1 - u).
double generic_value(int component, const Partial& partial);

/// The generic state of the first `n_components` components, with derivatives to `order`. It
/// is the same at every point.
Jets generic_state(const mesh::MappedPoints& points, int n_components, int order = 2);

/// `expression` with its divergences worked out, and the fields and their derivatives in the generic state.
Expr at_generic_state(Expr expression);

/// A few Gauss points on each of `entities`, for tests by sampling. Of more than 3000 entities an evenly
/// spread selection is taken, with at least one from each region.
std::vector<mesh::MappedPoints> sample_points(const mesh::CoarseMesh& coarse_mesh,
                                              const mesh::CellsOrFaces& entities);

/// A value this small beside the terms that cancel in it counts as zero. That leaves five digits for rounding
/// to grow in a long formula.
constexpr double cancellation_tolerance = 1e-11;

/// Whether `expression`, in the generic state, is zero to rounding at all these points. It is evidence, and
/// no proof. A point at which it is NaN or infinite does not count against that.
bool vanishes(Expr expression, const std::vector<mesh::MappedPoints>& samples);

} // namespace pinncheck::problem
