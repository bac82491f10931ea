#pragma once

// Follows the errors of one network through its training.

#include "api/reference_data.h"
#include "reference/error_sample.h"

namespace pinncheck::api {

/// Most calls take the errors from a kept sample of points. One in a while refines the reference, measures in
/// full, and draws the sample anew. It runs on one rank.
class ErrorTracker {
public:
  /// `norms` are as in VerifyRequest.
  ErrorTracker(std::shared_ptr<Reference> reference, std::vector<Norm> norms);

  struct Tracked {
    /// With a sample, or if one could serve, it has the errors of the fields and no other figures.
    Verification verification;
    /// Empty if the errors were measured in full.
    std::optional<int> n_sample_points = {};
  };

  Tracked operator()(const Network& network);
  /// Has the next call measure in full.
  void start_anew() { kept_.reset(); }

  [[nodiscard]] const Reference& reference() const { return *reference_; }

private:
  /// From the last full measurement.
  struct Kept {
    Network network;
    Verification verification;
    reference::ErrorSample sample;
    /// The sample's figures for that network.
    reference::SampledFigures figures = {};
  };

  Verification measure_in_full(const Network& network);

  std::shared_ptr<Reference> reference_;
  std::vector<Norm> norms_;
  std::optional<Kept> kept_;
};

/// Collective. `Reference::refine_for`, but if there is no solution it leaves the reason to the
/// verifications: their residuals are still worth having.
void refine_if_solvable(Reference& reference, const std::vector<Network>& networks,
                        const std::vector<Norm>& norms = {});

} // namespace pinncheck::api
