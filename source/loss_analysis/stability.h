#pragma once

#include "loss_analysis/concentration.h"
#include "loss_analysis/error_chain.h"
#include "loss_analysis/generalization.h"
#include "loss_analysis/perturbation.h"
#include "loss_analysis/spread.h"
#include "reference/any_verifier.h"

/// Runs every analysis of this folder on one network, for `pinncheck stability`. docs/stability.md describes
/// the results.
namespace pinncheck::loss_analysis {

struct StabilitySettings {
  /// Decides all random points.
  unsigned long long seed = 0;
  /// The change of the loss that is allowed, under a perturbation or between draws. It must be positive.
  double tolerance = 0;
  /// The probability with which each probabilistic bound holds. It must lie strictly between 0 and 1.
  double confidence = 0;
  /// The time limit of each proof of a supremum.
  double seconds = 0;
  /// The user's shape, which comes before the sines.
  std::optional<PerturbationShape> shape = {};
};

/// The standard deviation of the loss between draws, with so many points in the residual term.
struct Spread {
  int n_points = 0;
  std::optional<double> deviation = {};
};

/// The Sobolev loss of one order s, beside the error that it is meant to control.
struct SobolevLoss {
  int order = 0;
  /// On fresh points.
  std::optional<double> value = {};
  /// The estimated error in H^s, over all fields.
  std::optional<double> error = {};
};

/// Where a figure is empty or not finite, `warnings` says why.
struct Stability {
  StabilitySettings settings;
  std::vector<loss::LossTerm> terms = {};
  /// On fresh random points: each term without its weight, and the loss.
  loss::ByTerm<double> mean_squares = {};
  double total_loss = 0;
  /// On the same points: the user's shape if there is one, then the sines by rising frequency.
  std::vector<Perturbation> perturbations = {};
  Concentration concentration = {};
  /// By rising number of points. They are estimated by quadrature for random points, and else measured. All
  /// designs have the same numbers of points, but the random one has one more.
  std::map<loss::Design, std::vector<Spread>> spreads = {};
  /// By rising order. That of order 0 is the loss itself.
  std::vector<SobolevLoss> sobolev_losses = {};
  /// A bound on the largest error, which holds with the confidence.
  std::optional<UniformBound> uniform_bound = {};
  std::optional<ErrorChain> chain = {};
  /// The comparison with a reference solution, which all estimated errors come from.
  reference::Comparison comparison = {};
  /// The largest error of any field, and the error of all fields in the chain's norm.
  std::optional<double> c0_error = {};
  std::optional<double> chain_error = {};
  std::vector<std::string> warnings = {};
};

/// Collective. Every rank draws the same points. Throws a ComputationError if the loss is not finite on them.
Stability analyze_stability(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                            const StabilitySettings& settings);

} // namespace pinncheck::loss_analysis
