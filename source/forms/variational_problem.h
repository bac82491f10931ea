#pragma once

// All that a finite element discretisation needs to know of a problem, and how that follows from a
// Formulation.

#include "forms/formulation.h"
#include "forms/weak_form.h"

namespace pinncheck::forms {

/// projector * u = values on some boundary faces; see BoundaryConditions.
struct EssentialCondition {
  Exprs projector;
  Exprs values;
  /// Faces of the input mesh, in rising order.
  std::vector<int> input_faces;
};

/// Find the fields u that meet the essential conditions, such that form(u; v) = 0 for all test functions v
/// that meet them with zero values.
struct VariationalProblem {
  /// It must outlive this object.
  const mesh::CoarseMesh& coarse_mesh;
  std::vector<Field> fields;
  std::vector<Block> blocks;
  WeakForm form;
  std::vector<EssentialCondition> essential_conditions = {};
  /// Whether `form` is affine in the fields.
  bool is_linear = true;
  /// Whether a vector is differentiated through its curl alone, whatever its element.
  bool has_curl_curl_field = false;
  /// The components that are fixed only up to a constant.
  std::vector<int> constant_null_space = {};
  /// Whether the Dirichlet values will be replaced: see `fem::Assembler::dirichlet_values`.
  bool has_changing_values = false;
  /// The problem file, for messages.
  std::string file = {};
  /// Whether the problem is collocated: see side_conditions.h. The form's cell integrand then holds the
  /// strong equations, and each of its point integrals is one condition, times the test function of some
  /// component.
  bool is_collocated = false;

  [[nodiscard]] int dim() const { return coarse_mesh.dim(); }
  [[nodiscard]] int components() const { return blocks.back().end(); }
  [[nodiscard]] bool has(Role role) const;
  [[nodiscard]] bool is_multiplier(int component) const;
};

/// The plain Galerkin problem, whose form is
///
///   sum_c (flux[c], grad v_c) + (source[c], v_c) - (given normal flux of c, v_c) on the boundary.
///
/// It has the point loads, and the springs of the conditions at points. Equations of order three and four get
/// their interior penalty for elements of `degree`. The formulation must have no obstacle, and must outlive
/// the result.
VariationalProblem galerkin_problem(const Formulation& formulation, int degree = 2);

/// The same, with the form's weight, and with streamline upwinding if the problem is linear, scalar and has
/// advection. That keeps a layer which is not yet resolved from polluting the whole domain. A transported
/// component gets it too, and takes its values by the upwind flux. The exact solution still solves it. Use
/// this to solve, and `galerkin_problem` to study the operator.
VariationalProblem stabilized_problem(const Formulation& formulation, int degree);

/// For a problem with time: F(t, u, u_t, u_tt; v) = 0, with the rate components of problem/time.h. It is
/// `stabilized_problem`, but only transported components get streamline upwinding.
VariationalProblem semidiscrete_problem(const Formulation& formulation, int degree);

} // namespace pinncheck::forms
