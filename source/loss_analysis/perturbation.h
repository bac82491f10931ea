#pragma once

#include "loss/loss.h"

/// How the loss moves, on fixed points, when delta times a function is added to the network's fields. No
/// constant bounds that for all functions: under u'', sin(k pi x) grows by (k pi)^2. So each result is for
/// one named *shape*. The bounds and their symbols are those of inequalities.h.
namespace pinncheck::loss_analysis {

struct PerturbationShape {
  /// What to call it in a report.
  std::string name;
  /// One function of position and time for each component. The maximum of their Euclidean length is 1, as
  /// estimated.
  Exprs entries;
};

/// Collective. Scales `entries` to a shape. A single entry stands for every component. Throws an InputError
/// if they are zero or unbounded.
PerturbationShape normalized_shape(const problem::Problem& problem, const std::string& name, Exprs entries);

/// Collective. The product of sines with this many half waves along each axis of the domain's bounding box.
/// For ODEs it is a cosine over the interval of time.
PerturbationShape sine_shape(const problem::Problem& problem, int half_waves);

/// The change of the loss at one amplitude, beside its bounds.
struct Response {
  double delta = 0;
  /// The absolute value of the change, as measured.
  double change = 0;
  /// S, Q and C_t of `perturbation_bound`, measured at this amplitude. C_t is the largest change of term t's
  /// residual at a point, over delta. It is zero for a term with no points.
  double s = 0;
  double q = 0;
  loss::ByTerm<double> c = {};
  /// The parts of 2 delta S + delta^2 Q from the residual term, and from all others.
  double physics_bound = 0;
  double data_bound = 0;
  /// The second bound on the whole change, from root mean squares.
  double rms_bound = 0;

  [[nodiscard]] double bound() const { return physics_bound + data_bound; }
};

/// `delta` must be positive. The figures are not finite if a residual is not, before or after the change.
Response response_to(const loss::Loss& loss, const loss::ByTerm<loss::PointGroups>& points,
                     const problem::Ansatz& ansatz, const PerturbationShape& shape, double delta);

/// All that is found for one shape.
struct Perturbation {
  std::string shape_name;
  /// At an amplitude whose bound is within the tolerance. For a linear problem it is the largest, to 1%. Its
  /// `delta` is infinite if the loss does not see the shape.
  Response admissible = {};
  /// At amplitudes from 1e-5 to 0.1, but for those at which the loss is not finite.
  std::vector<Response> responses = {};
};

/// `tolerance` is the change of the loss that is allowed. Throws a ComputationError if the loss is not finite
/// at any amplitude.
Perturbation analyze_perturbation(const loss::Loss& loss, const loss::ByTerm<loss::PointGroups>& points,
                                  const problem::Ansatz& ansatz, const PerturbationShape& shape,
                                  double tolerance);

} // namespace pinncheck::loss_analysis
