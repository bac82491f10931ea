#pragma once

#include "constants/symbol_range.h"
#include "fem/discretization.h"
#include "fem/eigen_solver.h"
#include "fem/linear_solver.h"

namespace pinncheck {

/// An operator's discrete constants in one finite element space. All methods are collective.
///
/// With K the form's matrix and N the norm's: alpha is the least eigenvalue of ((K + K^T)/2, N), and
/// continuity and inf-sup are the extreme singular values of N^(-1/2) K N^(-1/2).
class OperatorSpectrum {
public:
  /// A nonlinear problem is linearised at `state`.
  OperatorSpectrum(const Discretization& discretization, EnergyNorm norm, const FieldFunction& state,
                   const SymbolRange& symbol);

  [[nodiscard]] bool is_symmetric() const { return operator_.is_symmetric; }
  /// Whether a constant in some component meets the essential conditions.
  [[nodiscard]] bool admits_constants() const { return !constants_.empty(); }

  /// At a saddle point: that of the block without the multipliers.
  [[nodiscard]] Eigenpair alpha() const;
  [[nodiscard]] Eigenpair continuity();
  /// At a saddle point: that of the constraint, with the multipliers in L2 and without their constants.
  [[nodiscard]] Eigenpair inf_sup();
  /// The Laplacian's least eigenvalue under the essential conditions, constants aside.
  [[nodiscard]] Eigenpair laplacian() const;

private:
  [[nodiscard]] Eigenpair constraint_inf_sup();
  LinearMap inverse_gram();

  const Discretization& discretization_;
  SymbolRange symbol_;
  Matrix operator_;
  Matrix gram_;
  std::unique_ptr<LinearSolver> gram_solver_;
  /// The free unknowns of the components with a flux, and those of the multipliers.
  Coefficients leading_;
  Coefficients multipliers_;
  std::vector<Coefficients> constants_;
  std::vector<Coefficients> multiplier_constants_;
};

} // namespace pinncheck
