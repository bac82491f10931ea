#include "enclosure/coefficient_range.h"

#include "enclosure/enclosed_geometry.h"
#include "enclosure/unproven.h"
#include "numerics/dense.h"
#include "problem/enclose.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

namespace pinncheck::enclosure {
namespace {

/// A straight cell lies within the box round its nodes, exactly. So x >= 0 is proven up to the side x = 0.
problem::IntervalPoint coordinates_of(const mesh::CoarseMesh& coarse_mesh, const EnclosedGeometry& patch) {
  const mesh::CoarseCell& box = coarse_mesh.cells[patch.on.cell.coarse_cell];
  std::vector<Point> nodes;
  for (const int node : coarse_mesh.input.cells[box.input_cell].nodes)
    nodes.push_back(coarse_mesh.input.nodes[node]);
  problem::IntervalPoint x = problem::bounding_box(nodes);
  for (int i = 0; i < coarse_mesh.dim(); ++i) {
    const Interval own = patch.x[i].range();
    x[i] = box.mapping.degree > 1
               ? own
               : Interval(std::max(own.lower, x[i].lower), std::min(own.upper, x[i].upper));
  }
  return x;
}

bool is_lower(const Least& a, const Least& b) {
  return a.value < b.value;
}

} // namespace

Least least_over(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& patches,
                 const Exprs& expressions,
                 const std::function<double(const std::vector<Interval>&)>& measure) {
  const GeometryEncloser encloser(coarse_mesh, 2);
  const Tape tape(expressions);
  const double smallest = tape.has(uses::position | uses::normal) ? std::exp2(coarse_mesh.dim() - 6) : 1;
  const std::function<Least(const mesh::CellOrFace&)> on = [&](const mesh::CellOrFace& patch) {
    const EnclosedGeometry enclosed = encloser(patch);
    const problem::IntervalPoint x = coordinates_of(coarse_mesh, enclosed);
    const problem::IntervalPoint n{enclosed.normal[0].range(), enclosed.normal[1].range(),
                                   enclosed.normal[2].range()};
    const std::vector<Interval> ranges = problem::enclose(tape, x, n, *enclosed.regions);
    const bool is_bounded = std::all_of(ranges.begin(), ranges.end(), std::mem_fn(&Interval::is_finite));
    const Least whole{is_bounded ? measure(ranges) : -HUGE_VAL,
                      {x[0].middle(), x[1].middle(), x[2].middle()}};
    if (whole.value >= 0 || patch.cell.size <= smallest)
      return whole;
    Least least;
    for (const mesh::CellOrFace& child : mesh::children(patch, coarse_mesh.dim()))
      least = std::min(least, on(child), is_lower);
    return least;
  };
  std::vector<Least> all(patches.size() + 1);
  parallel::for_each(count(patches), [&](int k) { all[k] = on(patches[k]); });
  return *std::min_element(all.begin(), all.end(), is_lower);
}

Least least_over(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& patches, Expr expression) {
  return least_over(coarse_mesh, patches, {expression},
                    [](const std::vector<Interval>& r) { return r[0].lower; });
}

double least_diffusion(const mesh::CoarseMesh& coarse_mesh, const Exprs& matrix) {
  const Least least = least_over(coarse_mesh, mesh::all_coarse_cells(coarse_mesh), matrix,
                                 [&](const std::vector<Interval>& ranges) {
                                   return least_eigenvalue(matrix_below(ranges, coarse_mesh.dim())) - 1e-300;
                                 });
  if (!(least.value > 0))
    throw Unproven(fmt::format("the diffusion may vanish or be unbounded near {}",
                               describe(least.at, coarse_mesh.dim())));
  return least.value;
}

Table matrix_below(const std::vector<Interval>& ranges, int dim) {
  Table matrix(dim, dim);
  for (int i = 0; i < dim; ++i) {
    Interval diagonal = ranges[i * dim + i].lower;
    for (int j = 0; j < dim; ++j) {
      const Interval& range = ranges[std::min(i, j) * dim + std::max(i, j)];
      matrix[i][j] = range.middle();
      diagonal = i == j ? diagonal : diagonal - range.radius();
    }
    matrix[i][i] = diagonal.lower;
  }
  return matrix;
}

double least_eigenvalue(const Table& matrix) {
  // LAPACK's eigenvalues are those of a matrix within a few roundings of this one.
  const std::vector<double> spectrum = symmetric_eigenvalues(matrix);
  return spectrum.front() - 1e-13 * std::max(-spectrum.front(), spectrum.back());
}

std::vector<mesh::Subface> faces_of_set(const forms::Formulation& formulation, int rule) {
  std::vector<mesh::Subface> sides = mesh::boundary_faces(formulation.coarse_mesh());
  std::erase_if(sides, [&](const mesh::Subface& side) {
    return formulation.boundary.set_of(formulation.coarse_mesh(), side) != rule;
  });
  return sides;
}

} // namespace pinncheck::enclosure
