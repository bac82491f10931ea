#pragma once

/// What the refinement loops for stationary problems and for time share: judging a surrogate, and keeping the
/// best.

#include "proof/reconstruction/distances.h"

namespace pinncheck::proof {

/// What a theorem makes of one surrogate.
struct Assessment {
  /// The weighted size of its terms. It steers only.
  double size = HUGE_VAL;
  Expected<SurrogateErrors> errors = {};
};

/// All its functions are collective.
class BestSurrogate {
public:
  /// The arguments must outlive it.
  BestSurrogate(const std::vector<Distance>& distances, const problem::Ansatz& ansatz,
                const enclosure::Stopping& stopping);

  /// When refinement must end, so as to leave time for the distances.
  [[nodiscard]] std::chrono::steady_clock::time_point deadline() const { return deadline_; }

  /// Encloses the terms of a surrogate to a precision, as `sizes_by_cell` does, and applies the theorem.
  using Assess = std::function<Assessment(const Surrogate&, double precision)>;

  /// Assesses a surrogate, and keeps it if it is the best so far. `label` describes it for the progress line.
  void consider(Surrogate surrogate, const Assess& assess, const std::string& label);

  /// Of the last surrogate: by what factor its errors should fall, and by what factor its terms have fallen.
  [[nodiscard]] double shortfall() const { return shortfall_; }
  [[nodiscard]] double gain() const { return gain_; }
  /// Whether it met its goals, or several in a row have gained little or had a hypothesis fail; or whether
  /// there is no time for another. The work on the last one began at `start`.
  [[nodiscard]] bool is_done(std::chrono::steady_clock::time_point start) const;

  /// The bounds from the best one. `failure` is what ended the refinement early, if anything did.
  [[nodiscard]] ErrorBounds bounds(const std::optional<std::string>& failure) const;

private:
  /// Sets `shortfall_` and `precision_`.
  void judge(const Surrogate& surrogate, const Assessment& assessment);

  const std::vector<Distance>& distances_;
  const problem::Ansatz& ansatz_;
  enclosure::Stopping stopping_;
  std::chrono::steady_clock::time_point deadline_;
  Surrogate best_;
  Assessment best_assessment_;
  double precision_ = HUGE_VAL;
  double shortfall_ = HUGE_VAL;
  double last_size_ = HUGE_VAL;
  double gain_ = HUGE_VAL;
  int n_idle_ = 0;
  int n_failed_ = 0;
};

} // namespace pinncheck::proof
