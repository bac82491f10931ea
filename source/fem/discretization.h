#pragma once

#include "fem/assembler.h"
#include "fem/piecewise.h"
#include "fem/triangulation.h"
#include "fem/weak_form.h"
#include "support/errors.h"

namespace pinncheck::fem {

/// An integrand that is NaN or infinite somewhere.
class NotFinite : public ComputationError {
public:
  using ComputationError::ComputationError;
};

/// A problem's finite element space with its essential conditions, on a forest that must stay as it is.
/// All methods are collective.
class Discretization {
public:
  /// `sees_rims` swaps the Gauss rule for one that notices a jump near the rim of a leaf.
  Discretization(const forms::Formulation& formulation, const Triangulation& triangulation, int degree,
                 bool sees_rims = false);

  [[nodiscard]] const forms::Formulation& formulation() const { return formulation_; }
  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] const Assembler& assembler() const { return assembler_; }
  [[nodiscard]] int degree() const { return degree_; }
  [[nodiscard]] DofVector zero() const { return DofVector(space_.n_locally_owned_dofs); }

  /// The form's value at `state` for each test function.
  [[nodiscard]] DofVector residual(const WeakForm& form, const DofVector& state) const;
  /// The same at any function less `shift`.
  [[nodiscard]] DofVector residual(const WeakForm& form, const FieldFunction& state,
                                   const DofVector& shift) const;

  /// The Jacobian at `state`, and two vectors: the residual, and its derivative along `lift`, which need not
  /// vanish where the unknowns are constrained.
  [[nodiscard]] Assembled linearize(const WeakForm& form, const DofVector& state,
                                    const DofVector& lift) const;
  /// The Jacobian at any function, or at zero if `state` is empty.
  [[nodiscard]] Matrix jacobian(const WeakForm& form, const FieldFunction& state = {}) const;

  /// Coefficients near `fields`, which need not meet the constraints.
  [[nodiscard]] DofVector approximate(const FieldFunction& fields) const;
  [[nodiscard]] PiecewisePolynomial to_piecewise(const DofVector& u) const;

  /// 1 at each unknown of a block, and 0 elsewhere.
  [[nodiscard]] DofVector indicator(int block) const;
  /// Whether many leaves are far thinner than they are long. Multigrid does not converge on those.
  [[nodiscard]] bool has_flat_cells() const;
  /// What multigrid needs to know of the space; nothing where a factorisation is better.
  [[nodiscard]] std::vector<DofVector> multigrid_modes() const;

private:
  using State = std::function<Jets(int leaf, const ShapeTables&, const ShapeValues&)>;
  [[nodiscard]] Assembled assemble(const WeakForm& form, const State& state, bool with_matrix,
                                   const Table* lift) const;

  const forms::Formulation& formulation_;
  int degree_;
  Space space_;
  Assembler assembler_;
  Quadrature rule_;
  ShapeTables tables_;
};

} // namespace pinncheck::fem
