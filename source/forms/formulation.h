#pragma once

// The step from a problem as the user wrote it to one that finite elements can solve.

#include "forms/boundary.h"
#include "problem/problem.h"

namespace pinncheck::forms {

/// Why a problem has no weak form that the solver takes.
struct Obstacle {
  std::string reason;
  /// False if the reason is that an equation is not elliptic.
  bool is_elliptic = true;
  /// False for a typed weak form that has no residuals to measure either.
  bool has_strong_form = true;
};

/// The time up to which a solution can be had, if that is before the end.
struct Horizon {
  double time = 0;
  /// What happens after it, as a clause.
  std::string reason;
};

/// A condition at a point that a Galerkin method imposes: see point_constraints.h.
struct PointConstraint {
  enum class Use {
    /// It fixes the constant in a component of the constant null space.
    gauge,
    /// It takes away a rigid motion, and must carry no force.
    pin,
    /// It holds a beam or a plate.
    support,
    /// It fixes the constant on a wall of walls.h. Beside a gauge, it only makes the matrix regular.
    anchor
  };
  Use use = Use::gauge;
  Point at;
  /// It is affine in the values of `component` and perhaps of others.
  Expr residual;
  int component = 0;
  SourceText source;

  /// By how much `component` is too large.
  [[nodiscard]] Expr misfit() const;
};

/// One of the conditions of a system of ODEs on an interval: see side_conditions.h.
struct SideCondition {
  Point at;
  Expr residual;
};

/// A problem, and what the finite element method makes of it: its equations in divergence form, and its
/// conditions sorted into essential and natural ones.
struct Formulation {
  problem::Problem problem;
  /// If set, no reference can be computed. Then `form` is empty, and `boundary` only says what to measure.
  std::optional<Obstacle> obstacle = {};
  DivergenceForm form = {};
  Boundary boundary = {};
  /// Whether the equations and all imposed conditions are affine in the fields.
  bool is_linear = true;
  /// The components that the problem fixes only up to a constant, in rising order. None belongs to a vector.
  std::vector<int> constant_null_space = {};
  /// With time: set if the coefficients show that the problem becomes ill posed.
  std::optional<Horizon> horizon = {};
  /// Those of the problem, then those of `form` and of `boundary`.
  std::vector<std::string> warnings = {};
  std::vector<PointConstraint> point_constraints = {};
  /// If there are any, the problem is collocated, and `boundary` only says what to measure.
  std::vector<SideCondition> side_conditions = {};
  /// If set: two components whose equations have each other's test functions. See crossed_equations.h.
  std::optional<std::array<int, 2>> crossed = {};

  [[nodiscard]] const mesh::CoarseMesh& coarse_mesh() const { return problem.coarse_mesh; }
  [[nodiscard]] int dim() const { return problem.dim(); }
  [[nodiscard]] const std::vector<Field>& fields() const { return problem.fields(); }
  [[nodiscard]] int components() const { return problem.components(); }
  /// Those of `constant_null_space` that have no anchor, and so make the matrix singular.
  [[nodiscard]] std::vector<int> singular_components() const;
  [[nodiscard]] const PointConstraint* find_constraint(int component, PointConstraint::Use use) const;
};

/// Why a stationary problem is more than a system of second order in H1, H(curl) and L2, as a clause; nothing
/// if it is no more. The constants and the bounds that rest on them are for such systems.
std::optional<std::string> why_not_of_second_order(const Formulation& formulation);

/// The equations are taken as they are typed if that gives a weak form with these conditions. Otherwise they
/// are collocated, on an interval, or components are eliminated.
///
/// Equations with no weak form give an `obstacle`, since their residuals can still be measured. Throws an
/// InputError if the conditions conflict, or cannot be imposed.
Formulation formulate(problem::Problem posed);

/// Poses and formulates the problem on the `problem::lean_mesh` of `mesh`. For `followed_steps`, see
/// `problem::make_problem`.
Formulation formulate_on(const problem::ProblemFile& file, mesh::Mesh mesh, const Exprs& followed_steps = {});

/// Reads the mesh that the file names, or meshes its geometry, and formulates the problem on it. A system
/// of ODEs gets the unit interval: see `Variables::has_domain`.
Formulation load_formulation(const problem::ProblemFile& file);

} // namespace pinncheck::forms
