#pragma once

// The norms of [norms]: integrals of quadratic forms in the fields and their derivatives.

#include "expression/scope.h"
#include "mesh/coarse_mesh.h"
#include "problem/problem_file.h"

namespace pinncheck::problem {

/// Its square is the sum of three integrals. It may be only a seminorm.
struct OwnNorm {
  std::string name;
  Expr in_cells = 0.0;
  Expr on_boundary = 0.0;
  /// Those of the input mesh that `on_boundary` is integrated over, in rising order.
  std::vector<int> input_faces = {};
  Expr on_interior_faces = 0.0;

  [[nodiscard]] Exprs integrands() const { return {in_cells, on_boundary, on_interior_faces}; }
};

/// Throws an InputError unless each integrand is quadratic in the fields, and negative at no sample point.
/// `time` is that of those points, if the problem has time.
std::vector<OwnNorm> read_own_norms(const ProblemFile& file, const mesh::CoarseMesh& coarse_mesh,
                                    Scope& scope, double time);

/// Expressions that are linear in the fields, and whose squares add up to an integrand of a norm. So the
/// norm of a difference is that of the difference of these. There is at least one.
Exprs square_roots_of(Expr integrand);

/// The integrand of the inner product, in the fields and their test functions.
Expr polarized(Expr integrand);

} // namespace pinncheck::problem
