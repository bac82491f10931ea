#include "fem/flatness.h"

#include "mesh/mapped_points.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::fem {

double flat_fraction(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subcell>& active_cells) {
  // A mesher's worst ordinary cells stay below this ratio of length to thickness.
  constexpr double flat_aspect = 50;
  double flat = 0;
  for (const mesh::Subcell& leaf : active_cells) {
    const mesh::MappedPoints centre = mesh::mapped_quadrature(coarse_mesh, leaf, gauss(1));
    double steepest = 0;
    for (int row = 0; row < centre.inverse_jacobian.rows(); ++row)
      steepest = std::max(steepest, std::abs(centre.inverse_jacobian[row][0]) / leaf.size);
    if (steepest * centre.longest_edge > flat_aspect)
      ++flat;
  }
  return parallel::sum(flat) / parallel::sum(count(active_cells));
}

} // namespace pinncheck::fem
