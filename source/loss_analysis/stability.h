#pragma once

#include "loss_analysis/concentration.h"
#include "loss_analysis/error_chain.h"
#include "loss_analysis/generalization.h"
#include "loss_analysis/perturbation.h"
#include "loss_analysis/spread.h"

namespace pinncheck::loss_analysis {

struct StabilitySettings {
  unsigned long long seed = 0;
  /// For a change in the loss.
  double tolerance = 0;
  double confidence = 0;
  /// For each proven supremum.
  double seconds = 0;
  /// The user's own, which comes before the sines.
  std::optional<PerturbationShape> shape = {};
};

/// Where a figure is empty or infinite, `warnings` says why.
struct Stability {
  StabilitySettings settings;
  std::array<loss::LossTerm, 3> terms = {};
  /// For each term, on fresh points and without its weight.
  std::array<double, 3> means = {};
  std::vector<Perturbation> perturbations = {};
  Concentration concentration = {};
  /// For each design, by rising number of points. By quadrature for random points, and else between draws.
  std::array<std::vector<Spread>, 3> spreads = {};
  /// By order. The first is the loss.
  std::array<std::optional<double>, 3> sobolev_losses = {};
  std::optional<UniformBound> uniform = {};
  std::optional<ErrorChain> chain = {};
  reference::JointVerification verification = {};
  /// Estimated, over all fields: in l2, h1, h2 and c0 (the largest of any field), and in the chain's norm.
  std::map<std::string, std::optional<double>> errors = {};
  std::vector<std::string> warnings = {};
};

/// Collective. Every rank draws the same points.
Stability analyze_stability(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                            const StabilitySettings& settings);

} // namespace pinncheck::loss_analysis
