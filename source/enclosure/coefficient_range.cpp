#include "enclosure/coefficient_range.h"

#include "enclosure/unproven.h"
#include "numerics/dense.h"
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

/// Steers only.
constexpr int n_time_pieces = 16;

} // namespace

std::vector<Interval> pieces_of(const Interval& range, int n_pieces) {
  std::vector<Interval> pieces;
  double from = range.lower;
  for (int k = 1; k < n_pieces && range.is_finite(); ++k) {
    const double to = std::clamp(std::lerp(range.lower, range.upper, 1.0 * k / n_pieces), from, range.upper);
    pieces.emplace_back(std::exchange(from, to), to);
  }
  pieces.emplace_back(from, range.upper);
  return pieces;
}

Arguments::Arguments(const problem::Problem& problem, std::vector<Interval> values)
    : coarse_mesh(problem.coarse_mesh), further{.values = std::move(values)} {
  if (problem.evolution)
    further.time = {problem.evolution->span.start, problem.evolution->span.end};
}

// A model of x is a little wider than the subcell, so it cannot prove x >= 0 up to the face x = 0. But each
// point of a straight cell is a convex combination of its nodes, and so lies in their bounding box, exactly.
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

problem::IntervalPoint normal_ranges(const EnclosedGeometry& geometry) {
  problem::IntervalPoint normal;
  std::ranges::transform(geometry.normal, normal.begin(), &TaylorModel::range);
  return normal;
}

Least least_over(const Arguments& arguments, const mesh::CellsOrFaces& subcells, const Exprs& expressions,
                 const std::function<double(const std::vector<Interval>&)>& lower_bound) {
  const mesh::CoarseMesh& coarse_mesh = arguments.coarse_mesh;
  const GeometryEncloser encloser(coarse_mesh, geometry_order);
  const Tape tape(expressions);
  const std::vector<Interval> times =
      pieces_of(arguments.further.time, tape.has(uses::time) ? n_time_pieces : 1);
  const bool varies_within_cells = tape.has(uses::position | uses::normal);
  const double min_size = varies_within_cells ? min_subcell_size(coarse_mesh.dim()) : 1;

  const auto bound_without_halving = [&](const mesh::CellOrFace& subcell) {
    const EnclosedGeometry geometry = encloser(subcell);
    const problem::IntervalPoint x = coordinate_ranges(coarse_mesh, geometry);
    const problem::IntervalPoint normal = normal_ranges(geometry);
    Least least{.at = {x[0].middle(), x[1].middle(), x[2].middle()}};
    for (const Interval& time : times) {
      const std::vector<Interval> ranges =
          problem::enclose(tape, x, normal, *geometry.regions, {time, arguments.further.values});
      const double value =
          std::ranges::all_of(ranges, &Interval::is_finite) ? lower_bound(ranges) : -HUGE_VAL;
      // A minimum would pass over a NaN.
      least.value = std::isnan(value) ? -HUGE_VAL : std::min(least.value, value);
    }
    return least;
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

Least least_over(const Arguments& arguments, const mesh::CellsOrFaces& subcells, Expr expression) {
  return least_over(arguments, subcells, {expression},
                    [](const std::vector<Interval>& ranges) { return ranges[0].lower; });
}

Least least_in_domain(const Arguments& arguments, Expr expression) {
  return least_over(arguments, mesh::all_coarse_cells(arguments.coarse_mesh), expression);
}

double greatest_negative_part(const Arguments& arguments, Expr expression) {
  return std::max(0.0, -least_in_domain(arguments, expression).value);
}

double greatest_length(const Arguments& arguments, const mesh::CellsOrFaces& subcells,
                       const Exprs& expressions) {
  const auto negated_length = [](const std::vector<Interval>& ranges) {
    Interval sum;
    for (const Interval& range : ranges)
      sum = sum + square(range);
    return sum.upper == 0 ? 0 : -sqrt(max(sum, 0.0)).upper;
  };
  return std::max(0.0, -least_over(arguments, subcells, expressions, negated_length).value);
}

Least least_eigenvalue_of(const Arguments& arguments, const Exprs& matrix) {
  const int size = static_cast<int>(std::lround(std::sqrt(matrix.size())));
  return least_over(
      arguments, mesh::all_coarse_cells(arguments.coarse_mesh), matrix,
      [&](const std::vector<Interval>& ranges) { return least_eigenvalue(matrix_below(ranges, size)); });
}

double least_diffusion(const Arguments& arguments, const Exprs& matrix) {
  const Least bound = least_eigenvalue_of(arguments, matrix);
  if (!(bound.value > 0))
    throw Unproven(fmt::format("the diffusion may vanish or be unbounded near {}",
                               describe(bound.at, arguments.coarse_mesh.dim())));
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

// LAPACK only proposes the eigenvectors, as the rows of V, and the least eigenvalue l. For s a little below
// l, intervals then show that V (A - s I) V^T is strictly diagonally dominant with a positive diagonal, and
// so positive definite. Then V is regular, and A - s I is positive definite too.
double least_eigenvalue(const Table& matrix) {
  const int n = matrix.rows();
  const SymmetricEigenbasis basis = symmetric_eigenbasis(matrix);
  // These steer only. The second keeps the test strict for a matrix of zeros.
  constexpr double relative_margin = 1e-13;
  constexpr double absolute_margin = 1e-290;
  const double shift = basis.values.front() - absolute_margin -
                       n * relative_margin * std::max(-basis.values.front(), basis.values.back());
  for (int a = 0; a < n; ++a) {
    std::vector<Interval> image(n);
    for (int j = 0; j < n; ++j)
      for (int i = 0; i < n; ++i)
        image[j] = image[j] + basis.vectors[a][i] * (Interval(matrix[i][j]) - (i == j ? shift : 0.0));
    Interval dominance;
    for (int b = 0; b < n; ++b) {
      Interval entry;
      for (int j = 0; j < n; ++j)
        entry = entry + image[j] * basis.vectors[b][j];
      dominance = dominance + (a == b ? entry : -abs(entry));
    }
    if (!(dominance.lower > 0))
      return -HUGE_VAL;
  }
  return shift;
}

std::vector<mesh::Subface> faces_of_set(const forms::Formulation& formulation, int set) {
  std::vector<mesh::Subface> faces = mesh::boundary_faces(formulation.coarse_mesh());
  std::erase_if(faces, [&](const mesh::Subface& face) {
    return formulation.boundary.set_of(formulation.coarse_mesh(), face) != set;
  });
  return faces;
}

} // namespace pinncheck::enclosure
