#pragma once

// A network, or any other ansatz, made ready to be compared with a solution.

#include "fem/piecewise.h"
#include "reference/functional_figures.h"

namespace pinncheck::reference {

struct Approximation {
  /// As it was given. Residuals are measured of this one.
  problem::Ansatz original;
  /// As it is compared: a component that the problem fixes only up to a constant has lost its mean. With
  /// time that mean is a parameter: see `means_at`.
  problem::Ansatz ansatz;
  /// How far those means may be off, together.
  double mean_error = 0;
  /// By field: a point in the window where its values jump, and one where its gradient does.
  std::map<int, Point> jumps = {};
  std::map<int, Point> kinks = {};
  /// Its functionals: with time at each time of the history, and else once.
  std::vector<std::vector<FunctionalEstimate>> functionals = {};

  /// Why it has no such seminorm, as a clause; nothing if it has. The gradient of a network that jumps is
  /// taken piece by piece.
  [[nodiscard]] std::optional<std::string> absence(const measure::Seminorm& seminorm) const;
  /// Moves the errors that were measured so to `FieldErrors::broken_norms`.
  void mark_broken_norms(std::vector<FieldErrors>& errors) const;
};

/// Collective. `seminorms` give the window and the functionals, which with time are taken at `times`.
Approximation make_approximation(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                                 const problem::Ansatz& ansatz, const std::vector<double>& times = {});

/// By field: the first point in the window where its derivatives of this order jump.
std::map<int, Point> find_jumps(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                                const problem::Ansatz& ansatz, int order);

/// The parameters of `Approximation::ansatz` at one time, and how far they may be off together.
struct Means {
  std::vector<double> values = {};
  double error = 0;
};

/// Collective.
Means means_at(const forms::Formulation& formulation, const Approximation& approximation, double time);

/// The times at which to search an ansatz for jumps in space. Without time there is one entry, which is
/// empty.
std::vector<std::optional<double>> instants_to_sample(const problem::Problem& problem,
                                                      const problem::Ansatz& ansatz);

/// The fields of `ansatz`, with derivatives up to `max_order`.
fem::FieldFunction as_function(const problem::Ansatz& ansatz, int max_order = 1);

/// Throws an InputError if the ansatz is NaN or infinite at a sample point of the domain.
void check_finite(const problem::Problem& problem, const problem::Ansatz& ansatz);

} // namespace pinncheck::reference
