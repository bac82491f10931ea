// Proof. Let t be the unit coordinate across a face F of a cell K. For any t0 and t1 in [0, 1],
// |f(t0)| <= |f(t1)| + int |df/dt| dt. Averaging over t1 gives |f(t0)| <= int |f| + |df/dt| dt. Take t0 on F,
// and integrate over the other unit coordinates. The element of area is at most r_F times that of volume,
// with r_F = (largest element of area on F) / (smallest Jacobian determinant on K). With h_F = sup|dx/dt|, we
// have |df/dt| <= h_F |grad f|. So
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
/// A cell is halved once, and then up to so many times in all while the range of its Jacobian determinant is
/// wider than this ratio.
constexpr int max_depth = 3;
constexpr double max_determinant_ratio = 8;
} // namespace effort

/// A lower bound on the Jacobian determinant, and an upper bound on |dx/dt| for one unit coordinate t.
struct Extent {
  double min_determinant = HUGE_VAL;
  double height = 0;
};

Extent extent_of(const enclosure::GeometryEncloser& encloser, const mesh::Subcell& cell, int dim, int axis,
                 int depth) {
  if (depth > 0) {
    const enclosure::EnclosedGeometry geometry = encloser(cell);
    const Interval determinant = geometry.stretch.range();
    if (depth == effort::max_depth || effort::max_determinant_ratio * determinant.lower > determinant.upper)
      return {determinant.lower, sqrt(dot(geometry.tangents[axis], geometry.tangents[axis])).range().upper};
  }
  Extent extent;
  for (const mesh::Subcell& child : mesh::children(cell, dim)) {
    const Extent part = extent_of(encloser, child, dim, axis, depth + 1);
    extent = {std::min(extent.min_determinant, part.min_determinant), std::max(extent.height, part.height)};
  }
  return extent;
}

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
      const auto [min_determinant, height] = extent_of(encloser, cell, coarse_mesh.dim(), face.axis(), 0);
      Interval max_area_element;
      for (const mesh::Subface& part : mesh::children(mesh::Subface{cell, face}, coarse_mesh.dim()))
        max_area_element = max(max_area_element, encloser(part).stretch.range().upper);
      const Interval ratio = min_determinant > 0 ? max_area_element / min_determinant : Interval::whole();
      value_sum = value_sum + ratio;
      gradient_sum = gradient_sum + ratio * height;
    }
    factors = {std::max(factors.value, value_sum.upper), std::max(factors.gradient, gradient_sum.upper)};
  }
  return factors;
}

TraceFactors factors_of_open_faces(const QuadraticForm& form) {
  return trace_factors(form.coarse_mesh(), std::bind_front(&QuadraticForm::is_open, &form));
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
