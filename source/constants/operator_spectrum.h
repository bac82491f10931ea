#pragma once

#include "constants/symbol_range.h"
#include "fem/discretization.h"
#include "fem/eigen_solver.h"
#include "fem/linear_solver.h"

namespace pinncheck::constants {

/// One constant in one finite element space.
struct DiscreteConstant : fem::Eigenpair {
  /// What rounding in the matrices may move the value by.
  double rounding = 0;
  /// The size of the terms that cancel in the value, if it is near zero.
  double terms = 0;
};

/// An operator's discrete constants in one finite element space. All methods are collective.
///
/// With K the form's matrix and N the norm's: alpha is the least eigenvalue of ((K + K^T)/2, N), and
/// continuity and inf-sup are the extreme singular values of N^(-1/2) K N^(-1/2).
class OperatorSpectrum {
public:
  /// A nonlinear problem is linearised at `state`.
  OperatorSpectrum(const fem::Discretization& discretization, EnergyNorm norm,
                   const fem::FieldFunction& state, const SymbolRange& symbol);

  [[nodiscard]] bool is_symmetric() const { return operator_.is_symmetric; }
  /// Whether a constant in some component meets the essential conditions.
  [[nodiscard]] bool admits_constants() const { return !constants_.empty(); }

  /// At a saddle point: that of the block without the multipliers. `least_reaction` speeds up the iteration.
  [[nodiscard]] DiscreteConstant alpha(double least_reaction) const;
  [[nodiscard]] DiscreteConstant continuity();
  /// At a saddle point: that of the constraint, with the multipliers in L2 and without their constants.
  [[nodiscard]] DiscreteConstant inf_sup();
  /// The Laplacian's least eigenvalue under the essential conditions, constants aside.
  [[nodiscard]] DiscreteConstant laplacian() const;

private:
  [[nodiscard]] DiscreteConstant constraint_inf_sup();
  [[nodiscard]] fem::LinearMap gram() const;
  [[nodiscard]] fem::LinearMap schur_preconditioner();
  /// It is `exact`, or may be a cycle of multigrid.
  fem::LinearMap inverse_gram(bool exact);
  /// The projection that takes the mean out of each of `constants_`, and its transpose.
  [[nodiscard]] fem::DofVector without_means(fem::DofVector x) const;
  [[nodiscard]] fem::DofVector without_sums(fem::DofVector load) const;
  [[nodiscard]] DiscreteConstant with_rounding(const fem::Eigenpair& pair) const;

  const fem::Discretization& discretization_;
  EnergyNorm norm_;
  SymbolRange symbol_;
  /// That of the L2 part in `gram_`: see `mass_weight`.
  double weight_;
  fem::Matrix operator_;
  fem::Matrix gram_;
  std::unique_ptr<fem::LinearSolver> gram_solver_;
  /// The free unknowns of the components with a flux, and those of the multipliers.
  fem::DofVector leading_;
  fem::DofVector multipliers_;
  std::vector<fem::DofVector> constants_;
  std::vector<fem::DofVector> multiplier_constants_;
  /// In h1: the mass matrix times each of `constants_`. On a small domain the mass matrix is lost in the
  /// rounding of the stiffness matrix, and with it the norm of a constant. So constants are split off.
  std::vector<fem::DofVector> masses_;
};

} // namespace pinncheck::constants
