#pragma once

#include "enclosure/enclosed_geometry.h"
#include "forms/formulation.h"
#include "problem/enclose.h"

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

/// What the arguments of a coefficient range over. A mesh or a problem converts to it.
struct Arguments {
  Arguments(const mesh::CoarseMesh& mesh) : coarse_mesh(mesh) {}
  /// With all times of the problem, and with these ranges for the values of its first components.
  Arguments(const problem::Problem& problem, std::vector<Interval> values = {});

  const mesh::CoarseMesh& coarse_mesh;
  problem::FurtherRanges further;
};

/// About equal intervals that cover `range`.
std::vector<Interval> pieces_of(const Interval& range, int n_pieces);

/// A lower bound, over `subcells`, on a function of some expressions. `lower_bound` is given their ranges on
/// one subcell, all finite, and must bound the function there. Several threads call it at once. A subcell is
/// halved only while its bound is negative, and a few times at most.
Least least_over(const Arguments& arguments, const mesh::CellsOrFaces& subcells, const Exprs& expressions,
                 const std::function<double(const std::vector<Interval>&)>& lower_bound);

/// The same, on one expression itself.
Least least_over(const Arguments& arguments, const mesh::CellsOrFaces& subcells, Expr expression);

/// The same over the whole domain.
Least least_in_domain(const Arguments& arguments, Expr expression);

/// An upper bound on max(0, -expression) over the whole domain. It may be infinite.
double greatest_negative_part(const Arguments& arguments, Expr expression);

/// An upper bound on the Euclidean length of the vector of `expressions`. It may be infinite.
double greatest_length(const Arguments& arguments, const mesh::CellsOrFaces& subcells,
                       const Exprs& expressions);

/// A lower bound, all over the domain, on the eigenvalues of a symmetric matrix of expressions, given row by
/// row.
Least least_eigenvalue_of(const Arguments& arguments, const Exprs& matrix);

/// The same for a diffusion. Throws Unproven unless the bound is positive.
double least_diffusion(const Arguments& arguments, const Exprs& matrix);

/// The ranges of the coordinates on the subcell or subface of `geometry`.
problem::IntervalPoint coordinate_ranges(const mesh::CoarseMesh& coarse_mesh,
                                         const EnclosedGeometry& geometry);

/// Those of the normal. They are exact on a face of the boundary that has an `axis_normal`.
problem::IntervalPoint normal_ranges(const EnclosedGeometry& geometry);

/// A symmetric matrix M such that A - M is positive semidefinite for every symmetric A with entries in
/// `ranges`. The first dim * dim ranges are the matrix, row by row, and must be finite. Only its upper
/// triangle is read.
Table matrix_below(const std::vector<Interval>& ranges, int dim);

/// A lower bound on the eigenvalues of a small symmetric matrix.
double least_eigenvalue(const Table& matrix);

/// The coarse faces on the boundary on which entry `set` of `formulation.boundary.condition_sets` holds.
std::vector<mesh::Subface> faces_of_set(const forms::Formulation& formulation, int set);

} // namespace pinncheck::enclosure
