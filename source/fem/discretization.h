#pragma once

// A variational problem in one finite element space: its residuals and Jacobians, and the way between DoF
// vectors and functions.

#include "fem/form_assembly.h"
#include "fem/piecewise.h"
#include "fem/triangulation.h"

namespace pinncheck::fem {

/// Gauss-Lobatto costs a point more along each axis. It notices a jump in the data near a cell's boundary,
/// which Gauss quadratures of all orders miss alike.
enum class QuadratureKind { gauss, gauss_lobatto };

/// A form F at a state u, with a direction d.
struct LinearizedForm {
  /// F'(u)
  Jacobian jacobian;
  /// F(u)
  DofVector residual;
  /// F'(u) d
  DofVector directional_derivative;
};

/// The space of a problem with its constraints, in which any form on the same blocks can be assembled.
/// Vectors and matrices are condensed as Assembler says.
///
/// Methods that take or give a global object are collective, and those that integrate throw NotFinite. A form
/// may have interior-face integrals only if the problem's own has. A FieldFunction is then evaluated on ghost
/// cells too.
class Discretization {
public:
  /// `triangulation` must be one for the problem's blocks, and must outlive this object unchanged.
  /// Throws an InputError if a boundary value is not finite.
  Discretization(forms::VariationalProblem problem, const Triangulation& triangulation, int degree,
                 QuadratureKind quadrature = QuadratureKind::gauss);

  [[nodiscard]] const forms::VariationalProblem& problem() const { return problem_; }
  /// The problem's own form.
  [[nodiscard]] const CompiledForm& form() const { return form_; }
  [[nodiscard]] const Space& space() const { return assembler_.space(); }
  [[nodiscard]] const Assembler& assembler() const { return assembler_; }
  [[nodiscard]] const Triangulation& triangulation() const { return triangulation_; }
  [[nodiscard]] QuadratureKind quadrature_kind() const { return quadrature_kind_; }
  [[nodiscard]] int degree() const { return degree_; }
  /// Those that forms are assembled with, to first derivatives.
  [[nodiscard]] const ShapeTables& shape_tables() const { return tables_; }
  /// The same to a higher order.
  [[nodiscard]] ShapeTables shape_tables(int order) const;

  [[nodiscard]] CompiledForm compile(const forms::WeakForm& form) const;
  [[nodiscard]] DofVector zero() const { return assembler_.zero(); }
  /// 1 at each DoF of a block, and 0 elsewhere. For a Lagrange element, that is the constant function.
  [[nodiscard]] DofVector block_indicator(int block) const;
  /// See `Assembler::distribute_constraints`.
  [[nodiscard]] DofVector distribute_constraints(DofVector u, Inhomogeneity inhomogeneity) const {
    return assembler_.distribute_constraints(std::move(u), inhomogeneity);
  }

  /// The form's value for each test function, where the fields are `u`.
  [[nodiscard]] DofVector residual(const CompiledForm& form, const DofVector& u) const;
  /// The same where they are `function` less `subtracted`.
  [[nodiscard]] DofVector residual(const CompiledForm& form, const FieldFunction& function,
                                   const DofVector& subtracted) const;
  /// The integral of sum_c source[c] v_c for each test function v.
  [[nodiscard]] DofVector load_vector(const Exprs& source) const;
  /// That for the source 1 in one component.
  [[nodiscard]] DofVector unit_load_vector(int component) const;

  /// `direction` need not meet the constraints, so it can carry a change in the Dirichlet values.
  [[nodiscard]] LinearizedForm linearize(const CompiledForm& form, const DofVector& u,
                                         const DofVector& direction) const;
  /// Where the fields are `function`, or zero if that is empty.
  [[nodiscard]] Jacobian jacobian(const CompiledForm& form, const FieldFunction& function = {}) const;
  /// The matrix of a form that is linear in the fields.
  [[nodiscard]] linear_algebra::Matrix matrix(const forms::WeakForm& form) const;

  /// A quasi-interpolant: the L2 projection on each cell, averaged at shared DoFs. It reproduces the
  /// functions of the space, but need not meet the constraints.
  [[nodiscard]] DofVector approximate(const FieldFunction& function) const;
  /// The function on this rank's cells, with zero for eliminated components. `u` must have its constraints
  /// distributed.
  [[nodiscard]] PiecewisePolynomial to_piecewise(const DofVector& u) const;

  /// The same for several functions, each given as a row of CellTransfer's. With n components, component c of
  /// row k becomes function k n + c.
  [[nodiscard]] PiecewisePolynomial to_piecewise(const Table& cell_vectors) const;

  /// Whether so many cells are flat that multigrid would stall.
  [[nodiscard]] bool has_flat_cells() const;
  /// Whether an iteration with algebraic multigrid is expected to converge here, and to beat a factorisation.
  [[nodiscard]] bool suits_multigrid() const;
  /// What `linear_algebra::LinearSolver` takes: the constants, and for elasticity the rotations too. Empty,
  /// and so asking for a factorisation, unless `suits_multigrid`.
  [[nodiscard]] std::vector<DofVector> near_null_space() const;
  /// For edge elements alone, in 3D: 1 at the DoFs of the lowest order, and 0 at the others.
  [[nodiscard]] DofVector lowest_order_dofs() const;

private:
  [[nodiscard]] Assembled assemble(FormAssembly assembly) const;
  [[nodiscard]] State state_of(const DofVector& u) const;
  [[nodiscard]] DofVector rotation_about(int axis) const;

  forms::VariationalProblem problem_;
  const Triangulation& triangulation_;
  QuadratureKind quadrature_kind_;
  CompiledForm form_;
  int degree_;
  Assembler assembler_;
  Quadrature quadrature_;
  /// With first derivatives, which is all that most forms need.
  ShapeTables tables_;
  std::optional<CollocationRows> collocation_;
};

} // namespace pinncheck::fem
