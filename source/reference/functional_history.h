#pragma once

#include "reference/approximation.h"
#include "reference/tolerance_loop.h"

// The functionals of a solution with time, at the times of the history.
namespace pinncheck::reference {

/// Whether a time belongs to this stretch, or to an earlier one. The last takes what rounding leaves of the
/// span.
bool is_due(double time, const evolution::Stretch& stretch, const TimeSpan& span);

/// What one pass shows of them. Its first three arguments must outlive it.
class FunctionalHistory {
public:
  /// `span` is that of the pass.
  FunctionalHistory(const forms::Formulation& formulation, const evolution::Schedule& schedule,
                    const measure::Seminorms& seminorms, std::vector<double> times, const TimeSpan& span);

  /// Collective. Stretches must come in order.
  void add(const evolution::Stretch& stretch);

  /// The uncertainty that functional `k` may have at a moment, given its value there.
  using Allowance = std::function<double(int moment, int k, const FunctionalEstimate& value)>;
  /// Two for each functional: on its last value, and on the curve of all.
  [[nodiscard]] std::vector<Demand> demands(const Allowance& allowed) const;

  /// For each time, all functionals. `loop` must have made this pass last.
  [[nodiscard]] std::vector<std::vector<FunctionalEstimate>> estimates(const ToleranceLoop& loop) const;

private:
  [[nodiscard]] std::vector<FunctionalEstimate> of_step(const evolution::Step& step, double time) const;
  [[nodiscard]] std::optional<std::string> absence(int moment, int k) const;
  [[nodiscard]] bool is_known_initially(int k) const;
  [[nodiscard]] double change(int moment, int k) const;

  const forms::Formulation& formulation_;
  const evolution::Schedule& schedule_;
  const measure::Seminorms& seminorms_;
  std::vector<double> times_;
  TimeSpan span_;
  /// For each time so far.
  std::vector<std::vector<FunctionalEstimate>> fine_;
  std::vector<std::vector<FunctionalEstimate>> coarse_;
};

} // namespace pinncheck::reference
