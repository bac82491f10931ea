#pragma once

#include "constants/convergence.h"
#include "constants/energy_norm.h"
#include "fem/piecewise.h"
#include "fem/triangulation.h"

namespace pinncheck::constants {

/// Where a nonlinear problem is linearised. `state` must be known on the forest's leaves.
struct Linearization {
  std::shared_ptr<fem::Triangulation> triangulation = {};
  fem::FieldFunction state = {};
};

/// One row of the refinement table.
struct Level {
  long long n_dofs = 0;
  int degree = 0;
  double alpha = 0;
};

/// Each figure is empty if it does not exist or did not converge, and so is a verdict that lies within the
/// error; `warnings` says why.
struct Constants {
  EnergyNorm norm = EnergyNorm::h1;
  std::vector<Level> levels = {};
  std::optional<Estimated> alpha = {};
  /// What rounding may move alpha by.
  double rounding = 0;
  /// The best guess at alpha, even where that has no figure. It may be infinite, or NaN if there is none.
  double alpha_guess = NAN;
  std::optional<bool> is_coercive = {};
  /// Proven.
  std::optional<double> alpha_lower = {};
  std::optional<Estimated> continuity = {};
  std::optional<Estimated> inf_sup = {};
  std::optional<bool> is_well_posed = {};
  std::optional<Estimated> poincare = {};
  std::optional<Estimated> embedding = {};
  /// The function that minimises a(v, v) / |v|^2 on the finest mesh.
  fem::PiecewisePolynomial mode = {};
  std::vector<std::string> warnings = {};
};

enum class Effort {
  /// One discrete alpha, of low degree on the forest as it is.
  coarse_estimate,
  /// alpha, extrapolated.
  alpha,
  all
};

/// Collective.
Constants compute_constants(const forms::Formulation& formulation, EnergyNorm norm, const Linearization& at,
                            Effort effort);

} // namespace pinncheck::constants
