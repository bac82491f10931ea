#pragma once

// An operator's constants in one finite element space, as eigenvalues of its matrices.

#include "constants/symbol_range.h"
#include "fem/discretization.h"
#include "linear_algebra/eigen_solver.h"
#include "linear_algebra/linear_solver.h"

namespace pinncheck::constants {

/// One constant in one space, with the function that attains it.
struct DiscreteConstant : linear_algebra::Eigenpair {
  /// What rounding in the matrices may move the value by.
  double rounding = 0;
  /// The size of the terms that cancel in the value, against which it may count as zero. Zero if not
  /// computed.
  double terms = 0;
};

/// With the form's matrix K and the norm's Gram matrix N, the coercivity constant alpha is the smallest
/// eigenvalue of ((K + K^T) / 2, N). The continuity and inf-sup constants are the largest and the smallest
/// singular value of N^(-1/2) K N^(-1/2).
///
/// All methods that compute are collective. They throw `linear_algebra::OutOfMemory` if a factorisation does
/// not fit.
class OperatorSpectrum {
public:
  /// `discretization` must be of the `forms::galerkin_problem` of `formulation`, and both must outlive this
  /// object. A nonlinear problem is linearised at `state`. `symbol` says where eigenvalues accumulate.
  OperatorSpectrum(const forms::Formulation& formulation, const fem::Discretization& discretization,
                   Norm norm, const fem::FieldFunction& state, const SymbolRange& symbol);

  [[nodiscard]] bool is_symmetric() const { return operator_.is_symmetric(); }

  /// At a saddle point it is that of the block without the multipliers. `min_reaction`, the smallest
  /// coefficient of order zero, only speeds up the iteration.
  [[nodiscard]] DiscreteConstant alpha(double min_reaction) const;
  [[nodiscard]] DiscreteConstant continuity();
  /// At a saddle point it is that of the constraint, with the multipliers in L2 and without their constant
  /// null space. For a singular matrix it is zero, with no vector.
  [[nodiscard]] DiscreteConstant inf_sup();
  /// The Laplacian's smallest eigenvalue under the essential conditions, constant functions aside. It gives
  /// the Poincaré constant.
  [[nodiscard]] DiscreteConstant laplacian() const;

private:
  using DofVector = linear_algebra::DofVector;
  using LinearMap = linear_algebra::LinearMap;

  /// A constant function in H1. On a small domain the mass matrix M is lost in the rounding of the stiffness
  /// matrix, and with it the norm of a constant. So N treats these apart from the functions of mean zero.
  struct SplitConstant {
    DofVector function;
    /// M times the function: its inner product with x is the integral of that component of x.
    DofVector integral;
    double volume = 0;
  };

  enum class Inverse { exact, approximate };

  /// Sorts a block's free DoFs and its constant function into the members below.
  void add_block(int block, const DofVector& free_dofs);
  /// The projection that takes the means of `split_constants_` out of a function, and its transpose.
  [[nodiscard]] DofVector without_means(DofVector x) const;
  [[nodiscard]] DofVector without_totals(DofVector load) const;
  /// N and its inverse. The approximate one may be a cycle of multigrid.
  [[nodiscard]] LinearMap gram() const;
  [[nodiscard]] LinearMap inverse_gram(Inverse inverse);
  [[nodiscard]] LinearMap approximate_inverse(const linear_algebra::Matrix& matrix) const;
  /// The Gram matrix of a norm, with a weight on its L2 part.
  [[nodiscard]] linear_algebra::Matrix gram_matrix(Norm norm, double l2_weight = 1) const;
  [[nodiscard]] DiscreteConstant with_rounding(const linear_algebra::Eigenpair& pair) const;
  [[nodiscard]] LinearMap schur_preconditioner();
  [[nodiscard]] DiscreteConstant constraint_inf_sup();
  [[nodiscard]] DiscreteConstant smallest_singular_value();

  const forms::Formulation& formulation_;
  const fem::Discretization& discretization_;
  Norm norm_;
  SymbolRange symbol_;
  double diameter_;
  /// That of the L2 part in `gram_`. It is 1 but in H(curl) on a small domain.
  double l2_weight_;
  /// K and N.
  linear_algebra::Matrix operator_;
  linear_algebra::Matrix gram_;
  /// Made when it is first needed.
  std::unique_ptr<linear_algebra::LinearSolver> gram_solver_;
  /// 1 at the free DoFs of the multipliers, and at those of the other blocks.
  DofVector multiplier_mask_;
  DofVector primal_mask_;
  /// The constant functions that the space admits in a primal component, and those of the multipliers that
  /// are in the null space.
  std::vector<DofVector> constant_functions_;
  std::vector<DofVector> multiplier_constants_;
  /// In H1 one for each of `constant_functions_`, and else none.
  std::vector<SplitConstant> split_constants_;
};

} // namespace pinncheck::constants
