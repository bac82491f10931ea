#pragma once

// A boundary value problem in strong form, as the user wrote it. `make_problem` turns the texts of a problem
// file into expressions on a mesh, and refuses what is malformed. How to solve it is the business of forms/.

#include "mesh/mapped_points.h"
#include "problem/checked_values.h"
#include "problem/conditions.h"
#include "problem/own_norms.h"
#include "problem/typed_form.h"

namespace pinncheck::problem {

/// The highest derivative of a field, in space, that an equation or a condition may hold, and that a quantity
/// may hold. The messages that refuse more spell these numbers out.
constexpr int max_equation_order = 4;
constexpr int max_quantity_order = 2;

/// The equation that one field was given.
struct Equation {
  SourceText source;
  /// The left side minus the right side, with one entry for each component of the field.
  Exprs residual;
  /// By a derivative in it, or in an earlier equation. `residual` holds only away from such a jump.
  LostJump lost_jump = LostJump::none;
  /// For each entry of `residual`: the terms with `dirac` that it leaves out. Parameter k stands for the
  /// Dirac measure at entry k of `Problem::loaded_points`.
  Exprs point_loads = {};
  /// See own_outputs.h. Empty unless it differs from `residual`.
  Exprs own_residual = {};
};

/// A field, or an expression in the fields such as a stress, whose error is reported.
struct Quantity {
  std::string name;
  /// The entries of its scalar, vector or matrix, with the last index running fastest.
  Exprs entries;
  bool is_field = false;
  /// If not empty: what a network is to give in place of `entries`. See own_outputs.h.
  Exprs own_entries = {};
  /// As those of a Tensor.
  std::vector<int> shape = {};
  bool is_complex = false;
};

/// One number that is taken of the fields.
struct Functional {
  using Kind = FunctionalEntry::Kind;
  std::string name;
  Kind kind = Kind::integral;
  Expr expression = {};
  /// As `Quantity::own_entries`.
  std::optional<Expr> own_expression = {};
  /// Where it is taken: a value at this point; another on these faces of the input mesh, or else in these
  /// regions, or else in the whole domain.
  Point at = {};
  std::set<int> faces = {};
  std::vector<int> regions = {};
};

/// The highest derivative of a field in time.
constexpr int max_time_order = 2;

/// What a problem with time has besides.
struct Evolution {
  TimeSpan span;
  /// For each component: the order of its highest derivative in time in any equation. It is zero for an
  /// algebraic one, such as a pressure.
  std::vector<int> time_orders = {};
  /// For each component: its time derivative at the start if its order is 2, and else zero.
  Exprs initial_rates = {};
  /// The entries of [initial], as equations that hold in the domain at the start.
  std::vector<Condition> initial_conditions = {};

  [[nodiscard]] Exprs initial_residuals() const;
};

/// In all its expressions, a step function that the mesh follows has become regions: see materials.h.
struct Problem {
  ProblemFile file;
  mesh::CoarseMesh coarse_mesh;
  Vocabulary vocabulary = {};
  /// One for each field, in the order of the fields.
  std::vector<Equation> equations = {};
  std::vector<Point> loaded_points = {};
  /// The points of the linear tables. A maximum may lie at one, where no search would find it.
  std::vector<Point> table_points = {};
  Conditions conditions = {};
  /// The exact solution, and the initial values or else the start of Newton's method. Each has one entry for
  /// each component, or none if the file does not give it.
  Exprs exact = {};
  Exprs initial = {};
  /// Set exactly if the variables have time.
  std::optional<Evolution> evolution = {};
  /// The fields, then the definitions that [network] outputs names, then [quantities].
  std::vector<Quantity> quantities = {};
  std::vector<Functional> functionals = {};
  /// For the user: those of the mesh and of the conditions.
  std::vector<std::string> warnings = {};
  /// If set, `equations` were derived from it.
  std::optional<TypedForm> typed_form = {};
  std::vector<OwnNorm> own_norms = {};

  /// The dimension of space.
  [[nodiscard]] int dim() const { return coarse_mesh.dim(); }
  /// What the fields depend on.
  [[nodiscard]] const Variables& variables() const { return vocabulary.variables; }
  [[nodiscard]] const std::vector<Field>& fields() const { return vocabulary.fields; }
  /// The number of components of all fields together.
  [[nodiscard]] int components() const { return fields().back().first + fields().back().size; }
  /// The residuals of all equations, one for each component.
  [[nodiscard]] Exprs residuals() const;
  /// `quantities` without the copies that have a network's own outputs, which are the same for a solution.
  [[nodiscard]] std::vector<Quantity> quantities_of_solution() const;
  /// Those of `typed_form` and of its terms on the boundary; none if equations were typed.
  [[nodiscard]] Exprs typed_integrands() const;
  /// Point q of some points, with its time, for messages.
  [[nodiscard]] std::string describe(const mesh::MappedPoints& points, int q) const {
    return numerics::describe(points.x[q], points.time(q), variables());
  }
};

/// The names that the expressions of `file` may use on `mesh`. Throws an InputError if a name is taken.
Vocabulary make_vocabulary(const ProblemFile& file, const mesh::Mesh& mesh);

/// Throws an InputError for any mistake in the file or the mesh. `followed_steps` are step functions that
/// `mesh` was generated to follow, so that they are known to be constant on each cell.
Problem make_problem(const ProblemFile& file, mesh::Mesh mesh, const Exprs& followed_steps = {});

} // namespace pinncheck::problem
