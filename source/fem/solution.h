#pragma once

#include "fem/piecewise.h"
#include "fem/triangulation.h"
#include "forms/formulation.h"

namespace pinncheck::fem {

/// The finite element solution of one degree on one forest.
struct Solution {
  /// A floating component has mean zero, unless a condition fixes its constant.
  PiecewisePolynomial fields;
  int degree = 0;
  long long n_dofs = 0;
  /// The relative error that solving left in the coefficients.
  double algebraic_error = 0;
  /// For each floating component: the uniform source by which its data miss being compatible.
  std::vector<double> compatibility_defects = {};
  /// The linearised problem's response to a fixed irregular load. It settles under refinement exactly if that
  /// problem is not singular, whatever the true load.
  std::optional<PiecewisePolynomial> probe = {};
  /// Those that a solver without a matrix took.
  int iterations = 0;
  /// For each component: the size that its rounding is relative to. That is its largest mean on a leaf, or
  /// what the other components drive in it if that is more.
  std::vector<double> amplitudes = {};
  /// What the load of `probe` was divided by, for each block of equations. Empty if by nothing.
  std::vector<double> probe_divisors = {};
};

struct SolveSettings {
  /// Where a nonlinear problem starts; if empty, from [initial] or zero.
  FieldFunction start = {};
  bool continuation = true;
  bool wants_probe = false;
  /// See `Discretization`.
  bool uses_gauss_lobatto = false;
  /// Those of an earlier solution, if the probes are to be compared. Otherwise they are chosen.
  std::optional<std::vector<double>> probe_divisors = {};
};

/// Collective. Throws SingularMatrix, NoConvergence or OutOfMemory if there is no solution to be had.
Solution solve_on(const forms::Formulation& formulation, const Triangulation& triangulation, int degree,
                  const SolveSettings& settings = {});

/// Collective. For each component: the largest size of its mean on a leaf.
std::vector<double> largest_means(const problem::Problem& problem, const PiecewisePolynomial& fields);

/// The floating components whose constant no condition fixes. They are compared without their mean.
std::vector<int> mean_free_components(const forms::Formulation& formulation);

} // namespace pinncheck::fem
