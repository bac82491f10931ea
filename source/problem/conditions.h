#pragma once

#include "expression/scope.h"
#include "mesh/coarse_mesh.h"
#include "problem/problem_file.h"

namespace pinncheck::problem {

/// A condition on part of the boundary, written or implied.
struct Condition {
  SourceText source;
  /// The part that it holds on, as the user would name it.
  std::string part;
  Exprs residual;
  /// Measured on the network, and not imposed on the reference.
  bool is_check = false;
};

struct Conditions {
  std::vector<Condition> all;
  /// For each face of the mesh: which of `all` hold there. One that is written twice counts once.
  std::vector<std::vector<int>> on_face;
  std::vector<std::string> warnings = {};
};

/// `equations` are the residuals of the equations: a test that they hold means the same in a condition.
Conditions read_conditions(const std::vector<BoundaryEntry>& entries, const mesh::CoarseMesh& coarse_mesh,
                           Scope& scope, const Exprs& equations);

/// The faces of the boundary that a name, an id or "all" stands for.
std::vector<int> faces_named(const SourceText& name, const mesh::Mesh& mesh);

/// The names of the parts that these faces belong to, for messages.
std::string describe_faces(const std::vector<int>& faces, const mesh::Mesh& mesh);

/// Ties the parts that the file lists as periodic.
void tie_periodic(const ProblemFile& file, mesh::Mesh& mesh);

} // namespace pinncheck::problem
