#pragma once

#include "problem/conditions.h"

namespace pinncheck::problem {

/// The equation that one field was given, as written.
struct Equation {
  SourceText source;
  Exprs residual;
};

/// A field, or an expression in the fields, whose error is reported.
struct Quantity {
  std::string name;
  Exprs entries;
  bool is_field = false;
};

/// A boundary value problem in strong form, as the user wrote it: a problem file and its mesh, checked.
struct Problem {
  ProblemFile file;
  mesh::CoarseMesh coarse_mesh;
  Vocabulary vocabulary = {};
  /// One for each field.
  std::vector<Equation> equations = {};
  Conditions conditions = {};
  /// One for each component, or none.
  Exprs exact = {};
  Exprs initial = {};
  /// The fields, then the definitions that [network] outputs names, then [quantities].
  std::vector<Quantity> quantities = {};
  std::vector<std::string> warnings = {};

  [[nodiscard]] int dim() const { return coarse_mesh.dim(); }
  [[nodiscard]] const std::vector<Field>& fields() const { return vocabulary.fields; }
  [[nodiscard]] int components() const { return fields().back().first + fields().back().size; }
  /// The residuals of all equations, as written.
  [[nodiscard]] Exprs residuals() const;
};

/// The names that the expressions of `file` may use on `mesh`.
Vocabulary make_vocabulary(const ProblemFile& file, const mesh::Mesh& mesh);

/// `followed_steps` are step functions that are known to be constant on each cell of `mesh`.
Problem make_problem(const ProblemFile& file, mesh::Mesh mesh, const Exprs& followed_steps = {});

/// The entries of `source`, which must have this shape and use nothing in the `uses` bits of `forbidden`.
/// `what` names it in errors.
Exprs read_tensor(Scope& scope, const SourceText& source, const std::vector<int>& shape, unsigned forbidden,
                  const std::string& what);

} // namespace pinncheck::problem
