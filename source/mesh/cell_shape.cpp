#include "mesh/cell_shape.h"

#include "support/text.h"

#include <algorithm>
#include <bit>

namespace pinncheck {
namespace {

bool has_bit(unsigned bits, int bit) {
  return ((bits >> bit) & 1U) != 0;
}

/// The function of lowest degree that is 1 in the middle of `corners`, and 0 on each face without them all.
double weight(const Cell& cell, int dim, Corners corners, const Point& reference) {
  double result = 1;
  if (is_simplex(cell, dim)) {
    for (int corner = 0; corner <= dim; ++corner)
      if (has_bit(corners, corner))
        result *= std::popcount(corners) *
                  (corner == 0 ? 1 - reference[0] - reference[1] - reference[2] : reference[corner - 1]);
    return result;
  }
  const Point middle = reference_middle(cell, dim, corners);
  for (int axis = 0; axis < dim; ++axis) {
    const double t = reference[axis];
    result *= middle[axis] == 0 ? 1 - t : middle[axis] == 1 ? t : 4 * t * (1 - t);
  }
  return result;
}

} // namespace

bool is_simplex(const Cell& cell, int dim) {
  return dim > 1 && count(cell.nodes) == dim + 1;
}

Point reference_middle(const Cell& cell, int dim, Corners corners) {
  Point sum;
  for (int corner = 0; corner < count(cell.nodes); ++corner)
    for (int axis = 0; axis < dim && has_bit(corners, corner); ++axis)
      sum[axis] += (is_simplex(cell, dim) ? corner == axis + 1 : has_bit(corner, axis)) ? 1 : 0;
  return (1.0 / std::popcount(corners)) * sum;
}

std::vector<Corners> faces_of(const Cell& cell, int dim) {
  const Corners all = (1U << cell.nodes.size()) - 1;
  std::vector<Corners> faces;
  if (is_simplex(cell, dim)) {
    for (int corner = 0; corner <= dim; ++corner)
      faces.push_back(all ^ (1U << corner));
    return faces;
  }
  constexpr std::array<Corners, 3> lower_sides{0b01010101, 0b00110011, 0b00001111};
  for (int axis = 0; axis < dim; ++axis)
    faces.insert(faces.end(), {all & lower_sides[axis], all & ~lower_sides[axis]});
  return faces;
}

std::vector<int> nodes_at(const Cell& cell, Corners corners) {
  std::vector<int> nodes;
  for (int corner = 0; corner < count(cell.nodes); ++corner)
    if (has_bit(corners, corner))
      nodes.push_back(cell.nodes[corner]);
  std::sort(nodes.begin(), nodes.end());
  return nodes;
}

bool is_curved(const Mesh& mesh, int cell) {
  return map_degree(mesh, cell) > 1;
}

int map_degree(const Mesh& mesh, int cell) {
  return mesh.cells[cell].bulges.empty() ? 1 : 2;
}

Point position(const Mesh& mesh, int cell, const Point& reference) {
  const Cell& own = mesh.cells[cell];
  const Point& origin = mesh.nodes[own.nodes[0]];
  Point offset;
  for (int corner = 1; corner < count(own.nodes); ++corner)
    offset =
        offset + weight(own, mesh.dim, 1U << corner, reference) * (mesh.nodes[own.nodes[corner]] - origin);
  for (const Bulge& bulge : own.bulges)
    offset = offset + weight(own, mesh.dim, bulge.corners, reference) * bulge.shift;
  return origin + offset;
}

} // namespace pinncheck
