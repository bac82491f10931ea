// Proof. Let t be the unit coordinate across a face F of a cell K. For any t0 and t1 in [0, 1],
// |f(t0)| <= |f(t1)| + int |df/dt| dt. Averaging over t1 gives |f(t0)| <= int |f| + |df/dt| dt. Take t0 on F,
// and integrate over the other unit coordinates. The element of area is at most r_F times that of volume,
// with r_F = (largest element of area on F) / (smallest Jacobian determinant on K), and |df/dt| <= h_F |grad
// f|, with h_F = sup|dx/dt|. So
//   int_F |f| <= r_F int_K |f| + r_F h_F int_K |grad f|.
// Sum over the faces of each cell, and take the largest sums.

#include "proof/inequalities/trace.h"

#include "enclosure/coefficient_range.h"
#include "expression/taylor_arithmetic.h"

namespace pinncheck::proof {
namespace {

namespace effort {
/// Only the ranges of the Jacobian matter, and the mappings are smooth.
constexpr int geometry_taylor_order = 4;
} // namespace effort

} // namespace

double TraceFactors::bound(const Interval& l2, const Interval& gradient_l2) const {
  return sqrt(max(value * square(l2) + 2.0 * (gradient * l2) * gradient_l2, 0.0)).upper;
}

TraceFactors trace_factors(const mesh::CoarseMesh& coarse_mesh,
                           const std::function<bool(const mesh::Subface&)>& is_chosen) {
  const enclosure::GeometryEncloser encloser(coarse_mesh, effort::geometry_taylor_order);
  TraceFactors factors;
  for (const mesh::Subcell& cell : mesh::all_coarse_cells(coarse_mesh)) {
    Interval value_sum;
    Interval gradient_sum;
    for (const mesh::LocalFace face : mesh::local_faces(coarse_mesh.dim())) {
      if (!is_chosen({cell, face}))
        continue;
      double min_determinant = HUGE_VAL;
      double height = 0;
      for (const mesh::Subcell& child : mesh::children(cell, coarse_mesh.dim())) {
        const enclosure::EnclosedGeometry geometry = encloser(child);
        const enclosure::ModelVector& across = geometry.tangents[face.axis()];
        min_determinant = std::min(min_determinant, geometry.stretch.range().lower);
        height = std::max(height, sqrt(dot(across, across)).range().upper);
      }
      const Interval max_area_element = encloser(mesh::Subface{cell, face}).stretch.range().upper;
      const Interval ratio = min_determinant > 0 ? max_area_element / min_determinant : Interval::whole();
      value_sum = value_sum + ratio;
      gradient_sum = gradient_sum + ratio * height;
    }
    factors = {std::max(factors.value, value_sum.upper), std::max(factors.gradient, gradient_sum.upper)};
  }
  return factors;
}

// In 1D the element of area is 1 at every t0, so the bound for one face holds at any point of its cell.
TraceFactors embedding_factors(const mesh::CoarseMesh& coarse_mesh) {
  return trace_factors(coarse_mesh, [](const mesh::Subface& face) { return !face.face.is_upper(); });
}

// v extends by zero to the bounding box, where the smallest Dirichlet eigenvalue of the Laplacian is the sum
// of (pi / width)^2 over the axes.
double eigenvalue_of_bounding_box(const mesh::CoarseMesh& coarse_mesh) {
  Interval sum;
  for (int axis = 0; axis < coarse_mesh.dim(); ++axis) {
    const Interval upper_end = -enclosure::least_in_domain(coarse_mesh, -coordinate(axis)).value;
    const Interval lower_end = enclosure::least_in_domain(coarse_mesh, coordinate(axis)).value;
    sum = sum + square(pi_interval() / (upper_end - lower_end));
  }
  return sum.lower;
}

} // namespace pinncheck::proof
