#include "fem/flatness.h"

#include "mesh/mapped_points.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::fem {
namespace {

/// Empirical. A mesher's worst ordinary cells stay below this ratio of length to thickness.
constexpr double flat_aspect_ratio = 50;

/// At the cell's centre. The largest entry of the inverse Jacobian is about one over the thickness.
double aspect_ratio(const mesh::CoarseMesh& coarse_mesh, const mesh::Subcell& cell) {
  const mesh::MappedPoints centre = mesh::mapped_quadrature(coarse_mesh, cell, gauss(1));
  double inverse_thickness = 0;
  for (int entry = 0; entry < centre.inverse_jacobian.rows(); ++entry)
    inverse_thickness = std::max(inverse_thickness, std::abs(centre.inverse_jacobian[entry][0]) / cell.size);
  return inverse_thickness * centre.longest_edge;
}

} // namespace

double flat_fraction(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subcell>& active_cells) {
  const auto n_flat = std::ranges::count_if(active_cells, [&](const mesh::Subcell& cell) {
    return aspect_ratio(coarse_mesh, cell) > flat_aspect_ratio;
  });
  return parallel::sum(static_cast<double>(n_flat)) / parallel::sum(count(active_cells));
}

} // namespace pinncheck::fem
