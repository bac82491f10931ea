#pragma once

#include <pinncheck/expected.h>
#include <pinncheck/monitor.h>
#include <pinncheck/network.h>
#include <pinncheck/problem.h>

namespace pinncheck {

struct LossStabilityOptions {
  unsigned long long seed = 0;
  /// For a change in the loss.
  double tolerance = 1e-3;
  double confidence = 0.95;
  /// An expression to perturb the network by: a scalar, or a list with one entry for each component.
  std::string shape = {};
  /// In seconds, for each proven supremum.
  double time_limit = 60;
  Monitor monitor = {};
};

/// The main figures of `pinncheck stability`. `to_json` gives all of them.
struct LossStability {
  /// Measured on fresh random points.
  double loss = 0;
  /// Probabilistic: how far that may lie from its expectation, by McDiarmid's and by Bernstein's inequality.
  /// Each alone holds with the confidence.
  Expected<double> mcdiarmid_deviation = {};
  Expected<double> bernstein_deviation = {};
  /// Probabilistic: a bound on the largest error.
  Expected<double> c0_bound = {};
  /// Estimated: the largest error.
  Expected<double> c0_error = {};
  std::vector<std::string> warnings = {};

  /// For the library's own use: all that the reports show. It holds a reference solution, so reset it to keep
  /// many results. `to_json` needs it.
  struct Details;
  std::shared_ptr<const Details> details = {};
};

/// Collective. Throws a ComputationError if the loss is not finite.
LossStability analyze_loss(const Problem& problem, const Network& network,
                           const LossStabilityOptions& options = {});

/// With the keys of `pinncheck stability --json`, for a result of `analyze_loss` as it was returned.
std::string to_json(const LossStability& stability);

} // namespace pinncheck
