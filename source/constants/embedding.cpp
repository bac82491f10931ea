#include "constants/embedding.h"

#include "constants/reproducing_kernel.h"
#include "mesh/mapped_points.h"
#include "support/containers.h"

#include <map>

namespace pinncheck::constants {
namespace {

/// The function that attains the constant solves an equation like bilaplacian(v) - laplacian(v) + v = delta,
/// and so decays exponentially within a few units of length. The *patch* is the part of the domain within
/// `patch_radius` of its peak. The rest changes the constant by less than the fraction `patch_error`. Both
/// numbers are empirical.
constexpr double patch_radius = 3.5;
constexpr double patch_error = 0.005;
/// Empirical. Polynomials on a larger domain cannot peak within a unit of length, but those on a patch can.
constexpr double max_diameter_without_patch = 3 * patch_radius;

/// In 1D: the length of the shortest connected piece of the domain.
double shortest_piece(const mesh::CoarseMesh& coarse_mesh) {
  double shortest = mesh::diameter(coarse_mesh.input);
  for (const mesh::Subface& end : mesh::boundary_faces(coarse_mesh)) {
    double piece_length = 0;
    int cell = end.cell.coarse_cell;
    while (cell >= 0) {
      piece_length += mesh::longest_edge(coarse_mesh, mesh::Subcell{cell});
      cell = coarse_mesh.cells[cell].neighbours[end.face.opposite().number];
    }
    shortest = std::min(shortest, piece_length);
  }
  return shortest;
}

/// On (0, L), v(y) is the H1 inner product of v with the solution of -g'' + g = delta_y, g'(0) = g'(L) = 0.
/// So the best constant at y has the square |g|^2 = g(y), and
///
///   g(y) = cosh(y) cosh(L - y) / sinh(L) = (cosh(L) + cosh(L - 2 y)) / (2 sinh(L)).
///
/// That is largest at the ends, where it is coth(L). It falls with L, so the shortest piece decides.
double embedding_constant_in_1d(const mesh::CoarseMesh& coarse_mesh) {
  return std::sqrt(1 / std::tanh(shortest_piece(coarse_mesh)));
}

/// The vertices of the coarse mesh on the boundary, and the nodes on periodic faces, each once.
std::vector<Point> boundary_vertices(const mesh::CoarseMesh& coarse_mesh) {
  std::vector<Point> points;
  for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh))
    append(points, mesh::mapped_quadrature(coarse_mesh, face, uniform(2)).x);
  for (const mesh::Face& face : coarse_mesh.input.faces)
    if (face.is_periodic)
      for (const int node : face.nodes)
        points.push_back(coarse_mesh.input.nodes[node]);
  std::sort(points.begin(), points.end());
  points.erase(std::unique(points.begin(), points.end()), points.end());
  return points;
}

/// The angle of a cell at a vertex, or in 3D the solid angle. For unit edges a, b, c that has the formula of
/// Van Oosterom and Strackee, tan(angle / 2) = |a . b x c| / (1 + a . b + b . c + c . a).
double angle_at(const mesh::MappedPoints& vertices, int vertex) {
  const auto edge = [&](int axis) {
    return (mesh::vertex_coordinate(vertex, axis) == 0 ? 1 : -1) * unit(vertices.tangent(axis, vertex));
  };
  const Point a = edge(0);
  const Point b = edge(1);
  if (vertices.dim == 2)
    return std::acos(dot(a, b));
  const Point c = edge(2);
  return 2 * std::atan2(std::abs(dot(a, cross(b, c))), 1 + dot(a, b) + dot(b, c) + dot(c, a));
}

/// Whether a coarse cell is far thinner than the patch.
bool is_thin(const mesh::MappedPoints& vertices) {
  // Empirical. The gradient of a unit coordinate is about 1 / thickness.
  constexpr double max_gradient = 7;
  const Table& gradients = vertices.inverse_jacobian;
  return std::any_of(gradients[0], gradients[vertices.dim * vertices.dim],
                     [](double entry) { return std::abs(entry) > max_gradient; });
}

