#pragma once

#include "loss/loss.h"

namespace pinncheck::loss_analysis {

/// What the loss does when `delta` times a shape is added to the network, on fixed points.
struct Response {
  double delta = 0;
  /// Measured.
  double change = 0;
  /// S and Q of the bound, and for each term the largest change of a residual over delta.
  double s = 0;
  double q = 0;
  std::array<double, 3> c = {};
  /// The bound's parts from the equations and from the conditions and data, and a bound on the whole from
  /// root mean squares.
  double physics_bound = 0;
  double data_bound = 0;
  double rms_bound = 0;

  [[nodiscard]] double bound() const { return physics_bound + data_bound; }
};

/// One entry for each component. Its largest length is 1.
struct PerturbationShape {
  std::string name;
  Exprs entries;
};

/// Collective. A single entry stands for every component. Throws an InputError if it is zero or unbounded.
PerturbationShape normalized_shape(const problem::Problem& problem, const std::string& name, Exprs entries);

/// Collective. The product of sines with this many half waves across the box round the domain.
PerturbationShape sine_shape(const problem::Problem& problem, int half_waves);

Response respond(const loss::Loss& loss, const std::array<loss::PointGroups, 3>& points,
                 const problem::Ansatz& ansatz, const PerturbationShape& shape, double delta);

struct Perturbation {
  std::string shape;
  /// At an amplitude whose bound is within the tolerance: the largest, for a linear problem.
  Response admissible;
  std::vector<Response> responses;
};

Perturbation perturb(const loss::Loss& loss, const std::array<loss::PointGroups, 3>& points,
                     const problem::Ansatz& ansatz, const PerturbationShape& shape, double tolerance);

} // namespace pinncheck::loss_analysis
