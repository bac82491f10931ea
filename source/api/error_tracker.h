#pragma once

// Follows the errors of one network through its training.

#include "api/reference_data.h"
#include "reference/error_sample.h"
#include "reference/requirements.h"

namespace pinncheck::api {

/// Most calls take the errors from a kept sample of points. One in a while refines the reference, measures in
/// full, and draws the sample anew. It runs on one rank.
class ErrorTracker {
public:
  /// `norms` are as in VerifyRequest.
  ErrorTracker(std::shared_ptr<Reference> reference, std::vector<Norm> norms);

  struct Tracked {
    /// If a sample could serve, it has only the errors of the fields, unless a limit is on another figure.
    Verification verification;
    /// Empty if the errors were measured in full.
    std::optional<int> n_sample_points = {};
    /// Whether there are limits, and all are met. A training may end on this, so it never rests on a sample.
    bool is_within_limits = false;
  };

  Tracked operator()(const Network& network, const std::vector<reference::Requirement>& limits);

  [[nodiscard]] const Reference& reference() const { return *reference_; }

private:
  /// From the last full measurement.
  struct Kept {
    Network network;
    Verification verification;
    std::map<int, Point> jumps;
    reference::ErrorSample sample;
    /// The sample's figures for that network.
    reference::SampledFigures figures = {};
  };

  /// Nothing if the sample does not serve this network.
  [[nodiscard]] std::optional<Tracked> from_sample(const Network& network) const;
  void draw_sample(const Network& network, const Verification& verification);

  std::shared_ptr<Reference> reference_;
  std::vector<Norm> norms_;
  std::optional<Kept> kept_;
};

} // namespace pinncheck::api
