#pragma once

#include "measure/residuals.h"

namespace pinncheck::measure {

/// The jump in the normal flux of `ansatz` where a coefficient or its own gradient jumps: the part of the
/// residual that no point inside a cell sees. One entry for each pair of regions, and one for all jumps of a
/// coefficient inside cells.
std::vector<ResidualNorms> flux_jumps(const forms::Formulation& formulation, const Regularity& regularity,
                                      const problem::Ansatz& ansatz);

/// What must agree across a period: the values and the normal fluxes. Multipliers count through the flux.
Exprs periodic_rows(const forms::Formulation& formulation);

/// The copies of points on a period's first part.
mesh::MappedPoints periodic_twin(const mesh::CoarseMesh& coarse_mesh, const mesh::Period& period,
                                 const mesh::MappedPoints& at);

/// The differences of those rows.
class PeriodicResidual {
public:
  PeriodicResidual(const forms::Formulation& formulation, const problem::Ansatz& ansatz);

  /// `at` lies on the period's first part.
  Table operator()(const mesh::Period& period, const mesh::MappedPoints& at) const;

private:
  const mesh::CoarseMesh& coarse_mesh_;
  problem::Formula formula_;
};

} // namespace pinncheck::measure
