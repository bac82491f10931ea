#pragma once

#include "problem/boundary.h"

namespace pinncheck {

/// A field, or an expression in the fields, whose error is reported.
struct Quantity {
  std::string name;
  Exprs entries;
  bool is_field = false;
};

/// A problem file and its mesh, checked and brought into weak form.
struct Problem {
  ProblemFile file;
  Domain domain;
  Vocabulary vocabulary = {};
  /// One for each field.
  std::vector<Equation> equations = {};
  /// If not empty: why no reference can be computed. Then `form` is empty, and `boundary` only measures.
  std::string obstacle = {};
  /// False if the obstacle is that an equation is not elliptic.
  bool is_elliptic = true;
  Form form = {};
  Boundary boundary = {};
  bool is_linear = true;
  /// The components that the problem fixes only up to a constant.
  std::vector<int> floating = {};
  /// One for each component, or none.
  Exprs exact = {};
  Exprs initial = {};
  /// The fields, then the definitions that [network] outputs names, then [quantities].
  std::vector<Quantity> quantities = {};
  std::vector<std::string> warnings = {};

  [[nodiscard]] int dim() const { return domain.dim(); }
  [[nodiscard]] const std::vector<Field>& fields() const { return vocabulary.fields; }
  [[nodiscard]] int components() const { return fields().back().first + fields().back().size; }
  /// The residuals of all equations, as written.
  [[nodiscard]] Exprs residuals() const;
};

/// Reads the mesh that the file names, or meshes its geometry.
Problem make_problem(const ProblemFile& file);
Problem make_problem(const ProblemFile& file, Mesh mesh);

/// The entries of `source`, which must have this shape and use nothing in the `uses` bits of `forbidden`.
/// `what` names it in errors.
Exprs read_tensor(Scope& scope, const SourceText& source, const std::vector<int>& shape, unsigned forbidden,
                  const std::string& what);

} // namespace pinncheck