/// The vertex at which the domain fills the least angle, and where a peak therefore costs the least norm.
/// Nothing if a coarse cell is thin, since a narrow part of the domain may then matter more than a corner.
std::optional<Point> sharpest_corner(const mesh::CoarseMesh& coarse_mesh) {
  struct Corner {
    double angle = 0;
    Point at;
  };
  std::map<int, Corner> by_vertex;
  for (const mesh::Subcell& cell : mesh::all_coarse_cells(coarse_mesh)) {
    const mesh::MappedPoints vertices = mesh::mapped_quadrature(coarse_mesh, cell, uniform(2));
    if (is_thin(vertices))
      return std::nullopt;
    for (int v = 0; v < vertices.size(); ++v) {
      Corner& corner = by_vertex[coarse_mesh.cells[cell.coarse_cell].vertices[v]];
      corner.angle += angle_at(vertices, v);
      corner.at = vertices.x[v];
    }
  }
  const auto angle_of = [](const auto& entry) { return entry.second.angle; };
  return std::ranges::min_element(by_vertex, {}, angle_of)->second.at;
}

/// The patch about a point: the subcells, halved to edges of half its radius or less, whose centres lie
/// within that radius. Empty if the coarse cells are so flat or so small that too many would be needed.
std::vector<mesh::Subcell> patch_about(const mesh::CoarseMesh& coarse_mesh, const Point& point) {
  // It only limits the time.
  constexpr int max_subcells = 4000;
  std::vector<mesh::Subcell> patch;
  std::vector<mesh::Subcell> stack = mesh::all_coarse_cells(coarse_mesh);
  while (!stack.empty()) {
    if (count(patch) >= max_subcells)
      return {};
    const mesh::Subcell subcell = stack.back();
    stack.pop_back();
    const mesh::MappedPoints centre = mesh::mapped_quadrature(coarse_mesh, subcell, gauss(1));
    const double distance = length(centre.x[0] - point);
    // No point of a cell is farther from its centre than half an edge along each axis.
    const double reach = coarse_mesh.dim() * centre.longest_edge / 2;
    const bool is_small = centre.longest_edge <= patch_radius / 2;
    if (is_small && distance < patch_radius)
      patch.push_back(subcell);
    else if (!is_small && distance < patch_radius + reach)
      append(stack, mesh::children(subcell, coarse_mesh.dim()));
  }
  return patch;
}

/// Collective. The constant at the sharpest corner, for the norm over a patch about it. A norm over less of
/// the domain is smaller, so unlike the polynomials the patch errs high.
std::optional<Estimate> constant_on_patch(const mesh::CoarseMesh& coarse_mesh) {
  const std::optional<Point> corner = sharpest_corner(coarse_mesh);
  if (!corner)
    return std::nullopt;
  const std::vector<mesh::Subcell> patch = patch_about(coarse_mesh, *corner);
  if (patch.empty())
    return std::nullopt;
  const Estimate found = point_value_constant(coarse_mesh, patch, {*corner});
  return Estimate{found.value, found.uncertainty + patch_error * found.value};
}

} // namespace

Estimate embedding_constant(const mesh::CoarseMesh& coarse_mesh) {
  if (coarse_mesh.dim() == 1)
    return {embedding_constant_in_1d(coarse_mesh), 0};
  const Estimate on_domain =
      point_value_constant(coarse_mesh, mesh::all_coarse_cells(coarse_mesh), boundary_vertices(coarse_mesh));
  const bool is_large = mesh::diameter(coarse_mesh.input) > max_diameter_without_patch;
  if (!is_large || on_domain.uncertainty <= patch_error * on_domain.value)
    return on_domain;
  return constant_on_patch(coarse_mesh).value_or(on_domain);
}

} // namespace pinncheck::constants
