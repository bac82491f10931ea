#include "mesh/cell_shape.h"

#include "support/containers.h"

#include <algorithm>
#include <bit>
#include <climits>

namespace pinncheck::mesh {
namespace {

bool has_bit(unsigned bits, int bit) {
  return ((bits >> bit) & 1U) != 0;
}

std::array<double, 4> barycentric(const Point& reference) {
  return {1 - reference[0] - reference[1] - reference[2], reference[0], reference[1], reference[2]};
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

/// The factors that all bulges of one edge, face or cell share, at one point.
class Bubble {
public:
  Bubble(const Cell& cell, int dim, Corners corners, const Point& reference) {
    const double lowest = weight(cell, dim, corners, reference);
    powers_[0][0] = lowest;
    powers_[1][0] = 1;
    if (!is_simplex(cell, dim))
      return;
    // Cells that share the edge or the face agree on the order of its nodes.
    const std::array<double, 4> all = barycentric(reference);
    std::array<std::pair<int, double>, 4> own;
    for (int corner = 0; corner < count(own); ++corner)
      own[corner] =
          has_bit(corners, corner) ? std::pair{cell.nodes[corner], all[corner]} : std::pair{INT_MAX, 0.0};
    std::sort(own.begin(), own.end());
    for (int k = 0; k < 2; ++k)
      for (int power = 1; power < curved_degree; ++power)
        powers_[k][power] = powers_[k][power - 1] * (own[k + 1].second - own[0].second);
  }

  [[nodiscard]] double weight_of(const NodeOffset& bulge) const {
    return powers_[0][bulge.powers[0]] * powers_[1][bulge.powers[1]];
  }

private:
  /// The first row holds the bubble of lowest degree as a factor.
  std::array<std::array<double, curved_degree>, 2> powers_ = {};
};

/// How far the exact edge or face lies from the cell's map without it, spread smoothly into the simplex: the
/// gap is divided by the bubble of the edge or face, and multiplied by the same product in the cell.
Point round_shift(const Mesh& mesh, const Cell& cell, const SphericalManifold& round,
                  const std::array<double, 4>& weights) {
  const int size = std::popcount(round.corners);
  std::vector<int> corners;
  double rest = 1;
  for (int corner = 0; corner <= mesh.dim; ++corner)
    if (has_bit(round.corners, corner)) {
      corners.push_back(corner);
      rest -= weights[corner];
    }
  std::array<double, 4> on_it{};
  Point flat;
  double ratio = 1;
  for (const int corner : corners) {
    on_it[corner] = weights[corner] + rest / size;
    ratio *= weights[corner] / on_it[corner];
    flat = flat + on_it[corner] * (mesh.nodes[cell.nodes[corner]] - round.centre);
  }
  if (!(ratio > 0))
    return {};
  const Point a = mesh.nodes[cell.nodes[corners[0]]] - round.centre;
  const Point b = mesh.nodes[cell.nodes[corners[1]]] - round.centre;
  if (size == 2) {
    const double angle = std::atan2(length(cross(a, b)), dot(a, b));
    return ratio * ((1 / std::sin(angle)) *
                        (std::sin(on_it[corners[0]] * angle) * a + std::sin(on_it[corners[1]] * angle) * b) -
                    flat);
  }
  for (const SphericalManifold& edge : cell.spherical_manifolds)
    if (edge.corners != round.corners && (edge.corners & ~round.corners) == 0)
      flat = flat + round_shift(mesh, cell, edge, on_it);
  return ratio * (length(a) / length(flat) - 1) * flat;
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

double node_offset_weight(const Cell& cell, int dim, const NodeOffset& bulge, const Point& reference) {
  return Bubble(cell, dim, bulge.corners, reference).weight_of(bulge);
}

bool is_curved(const Mesh& mesh, int cell) {
  return map_degree(mesh, cell) > 1;
}

bool has_curved_cells(const Mesh& mesh) {
  for (int cell = 0; cell < count(mesh.cells); ++cell)
    if (is_curved(mesh, cell))
      return true;
  return false;
}

int map_degree(const Mesh& mesh, int cell) {
  const Cell& own = mesh.cells[cell];
  const auto is_of_higher_order = [](const NodeOffset& bulge) { return bulge.powers != std::array{0, 0}; };
  if (!own.spherical_manifolds.empty() ||
      std::any_of(own.node_offsets.begin(), own.node_offsets.end(), is_of_higher_order))
    return curved_degree;
  return own.node_offsets.empty() ? 1 : 2;
}

Point position(const Mesh& mesh, int cell, const Point& reference) {
  const Cell& own = mesh.cells[cell];
  const Point& origin = mesh.nodes[own.nodes[0]];
  Point offset;
  for (int corner = 1; corner < count(own.nodes); ++corner)
    offset =
        offset + weight(own, mesh.dim, 1U << corner, reference) * (mesh.nodes[own.nodes[corner]] - origin);
  for (auto bulge = own.node_offsets.begin(); bulge != own.node_offsets.end();) {
    const Corners corners = bulge->corners;
    const Bubble bubble(own, mesh.dim, corners, reference);
    for (; bulge != own.node_offsets.end() && bulge->corners == corners; ++bulge)
      offset = offset + bubble.weight_of(*bulge) * bulge->offset;
  }
  for (const SphericalManifold& round : own.spherical_manifolds)
    offset = offset + round_shift(mesh, own, round, barycentric(reference));
  return origin + offset;
}

} // namespace pinncheck::mesh
