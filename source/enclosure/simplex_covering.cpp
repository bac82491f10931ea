#include "enclosure/simplices.h"

#include "enclosure/mapping_error.h"
#include "enclosure/unproven.h"
#include "mesh/mapped_points.h"
#include "support/assertions.h"
#include "support/containers.h"

#include <set>

// `covering`: finds the cubes of a uniform grid that a curved domain may reach into, and cuts them into
// simplices.
namespace pinncheck::enclosure {
namespace {

/// The point of the grid whose coordinates are these multiples of its spacing. It also names the cube above
/// that point.
using GridIndex = std::array<int, 3>;

/// A number B such that, on a subcell of size h, each coordinate of the mapping lies within B h^2 of its
/// multilinear interpolant at the subcell's vertices.
///
/// Linear interpolation along one axis errs by at most h^2 / 8 times the largest second derivative, and does
/// not increase a maximum. So interpolating along one axis after another errs by at most the sum of those
/// bounds. On [-1, 1], the Legendre polynomial P_n is at most 1 in size, and its second derivative is largest
/// at 1, where it is (n - 1) n (n + 1) (n + 2) / 8. On [0, 1] that is four times as much. So a term c L_i L_j
/// L_k adds |c| (n - 1) n (n + 1) (n + 2) / 16 for each n of i, j and k. The sum over all coordinates bounds
/// each of them.
double interpolation_error_factor(const Polynomial& mapping) {
  double factor = 0;
  for (int i = 0; i < mapping.dim; ++i)
    for (int term = 0; term < mapping.coefficients.points(); ++term) {
      // The digits of `term` in the base degree + 1 are its degrees along the axes.
      int digits = term;
      for (int axis = 0; axis < mapping.dim; ++axis) {
        const double n = digits % (mapping.degree + 1);
        digits /= mapping.degree + 1;
        factor += std::abs(mapping.coefficients[i][term]) * (n - 1) * n * (n + 1) * (n + 2) / 16;
      }
    }
  // The sum has at most 9000 terms, none of them negative. So its rounding is below 1e-11 of it.
  constexpr double rounding_margin = 1.01;
  return rounding_margin * factor;
}

/// Adds the cubes that meet a bounding box, once that is widened by `margin`.
void add_cubes(const problem::IntervalPoint& bounding_box, double margin, double spacing, int dim,
               std::set<GridIndex>& cubes) {
  const auto index_of = [&](double x) { return static_cast<int>(std::floor(x / spacing)); };
  GridIndex first{};
  GridIndex last{};
  for (int axis = 0; axis < dim; ++axis) {
    first[axis] = index_of(bounding_box[axis].lower - margin);
    last[axis] = index_of(bounding_box[axis].upper + margin);
  }
  for (int i = first[0]; i <= last[0]; ++i)
    for (int j = first[1]; j <= last[1]; ++j)
      for (int k = first[2]; k <= last[2]; ++k)
        cubes.insert({i, j, k});
}

/// How far the exact domain may reach beyond what is computed from the stored mappings, in any coordinate.
/// Throws Unproven if that exceeds the grid's spacing, or if the domain is too far from the origin.
///
/// Let e be `MappingError::position`, which is at least 2e-14 of the size of the coordinates. The
/// exact mapping lies within e of the stored one. The few roundings in widening a bounding box, in dividing
/// by the spacing and in the grid's coordinates are below e too.
///
/// ASSUMED: the positions that `mesh::mapped_quadrature` gives lie within 8 e of the stored mapping. It sums
/// a curved cell's polynomial in floating point, and interpolates a straight cell's rounded vertices. Neither
/// error is bounded here. The three parts add up to 10 e.
double position_margin(const mesh::CoarseMesh& coarse_mesh, double spacing) {
  const double margin = 10 * mapping_error_of(coarse_mesh).position;
  // Both limits steer only. A wider margin would spoil the covering, and the grid's indices must fit an int.
  constexpr double max_index = 1e9;
  const auto is_in_range = [&](const Point& node) { return length(node) <= max_index * spacing; };
  if (!(margin <= spacing) || !std::ranges::all_of(coarse_mesh.input.nodes, is_in_range))
    throw Unproven("the curved boundary is known too coarsely to be enclosed by a polygon");
  return margin;
}

/// The cubes that the domain may reach into.
///
/// The multilinear interpolant on a subcell stays in the bounding box of its vertices. The mapping therefore
/// stays in that box widened by the interpolation error.
std::set<GridIndex> cubes_reached(const mesh::CoarseMesh& coarse_mesh, double spacing) {
  const int dim = coarse_mesh.dim();
  // Steers only. Smaller subcells give a closer covering, but in 3D they are too many.
  const double max_edge = dim == 2 ? spacing / 2 : spacing;
  const double fixed_margin = position_margin(coarse_mesh, spacing);
  std::set<GridIndex> cubes;
  for (const mesh::Subcell& coarse_cell : mesh::all_coarse_cells(coarse_mesh)) {
    const double error_factor =
        interpolation_error_factor(coarse_mesh.cells[coarse_cell.coarse_cell].mapping);
    std::vector<mesh::Subcell> pending{coarse_cell};
    while (!pending.empty()) {
      const mesh::Subcell subcell = pending.back();
      pending.pop_back();
      if (mesh::longest_edge(coarse_mesh, subcell) > max_edge) {
        append(pending, mesh::children(subcell, dim));
        continue;
      }
      const std::vector<Point> vertices = mesh::mapped_quadrature(coarse_mesh, subcell, uniform(2)).x;
      const double margin = error_factor * subcell.size * subcell.size + fixed_margin;
      add_cubes(problem::bounding_box(vertices), margin, spacing, dim, cubes);
    }
  }
  return cubes;
}

/// Steers only: the spacing at which about `wanted` simplices have the domain's volume.
double grid_spacing(const mesh::CoarseMesh& coarse_mesh, int wanted) {
  double volume = 0;
  for (const mesh::Subcell& cell : mesh::all_coarse_cells(coarse_mesh))
    volume += mesh::mapped_quadrature(coarse_mesh, cell, gauss(1)).JxW[0];
  // dim! in 2D and 3D. In 1D, the grid gets a sixth of `wanted`.
  const int simplices_per_cube = coarse_mesh.dim() == 2 ? 2 : 6;
  return std::pow(volume * simplices_per_cube / wanted, 1.0 / coarse_mesh.dim());
}

} // namespace

// Kuhn's triangulation: each order of the axes gives a path along edges from a cube's lowest corner to its
// highest. The simplex of that path holds the points whose local coordinates decrease in that order. So the
// simplices fill the cube, and those of neighbouring cubes meet in whole faces. The rounded multiples of the
// spacing are the grid, so its vertices are exact.
Simplices covering(const mesh::CoarseMesh& coarse_mesh, int wanted) {
  PINNCHECK_ASSERT(wanted > 0, "a covering by {} simplices", wanted);
  const int dim = coarse_mesh.dim();
  const double spacing = grid_spacing(coarse_mesh, wanted);
  Simplices simplices{.dim = dim};
  std::map<GridIndex, int> vertex_indices;
  const auto vertex_at = [&](const GridIndex& corner) {
    const auto [entry, is_new] = vertex_indices.try_emplace(corner, count(vertex_indices));
    if (is_new)
      simplices.vertices.push_back({spacing * corner[0], spacing * corner[1], spacing * corner[2]});
    return entry->second;
  };
  for (const GridIndex& cube : cubes_reached(coarse_mesh, spacing)) {
    std::array<int, 3> axes{0, 1, 2};
    do {
      GridIndex corner = cube;
      Simplex& simplex = simplices.cells.emplace_back(Simplex{.vertices = {vertex_at(corner)}});
      for (int k = 0; k < dim; ++k) {
        ++corner[axes[k]];
        simplex.vertices[k + 1] = vertex_at(corner);
      }
    } while (std::next_permutation(axes.begin(), axes.begin() + dim));
  }
  return simplices;
}

} // namespace pinncheck::enclosure
