#pragma once

// The way into this folder: solves a problem with one degree on one triangulation.

#include "fem/piecewise.h"
#include "fem/triangulation.h"
#include "forms/formulation.h"
#include "linear_algebra/solver_errors.h"

namespace pinncheck::fem {

struct Solution {
  /// On this rank's active cells. A component of the constant null space has mean zero, unless a condition
  /// fixes its constant.
  PiecewisePolynomial fields;
  int degree = 0;
  /// Over all ranks, constrained ones included.
  long long n_dofs = 0;
  /// An estimate of the relative error that solving left in the DoFs.
  double algebraic_error = 0;
  /// For each of the formulation's `singular_components`: the uniform source by which its data miss being
  /// compatible.
  std::vector<double> compatibility_defects = {};
  /// If asked for: the linearised problem's response to a fixed irregular load. It converges under refinement
  /// exactly if that problem is not singular, even where the true load happens to miss the null vector.
  std::optional<PiecewisePolynomial> probe = {};
  /// Those of the matrix-free solver, or zero if another was used.
  int iterations = 0;
  /// For each component: the size that its rounding is relative to. That is its largest mean on a cell, or
  /// what the other components induce in it if that is more.
  std::vector<double> amplitudes = {};
  /// For each block of equations, what the load of `probe` was divided by. Empty if by nothing.
  std::vector<double> probe_divisors = {};
  /// Whether Newton's method found it only from one of `SolveSettings::further_starts`.
  bool is_from_further_start = false;
};

struct SolveSettings {
  /// Where Newton's method starts on a nonlinear problem. If empty, from [initial], or else from zero.
  FieldFunction start = {};
  /// Whether it may raise the data step by step if it stalls. That may lead away from the solution near
  /// `start`.
  bool continuation = true;
  /// Whether to compute `Solution::probe`.
  bool wants_probe = false;
  /// Whether to assemble with Gauss-Lobatto quadrature, which notices a jump in the data near a cell's
  /// boundary.
  bool uses_gauss_lobatto = false;
  /// Those of an earlier solution, if the probes are to be compared. Otherwise they are chosen.
  std::optional<std::vector<double>> probe_divisors = {};
  /// With `continuation`: where it starts if that fails too, after a start that the conditions suggest.
  std::vector<FieldFunction> further_starts = {};
};

/// Collective. Solves `forms::stabilized_problem`, so the formulation must have no obstacle. `triangulation`
/// must be one for its blocks.
///
/// Throws `linear_algebra::SingularMatrix`, `linear_algebra::OutOfMemory` or NoConvergence if there is no
/// solution to be had, and an InputError if the data are not finite.
Solution solve_on(const forms::Formulation& formulation, const Triangulation& triangulation, int degree,
                  const SolveSettings& settings = {});

/// Collective. For each component: the largest magnitude of its mean over the unit coordinates of an active
/// cell.
std::vector<double> largest_means(const problem::Problem& problem, const PiecewisePolynomial& fields);

/// Collective. What must be taken off a component of the constant null space for its gauge to have mean zero
/// over the faces where that holds, or to vanish at its point. With no gauge, it is the component's mean over
/// the domain. A gauge may depend on the `time`.
double offset_from_gauge(const forms::Formulation& formulation, int component,
                         const PiecewisePolynomial& fields, double time = 0);

/// The components of the constant null space whose constant no condition fixes. They are compared without
/// their mean.
std::vector<int> mean_free_components(const forms::Formulation& formulation);

} // namespace pinncheck::fem
