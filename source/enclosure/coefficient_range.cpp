#include "enclosure/coefficient_range.h"

#include "enclosure/enclosed_geometry.h"
#include "enclosure/unproven.h"
#include "numerics/dense.h"
#include "problem/enclose.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

namespace pinncheck::enclosure {
namespace {

/// Steers only. The geometry's models are at once reduced to their ranges, so a low order is enough.
constexpr int geometry_order = 2;

/// Steers only: 5, 4 and 3 halvings in 1D, 2D and 3D, and so at most 32, 256 and 512 subcells of a coarse
/// cell. With fewer, signs that hold with little room are not proven. More cost time wherever a sign fails.
double min_subcell_size(int dim) {
  return std::exp2(dim - 6);
}

/// The ranges of the coordinates on a subcell.
///
/// A model of x is a little wider than the subcell, so it cannot prove x >= 0 up to the face x = 0. But each
/// point of a straight cell is a convex combination of its nodes, and so lies in their bounding box, exactly.
problem::IntervalPoint coordinate_ranges(const mesh::CoarseMesh& coarse_mesh,
                                         const EnclosedGeometry& geometry) {
  const mesh::CoarseCell& cell = coarse_mesh.cells[geometry.on.cell.coarse_cell];
  std::vector<Point> nodes;
  for (const int node : coarse_mesh.input.cells[cell.input_cell].nodes)
    nodes.push_back(coarse_mesh.input.nodes[node]);
  problem::IntervalPoint x = problem::bounding_box(nodes);
  for (int i = 0; i < coarse_mesh.dim(); ++i) {
    const Interval range = geometry.x[i].range();
    if (cell.mapping.degree > 1)
      x[i] = range;
    else
      x[i] = {std::max(range.lower, x[i].lower), std::min(range.upper, x[i].upper)};
  }
  return x;
}

} // namespace

Least least_over(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& subcells,
                 const Exprs& expressions,
                 const std::function<double(const std::vector<Interval>&)>& lower_bound) {
  const GeometryEncloser encloser(coarse_mesh, geometry_order);
  const Tape tape(expressions);
  const bool varies_within_cells = tape.has(uses::position | uses::normal);
  const double min_size = varies_within_cells ? min_subcell_size(coarse_mesh.dim()) : 1;

  const auto bound_without_halving = [&](const mesh::CellOrFace& subcell) {
    const EnclosedGeometry geometry = encloser(subcell);
    const problem::IntervalPoint x = coordinate_ranges(coarse_mesh, geometry);
    problem::IntervalPoint normal;
    std::ranges::transform(geometry.normal, normal.begin(), &TaylorModel::range);
    const std::vector<Interval> ranges = problem::enclose(tape, x, normal, *geometry.regions);
    const double value = std::ranges::all_of(ranges, &Interval::is_finite) ? lower_bound(ranges) : -HUGE_VAL;
    // A minimum would pass over a NaN.
    return Least{.value = std::isnan(value) ? -HUGE_VAL : value,
                 .at = {x[0].middle(), x[1].middle(), x[2].middle()}};
  };
  const std::function<Least(const mesh::CellOrFace&)> bound_on = [&](const mesh::CellOrFace& subcell) {
    const Least bound = bound_without_halving(subcell);
    if (bound.value >= 0 || subcell.cell.size <= min_size)
      return bound;
    Least minimum;
    for (const mesh::CellOrFace& child : mesh::children(subcell, coarse_mesh.dim()))
      minimum = std::ranges::min(minimum, bound_on(child), {}, &Least::value);
    return minimum;
  };

  std::vector<Least> bounds(subcells.size());
  parallel::for_each(count(subcells), [&](int k) { bounds[k] = bound_on(subcells[k]); });
  return bounds.empty() ? Least() : std::ranges::min(bounds, {}, &Least::value);
}

Least least_over(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& subcells, Expr expression) {
  return least_over(coarse_mesh, subcells, {expression},
                    [](const std::vector<Interval>& ranges) { return ranges[0].lower; });
}

double least_diffusion(const mesh::CoarseMesh& coarse_mesh, const Exprs& matrix) {
  const int dim = coarse_mesh.dim();
  // Steers only. It makes a bound of exactly zero negative, so that its subcell is halved.
  constexpr double just_above_zero = 1e-300;
  const auto min_eigenvalue = [&](const std::vector<Interval>& ranges) {
    return least_eigenvalue(matrix_below(ranges, dim)) - just_above_zero;
  };
  const Least bound = least_over(coarse_mesh, mesh::all_coarse_cells(coarse_mesh), matrix, min_eigenvalue);
  if (!(bound.value > 0))
    throw Unproven(fmt::format("the diffusion may vanish or be unbounded near {}", describe(bound.at, dim)));
  return bound.value;
}

// Let entry (i, j) of A lie within r_ij of the midpoint m_ij. Take M_ij = m_ij off the diagonal, and
//   M_ii <= min A_ii - sum over j != i of r_ij.
// Then D = A - M is symmetric, and D_ii >= sum of r_ij >= sum of |D_ij| over j != i. By Gershgorin's theorem
// each eigenvalue of D lies within that last sum of some D_ii, and so is not negative.
Table matrix_below(const std::vector<Interval>& ranges, int dim) {
  PINNCHECK_ASSERT(count(ranges) >= dim * dim, "{} ranges for {} rows", ranges.size(), dim);
  Table matrix(dim, dim);
  for (int i = 0; i < dim; ++i) {
    Interval diagonal = ranges[i * dim + i].lower;
    for (int j = 0; j < dim; ++j) {
      if (j == i)
        continue;
      const Interval& range = ranges[std::min(i, j) * dim + std::max(i, j)];
      matrix[i][j] = range.middle();
      diagonal = diagonal - range.radius();
    }
    matrix[i][i] = diagonal.lower;
  }
  return matrix;
}

// LAPACK's symmetric eigensolver is backward stable: it gives the eigenvalues of A + E, with |E| <= p(n) u
// |A| in the 2-norm, where u = 2^-53. By Weyl's inequality each is then off by at most |E|, and |A| is the
// largest eigenvalue in size. LAPACK says of p only that it grows modestly with the number of rows n.
//
// ASSUMED: p(n) <= 890 for n <= 3. The margin is 900 u, and the rest of it covers the last line's own
// rounding.
double least_eigenvalue(const Table& matrix) {
  PINNCHECK_ASSERT(matrix.rows() >= 1 && matrix.rows() <= 3, "no margin is set for {} rows", matrix.rows());
  constexpr double relative_margin = 1e-13;
  const std::vector<double> eigenvalues = symmetric_eigenvalues(matrix);
  return eigenvalues.front() - relative_margin * std::max(-eigenvalues.front(), eigenvalues.back());
}

std::vector<mesh::Subface> faces_of_set(const forms::Formulation& formulation, int set) {
  std::vector<mesh::Subface> faces = mesh::boundary_faces(formulation.coarse_mesh());
  std::erase_if(faces, [&](const mesh::Subface& face) {
    return formulation.boundary.set_of(formulation.coarse_mesh(), face) != set;
  });
  return faces;
}

} // namespace pinncheck::enclosure
