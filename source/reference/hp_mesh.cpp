#include "reference/hp_mesh.h"

#include "measure/integrate.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::reference {

HpMesh::HpMesh(const forms::Formulation& formulation, const RefinementLimits& limits)
    : triangulation_(formulation.coarse_mesh(), formulation.form.blocks), limits_(limits),
      degree_(limits.first_degree) {}

HpMesh::HpMesh(const fem::Triangulation& triangulation, const RefinementLimits& limits)
    : triangulation_(triangulation), limits_(limits), degree_(limits.first_degree) {}

Marks HpMesh::no_marks() const {
  return Marks(active_cells().size(), false);
}

Marks HpMesh::all_marks() const {
  return Marks(active_cells().size(), true);
}

void HpMesh::mark_largest(std::vector<double> indicators, double fraction, Marks& marks, double least) const {
  PINNCHECK_ASSERT(indicators.size() == active_cells().size() && marks.size() == active_cells().size(),
                   "{} indicators and {} marks for {} cells", indicators.size(), marks.size(),
                   active_cells().size());
  for (int cell = 0; cell < count(indicators); ++cell)
    if (!triangulation_.can_refine(active_cells()[cell]))
      indicators[cell] = 0;
  const double threshold = std::max(least, measure::doerfler_threshold(indicators, fraction));
  for (int cell = 0; cell < count(indicators); ++cell)
    if (indicators[cell] >= threshold)
      marks[cell] = true;
}

double HpMesh::n_marked(const Marks& marks) const {
  double n_local = 0;
  for (int cell = 0; cell < count(marks); ++cell)
    if (marks[cell] && triangulation_.can_refine(active_cells()[cell]))
      ++n_local;
  return parallel::sum(n_local);
}

double HpMesh::n_cells() const {
  return static_cast<double>(triangulation_.n_global_active_cells());
}

double HpMesh::predicted_dofs(int degree) const {
  return calibration_ * limits_.predicted_dofs(n_cells(), degree);
}

double HpMesh::predicted_dofs_after_halving(double n_halved) const {
  const double n_parents = triangulation_.is_uniform() ? n_cells() : std::min(n_halved, n_cells());
  const int children_per_cell = 1 << limits_.dim;
  return calibration_ * limits_.predicted_dofs(n_cells() + n_parents * (children_per_cell - 1), degree_);
}

void HpMesh::calibrate(long long n_dofs) {
  calibration_ = static_cast<double>(n_dofs) / limits_.predicted_dofs(n_cells(), degree_);
}

bool HpMesh::try_raise_degree() {
  if (degree_ >= limits_.highest_degree || predicted_dofs(degree_ + 1) > limits_.max_dofs)
    return false;
  ++degree_;
  return true;
}

} // namespace pinncheck::reference
