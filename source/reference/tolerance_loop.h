#pragma once

#include "evolution/lockstep.h"
#include "reference/hp_loop.h"

#include <map>

// The adaptive loop of a reference with time. Each *pass* solves the whole interval twice in lockstep, and
// sees how much each figure changes from the coarse solution to the fine one. The tolerance falls from pass
// to pass until those changes are small enough.
//
// Let the change d fall as tolerance^a from pass to pass. The fine tolerance is a tenth of the coarse one, so
// with r = 10^-a all further changes add up to d r / (1 - r). The uncertainty is twice that, and at least d
// / 2. It is heuristic, and no bound.
namespace pinncheck::reference {

/// What a pass has found of one figure.
struct Demand {
  /// Figures of one kind converge alike, whatever network they are of. It is not negative.
  int kind = 0;
  /// From the coarse solution to the fine one.
  double change = 0;
  /// The uncertainty that it may have.
  double allowed = HUGE_VAL;
  /// Whether it is known to exist, as the L2 norm of a field does. It is then never given up.
  bool is_essential = false;
  /// The figure itself, if `change` is about the difference of two such values, and not only a bound on it.
  std::optional<double> value = {};
};

struct Assessment {
  std::vector<Demand> demands;
  /// What lies below the tolerance may be lost by both solutions alike. So the loop goes down to this one
  /// too, if that takes little work.
  double wanted_tolerance = HUGE_VAL;
};

/// How the figures of one kind converge.
struct Convergence {
  /// Their uncertainty is this times their change. The default is for a rate that is not known.
  double factor = 2;
  /// Whether the change has hardly fallen over several digits of the tolerance.
  bool is_stalled = false;
};

/// Solves, or replays kept steps.
using Replay = std::function<evolution::PairStatistics(const evolution::StretchVisitor&)>;
/// Collective. It calls `replay` once, which covers `span`, and lets its exceptions pass.
using Assessor = std::function<Assessment(const Replay& replay, const TimeSpan& span)>;

/// A copy goes on from the same point. `run` and `replay` are collective.
class ToleranceLoop {
public:
  /// The first two must outlive it. It solves up to `end` at most. Throws a ComputationError if the
  /// formulation has an obstacle, or the coarse mesh is too large.
  ToleranceLoop(const forms::Formulation& formulation, const evolution::Schedule& schedule, double end,
                Expr window, double max_kept_bytes);

  /// Passes until the demands are met, or rounding or the limit on the work stops it. The last call of
  /// `assess` that returned is the one for the result. If the solution cannot be followed to the end, the
  /// span is cut short. A later call goes on from there. Throws a ComputationError if nothing of the span is
  /// left.
  void run(const Assessor& assess);

  /// The last pass again.
  evolution::PairStatistics replay(const evolution::StretchVisitor& visit) const;

  /// The rest describe the last pass.
  [[nodiscard]] TimeSpan span() const { return {start_, settings_.end}; }
  /// Set if the span was cut short: why, as a clause.
  [[nodiscard]] const std::optional<std::string>& cut_short() const { return cut_short_; }
  /// Set if the demands were not met: why, as a clause.
  [[nodiscard]] const std::optional<std::string>& shortfall() const { return shortfall_; }
  [[nodiscard]] Convergence convergence(int kind) const;
  [[nodiscard]] const evolution::StepperSettings& fine_settings() const { return settings_.fine; }
  [[nodiscard]] const evolution::PairStatistics& statistics() const { return statistics_; }
  /// One for each pass on the present span.
  [[nodiscard]] const std::vector<RefinementCycle>& history() const { return history_; }

private:
  struct Pass {
    /// That of the fine solution; that, times the fraction of its own that the coarse one used, which decides
    /// the changes; and times the fraction that the fine one used, which decides the work.
    double tolerance = 0;
    double used_tolerance = 0;
    double busy_tolerance = 0;
    double work = 0;
    std::vector<Demand> demands = {};
  };

  /// The exponent a of the top of this file, for one demand.
  struct Rate {
    std::optional<double> exponent;
    Convergence convergence = {};
  };

  Assessment make_pass(double tolerance, const Assessor& assess, bool is_resumed);
  [[nodiscard]] evolution::PairSettings settings_for(double tolerance) const;
  [[nodiscard]] Rate rate_of(int demand) const;
  void record_convergence();
  [[nodiscard]] double needed_tolerance(double leniency = 1) const;
  [[nodiscard]] double work_exponent() const;
  [[nodiscard]] double tolerance_for_work(double work) const;
  [[nodiscard]] bool is_leap(double tolerance) const;
  [[nodiscard]] std::optional<double> next_tolerance(double wanted_tolerance, bool is_resumed);
  [[nodiscard]] std::optional<double> after_breakdown(const evolution::Breakdown& breakdown,
                                                      double tolerance);
  void cut_at(const forms::Horizon& horizon, double retreat);

  const forms::Formulation& formulation_;
  const evolution::Schedule& schedule_;
  double start_;
  double max_kept_bytes_;
  /// The work that a further pass may be expected to take.
  double patience_;
  evolution::PairSettings settings_;
  evolution::PairStatistics statistics_;
  /// Null if they do not fit.
  std::shared_ptr<const std::vector<evolution::Stretch>> kept_;
  /// Those of the present call of `run`, on the present span.
  std::vector<Pass> passes_;
  std::vector<RefinementCycle> history_;
  std::map<int, Convergence> convergence_;
  /// Where the last pass broke down, if it did.
  std::optional<double> last_breakdown_;
  /// It shows the solution to be rough.
  bool has_failed_leap_ = false;
  std::optional<std::string> cut_short_;
  std::optional<std::string> shortfall_;
};

} // namespace pinncheck::reference
