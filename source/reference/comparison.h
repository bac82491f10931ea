#pragma once

// Measures the distance of an approximation from a solution, and says how well the solution must be known for
// that.

#include "measure/integrate.h"
#include "reference/approximation.h"
#include "reference/estimator.h"
#include "reference/norms.h"

namespace pinncheck::reference {

/// The quadrature's own estimate of its error is no bound, so it is doubled.
constexpr double quadrature_safety = 2;
/// Seminorms come from squares, which underflow for numbers below 1.5e-154. So none is known more closely.
constexpr double underflow_floor = 1e-150;
/// A solution whose norm is below this fraction of the error counts as zero: it gets no relative error, and
/// need not be known any better.
constexpr double negligible_solution = 1e-3;

/// The solution that a network is compared with, exact or computed, as seen through one set of seminorms.
struct ReferenceSolution {
  /// This rank's part of the domain.
  std::vector<mesh::Subcell> active_cells;
  /// `Seminorms::rows` of the solution, on one of those cells.
  measure::Integrand rows;
  /// The same on a face of one, with those of the seminorms on the boundary. It is empty if there are none.
  measure::Integrand rows_on_boundary;
  /// Enough Gauss points along an axis for a function like it.
  int n_points = 0;
  /// One for each seminorm.
  std::vector<ErrorEstimate> estimates = {};
  /// How far it may be off beyond `estimates`, relative to its size.
  double relative_defect = 0;
  /// Where the comparison is to look closely: see measure/network_pieces.h.
  std::vector<Point> narrow_peaks = {};
};

/// The result refers to `solution`.
ReferenceSolution reference_of(const measure::Seminorms& seminorms, const fem::Solution& solution, int dim,
                               std::vector<ErrorEstimate> estimates);
/// `defect` is what `check_exact` gave.
ReferenceSolution reference_of(const measure::Seminorms& seminorms, const Approximation& exact,
                               std::vector<mesh::Subcell> active_cells, double defect);

/// Collective. For each seminorm: the error that a reference may have for that of the approximation to be
/// known as promised. It is infinite where the approximation has no such seminorm. It takes one coarse
/// quadrature.
std::vector<double> allowed_errors(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                                   const Approximation& approximation, const ReferenceSolution& solution);

struct MeasuredErrors {
  std::vector<FieldErrors> quantities;
  std::vector<OwnNormError> own_norms;
};

/// Collective. For each quantity of `seminorms`: the errors in those of `norms` that it has. An empty list
/// stands for all.
MeasuredErrors measure_errors(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                              const std::vector<Norm>& norms, const Approximation& approximation,
                              const ReferenceSolution& solution);

/// Collective. Where the errors lie: row m is the square of the error in seminorm m, which must be no
/// maximum.
measure::Partition partition_of_errors(const problem::Problem& problem, const measure::Seminorms& seminorms,
                                       const Approximation& approximation, const ReferenceSolution& solution);

/// The error of a quantity in a norm, from those in all seminorms.
Expected<NormError> norm_error(const measure::Seminorms& seminorms, int quantity, Norm norm,
                               const std::vector<Expected<NormError>>& by_seminorm);

/// The list of `measure_errors` without figures: each norm is absent for this reason.
std::vector<FieldErrors> absent_errors(const problem::Problem& problem, const measure::Seminorms& seminorms,
                                       const std::vector<Norm>& norms, const Absence& absence);

} // namespace pinncheck::reference
