#pragma once

#include "forms/formulation.h"
#include "numerics/interval.h"

namespace pinncheck::enclosure {

/// A proven lower bound, and where it is least.
struct Least {
  double value = HUGE_VAL;
  Point at = {};
};

/// The least of `measure` over a cover of `patches`, given the ranges of expressions without fields.
/// Where it is negative, a patch is halved a few times.
Least least_over(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& patches,
                 const Exprs& expressions,
                 const std::function<double(const std::vector<Interval>&)>& measure);

/// Of one expression. Minus infinity if it may be unbounded.
Least least_over(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& patches, Expr expression);

/// A positive lower bound on the eigenvalues of a symmetric matrix, given row by row, all over the domain.
/// Throws Unproven if there is none.
double least_diffusion(const mesh::CoarseMesh& coarse_mesh, const Exprs& matrix);

/// A constant symmetric matrix below every symmetric one with entries in `ranges`, by Gershgorin's theorem.
Table matrix_below(const std::vector<Interval>& ranges, int dim);

/// A lower bound on the eigenvalues of a small symmetric matrix.
double least_eigenvalue(const Table& matrix);

/// The sides of the boundary on which a rule holds.
std::vector<mesh::Subface> faces_of_set(const forms::Formulation& formulation, int rule);

} // namespace pinncheck::enclosure
