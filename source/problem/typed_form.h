#pragma once

// A weak form that the user typed in place of equations, and the strong equations that follow from it.
//
// The problem is F(u; v) = form(u, v) - load(v) = 0 for all test functions v. Of a complex F only the real
// part is kept: as v runs through the real and the imaginary functions, that says all.

#include "expression/scope.h"
#include "mesh/coarse_mesh.h"
#include "problem/problem_file.h"

namespace pinncheck::problem {

/// The highest derivative, in space, of a field or a test function in an integrand.
constexpr int max_form_order = 2;

/// The integrands of F but for those on the boundary, which are among the Conditions.
struct TypedForm {
  /// Without its point loads, which are those of the equations.
  Expr in_cells;
  Expr on_interior_faces = 0.0;
  /// Whether it has an imaginary part, and so a numerical range.
  bool is_complex = false;
};

enum class Place { cells, boundary, interior_faces };

/// The real part of `form` less `load`, and whether they have an imaginary one. Either may be absent. Throws
/// an InputError unless they are linear in the test functions, and suit the place.
std::pair<Expr, bool> read_integrand(const WeakTexts& texts, Place place, const mesh::CoarseMesh& coarse_mesh,
                                     Scope& scope);

/// Throws an InputError unless an expression in the fields and their test functions suits the place, and has
/// derivatives to order two at most. Returns it with `h` as that place means it.
Expr checked_for_place(Expr integrand, const SourceText& source, Place place,
                       const mesh::CoarseMesh& coarse_mesh, const Variables& variables);

/// The imaginary part of a sesquilinear form, from its real part: Im a(u, v) = Re a(u, i v).
Expr imaginary_integrand(Expr real_integrand, const std::vector<Field>& fields);

/// The left side of one component's Euler-Lagrange equation, with its derivatives as divergence terms.
Expr strong_residual(Expr cell_integrand, int component, int dim);

/// The factor of a second derivative of a test function, as entry (i, j) of a symmetric matrix.
Expr moment_entry(Expr cell_integrand, int component, int i, int j);

/// For a search for jumps and kinks of the data, the expressions that hold those in the cells, or on the
/// faces of one table: equations or conditions, and the integrands of forms and norms.
Exprs expressions_in_cells(const ProblemFile& file, Scope& scope);
Exprs expressions_on_faces(const BoundaryEntry& entry, Scope& scope);

} // namespace pinncheck::problem
