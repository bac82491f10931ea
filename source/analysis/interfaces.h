#pragma once

#include "analysis/residuals.h"

namespace pinncheck {

/// The jump in the normal flux of `ansatz` where a coefficient or its own gradient jumps: the part of the
/// residual that no point inside a cell sees. One entry for each pair of regions, and one for all jumps of a
/// coefficient inside cells.
std::vector<Misfit> flux_jumps(const Problem& problem, const Regularity& regularity, const Ansatz& ansatz);

/// What must agree across a period: the values and the normal fluxes. Multipliers count through the flux.
Exprs periodic_rows(const Problem& problem);

/// The copies of points on a period's first part.
Sample periodic_twin(const Domain& domain, const Period& period, const Sample& at);

/// The differences of those rows.
class PeriodicMisfit {
public:
  PeriodicMisfit(const Problem& problem, const Ansatz& ansatz);

  /// `at` lies on the period's first part.
  Table operator()(const Period& period, const Sample& at) const;

private:
  const Domain& domain_;
  Formula formula_;
};

} // namespace pinncheck
