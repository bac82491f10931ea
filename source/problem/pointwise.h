#pragma once

#include "expression/tape.h"
#include "mesh/mapped_points.h"

#include <functional>

/// Expressions at the points of a sample.
namespace pinncheck::problem {

/// Fills the row of a symbol that stands for a field or an output of the network.
using Binder = std::function<void(const Symbol&, double*)>;

Table evaluate(const Tape& tape, const mesh::MappedPoints& at, const Binder& unknowns);
Table evaluate(const Tape& tape, const mesh::MappedPoints& at, const Jets& fields = {});

/// As `evaluate`, but where a value on the rim is not finite, as 0 log 0 is, it is taken just inside.
Table evaluate_limits(const Tape& tape, const mesh::MappedPoints& at, const Jets& fields = {});

/// Values of the fields and two derivatives that no formula singles out: the same at every point.
Jets generic_state(const mesh::MappedPoints& at, int components);

/// `expression` in that state.
Expr at_generic_state(Expr expression, int dim);

/// A few points in each of up to some thousand of `patches`, spread evenly.
std::vector<mesh::MappedPoints> sample_points(const mesh::CoarseMesh& coarse_mesh,
                                              const mesh::CellsOrFaces& patches);

/// Whether `expression` is zero to rounding at all these points, in the generic state.
bool vanishes(Expr expression, const std::vector<mesh::MappedPoints>& points);

} // namespace pinncheck::problem
