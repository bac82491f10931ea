#pragma once

#include "measure/residuals.h"

/// The residuals that live between two cells: the jump of the normal flux at an interface, and the
/// differences between a periodic face and its copy. No point inside a cell sees them.
namespace pinncheck::measure {

/// The norms of the jump in the normal flux of `ansatz`, where a coefficient or the gradient of the ansatz
/// jumps. There is one entry for each pair of regions, by name. Jumps of a coefficient inside cells get one
/// more entry, which has no L2 norm. The list is empty if the problem has no weak form. It is not collective:
/// every rank measures all jumps.
std::vector<ResidualNorms> flux_jumps(const forms::Formulation& formulation, const Regularity& regularity,
                                      const problem::Ansatz& ansatz, std::optional<double> time = {});

/// Likewise for the jump in its values, which a model of several networks has.
std::vector<ResidualNorms> value_jumps(const problem::Problem& problem, const problem::Ansatz& ansatz,
                                       std::optional<double> time = {});

/// The same two for a problem with time, by a fixed quadrature over its interval.
std::vector<ResidualNorms> flux_jumps_over_time(const forms::Formulation& formulation,
                                                const problem::Ansatz& ansatz);
std::vector<ResidualNorms> value_jumps_over_time(const problem::Problem& problem,
                                                 const problem::Ansatz& ansatz);

/// What must agree between a face of a period and its copy: for each component its value, then its normal
/// flux, or for an equation of order three or four its lower normal derivatives. A multiplier's value is left
/// out, since it counts through the others' fluxes. A problem with no weak form has values only.
Exprs periodic_rows(const forms::Formulation& formulation);
/// Those, and then the conditions that were typed for either part, each as a row that vanishes on the other.
Exprs periodic_rows(const forms::Formulation& formulation, const mesh::Period& period);

/// The index in `Mesh::periods` of the period on whose first part `face` lies, if there is one. The face must
/// lie in a face of its coarse cell.
std::optional<int> period_of(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& face);

/// The copies of `points`, which lie on the period's first part. They keep the normals of the originals, so
/// that fluxes can be subtracted. Only what expressions read is moved: positions and regions.
mesh::MappedPoints periodic_copy(const mesh::CoarseMesh& coarse_mesh, const mesh::Period& period,
                                 const mesh::MappedPoints& points);

/// Evaluates by how much an ansatz fails to be periodic. The formulation must outlive it.
class PeriodicResidual {
public:
  PeriodicResidual(const forms::Formulation& formulation, const problem::Ansatz& ansatz);

  /// The `periodic_rows` at `points`, which lie on the period's first part, less those at their copies.
  Table operator()(const mesh::Period& period, const mesh::MappedPoints& points) const;

private:
  const mesh::CoarseMesh& coarse_mesh_;
  /// For each period.
  std::vector<problem::Formula> formulas_;
};

} // namespace pinncheck::measure
