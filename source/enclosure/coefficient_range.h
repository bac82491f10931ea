#pragma once

#include "forms/formulation.h"
#include "numerics/interval.h"

/// Proven lower bounds on a problem's coefficients, for hypotheses such as c >= 0 and ellipticity. They come
/// from plain intervals: cheap, and enough to prove a sign, but not sharp. No function here is collective.
namespace pinncheck::enclosure {

/// A proven lower bound on a function.
struct Least {
  /// Infinite over an empty set, and minus infinity where the function may be unbounded.
  double value = HUGE_VAL;
  /// A point near where the bound is lowest, for messages.
  Point at = {};
};

/// A lower bound, over `subcells`, on a function of some expressions without fields. `lower_bound` is given
/// their ranges on one subcell, all finite, and must bound the function there. Several threads call it at
/// once. A subcell is halved only while its bound is negative, and a few times at most.
Least least_over(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& subcells,
                 const Exprs& expressions,
                 const std::function<double(const std::vector<Interval>&)>& lower_bound);

/// The same, on one expression itself.
Least least_over(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& subcells, Expr expression);

/// A positive lower bound, all over the domain, on the eigenvalues of a symmetric matrix of dim * dim
/// expressions, given row by row. Throws Unproven if it finds none.
double least_diffusion(const mesh::CoarseMesh& coarse_mesh, const Exprs& matrix);

/// A symmetric matrix M such that A - M is positive semidefinite for every symmetric A with entries in
/// `ranges`. The first dim * dim ranges are the matrix, row by row, and must be finite. Only its upper
/// triangle is read.
Table matrix_below(const std::vector<Interval>& ranges, int dim);

/// A lower bound on the eigenvalues of a symmetric matrix with at most three rows. It trusts LAPACK's
/// accuracy.
double least_eigenvalue(const Table& matrix);

/// The coarse faces on the boundary on which entry `set` of `formulation.boundary.condition_sets` holds.
std::vector<mesh::Subface> faces_of_set(const forms::Formulation& formulation, int set);

} // namespace pinncheck::enclosure
