#pragma once

#include "measure/time_slabs.h"

// What the data of a problem with time show before any step is taken: where steps must end, and when the
// solution jumps.
namespace pinncheck::evolution {

struct Schedule {
  std::vector<measure::TimeSlab> slabs;
  /// The times at which the solution jumps somewhere, in order. Each is the start of a slab. The initial
  /// values may jump, or disagree with the Dirichlet values or a constraint, and Dirichlet values may be
  /// switched.
  std::vector<double> jump_times = {};
  /// If set, the equations do not smooth one of these jumps: what jumps, as a clause.
  std::optional<std::string> lasting_jump = {};
  /// For so long after a jump, no mesh resolves it pointwise.
  double blind_duration = 0;
  /// The formulation's, or that of a jump from which a shock would start.
  std::optional<forms::Horizon> horizon = {};
  std::vector<std::string> warnings = {};

  /// How long ago the latest jump was; infinite if there was none.
  [[nodiscard]] double time_since_jump(double time) const;
};

/// Collective. A formulation with an obstacle gets slabs only.
Schedule make_schedule(const forms::Formulation& formulation);

/// The components of first order in space whose waves move at speeds that depend on such components. They can
/// form shocks.
std::vector<int> shock_forming_components(const forms::Formulation& formulation);

} // namespace pinncheck::evolution
