#pragma once

// Boundary conditions as the user wrote them: equations on sets of faces. Whether one is essential or natural
// is decided in forms/.

#include "expression/scope.h"
#include "mesh/coarse_mesh.h"
#include "problem/face_selection.h"
#include "problem/problem_file.h"

namespace pinncheck::problem {

/// An equation on a part of the boundary. It was written, or forms/ found that the problem implies it.
struct Condition {
  SourceText source;
  /// The part that it holds on, as the user would name it: "left, top" or "where x < 0".
  std::string part;
  /// The left side minus the right side, in the fields, the coordinates and the normal.
  Exprs residual;
  /// Whether it is only measured on the network, and not imposed on the reference solution.
  bool is_check = false;
  /// See own_outputs.h. Empty unless it differs from `residual`.
  Exprs own_residual = {};
  /// Whether it was derived from a typed weak form: see forms/typed_boundary.h.
  bool is_natural_of_form = false;
};

struct PointCondition {
  Condition condition;
  Point at;
};

/// A condition on the whole of a periodic part.
struct PeriodicCondition {
  Condition condition;
  /// An index into the mesh's periods.
  int period = 0;
  bool is_on_first_part = true;
  /// A point of that part.
  Point at;
};

/// What one [[boundary]] table adds to a typed weak form: see typed_form.h.
struct BoundaryTerm {
  SourceText source;
  Expr integrand;
  /// In rising order.
  std::vector<int> input_faces;
};

struct Conditions {
  /// In the order of the file; within one table, the checks come last.
  std::vector<Condition> all;
  /// For each face of the input mesh: the indices into `all` of those that hold there. Of equal conditions
  /// only the first is listed.
  std::vector<std::vector<int>> on_face;
  /// Without those at an end of an interval, which are among the others.
  std::vector<PointCondition> at_points = {};
  std::vector<PeriodicCondition> on_periods = {};
  std::vector<std::string> warnings = {};
  std::vector<BoundaryTerm> weak_terms = {};
};

/// Reads the [[boundary]] and [[point]] tables, and throws an InputError for a mistake in one. `equations`
/// are the residuals of the equations: a comparison that occurs in them means the same in a condition. `own`
/// is the `own_scope` of own_outputs.h.
Conditions read_conditions(const ProblemFile& file, const mesh::CoarseMesh& coarse_mesh, Scope& scope,
                           Scope& own, const Exprs& equations);

/// Makes `mesh` periodic in the pairs of parts that the file lists. Throws an InputError if a pair does not
/// match.
void add_periods(const ProblemFile& file, mesh::Mesh& mesh);

/// The point that a list of constants names. Throws an InputError unless it lies in the domain.
Point read_point(const SourceText& source, const mesh::CoarseMesh& coarse_mesh, Scope& scope);

} // namespace pinncheck::problem
