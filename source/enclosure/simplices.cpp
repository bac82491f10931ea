#include "enclosure/simplices.h"

#include "enclosure/unproven.h"
#include "mesh/cell_shape.h"
#include "mesh/mapped_points.h"
#include "support/containers.h"

#include <fmt/format.h>

#include <set>

namespace pinncheck::enclosure {
namespace {

problem::IntervalPoint difference(const problem::IntervalPoint& a, const problem::IntervalPoint& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

problem::IntervalPoint cross(const problem::IntervalPoint& a, const problem::IntervalPoint& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

/// Adds means of vertices, each once.
class Means {
public:
  explicit Means(Simplices& simplices) : simplices_(simplices) {}

  int of(std::vector<int> vertices) {
    std::sort(vertices.begin(), vertices.end());
    const auto [entry, is_new] = known_.try_emplace(vertices, count(simplices_.vertices));
    if (!is_new)
      return entry->second;
    // By offsets from one vertex, a coordinate that all share stays exact.
    const problem::IntervalPoint first = simplices_.vertices[vertices[0]];
    problem::IntervalPoint mean = first;
    std::set<int> support;
    for (const int vertex : vertices) {
      for (int axis = 0; axis < simplices_.dim && vertex != vertices[0]; ++axis)
        mean[axis] = mean[axis] +
                     (simplices_.vertices[vertex][axis] - first[axis]) / static_cast<double>(vertices.size());
      support.insert(simplices_.supports[vertex].begin(), simplices_.supports[vertex].end());
    }
    simplices_.vertices.push_back(mean);
    simplices_.supports.emplace_back(support.begin(), support.end());
    return entry->second;
  }

private:
  Simplices& simplices_;
  std::map<std::vector<int>, int> known_;
};

void check_flat_faces(const mesh::Mesh& mesh) {
  for (const mesh::Face& face : mesh.faces) {
    if (face.nodes.size() != 4 ||
        (!face.on_boundary() && mesh.cells[face.cells[0]].groups == mesh.cells[face.cells[1]].groups))
      continue;
    const auto edge = [&](int k) { return mesh.nodes[face.nodes[k]] - mesh.nodes[face.nodes[0]]; };
    if (std::abs(dot(unit(cross(edge(1), edge(2))), edge(3))) >
        1e-14 * (mesh::diameter(mesh) + length(mesh.nodes[face.nodes[0]])))
      throw Unproven(fmt::format("the face of a hexahedron at {} is warped, so no tetrahedra fill the domain",
                                 describe(mesh.nodes[face.nodes[0]], 3)));
  }
}

/// Each edge of each face makes a tetrahedron with the middles of the face and of the cell.
void cut_hexahedron(const mesh::Cell& cell, int index, Means& means, Simplices& simplices) {
  const std::vector<mesh::Corners> faces = mesh::faces_of(cell, 3);
  for (const mesh::Corners face : faces)
    for (const mesh::Corners other : faces)
      if (const std::vector<int> edge = mesh::nodes_at(cell, face & other); edge.size() == 2)
        simplices.cells.push_back(
            {{edge[0], edge[1], means.of(mesh::nodes_at(cell, face)), means.of(cell.nodes)}, index});
}

/// How far a box may lie from the multilinear map through the vertices of a patch of size 1; it falls as
/// size^2.
double bending(const Polynomial& map) {
  double bound = 0;
  for (int i = 0; i < map.dim; ++i)
    for (int k = 0; k < map.coefficients.points(); ++k)
      for (int axis = 0, rest = k; axis < map.dim; ++axis, rest /= map.degree + 1) {
        const double n = rest % (map.degree + 1);
        bound += std::abs(map.coefficients[i][k]) * (n - 1) * n * (n + 1) * (n + 2) / 16;
      }
  return bound;
}

/// The cubes of a grid that the domain may reach into, by their lowest corner.
std::set<std::array<int, 3>> reached_cubes(const mesh::CoarseMesh& coarse_mesh, double step) {
  std::set<std::array<int, 3>> cubes;
  const int dim = coarse_mesh.dim();
  for (std::vector<mesh::Subcell> open = mesh::all_coarse_cells(coarse_mesh); !open.empty();) {
    const mesh::Subcell patch = open.back();
    open.pop_back();
    if (mesh::longest_edge(coarse_mesh, patch) > step / (dim == 2 ? 2 : 1)) {
      append(open, mesh::children(patch, dim));
      continue;
    }
    const problem::IntervalPoint box =
        problem::bounding_box(mesh::mapped_quadrature(coarse_mesh, patch, uniform(2)).x);
    const double margin =
        1.01 * bending(coarse_mesh.cells[patch.coarse_cell].mapping) * patch.size * patch.size + 1e-6 * step;
    const auto low = [&](int axis) {
      return axis < dim ? static_cast<int>(std::floor((box[axis].lower - margin) / step)) : 0;
    };
    const auto high = [&](int axis) {
      return axis < dim ? static_cast<int>(std::floor((box[axis].upper + margin) / step)) : 0;
    };
    for (int i = low(0); i <= high(0); ++i)
      for (int j = low(1); j <= high(1); ++j)
        for (int k = low(2); k <= high(2); ++k)
          cubes.insert({i, j, k});
  }
  return cubes;
}

/// The nodes of each edge or face that is not straight.
std::vector<std::vector<int>> curved_sides(const mesh::Mesh& mesh, int index) {
  const mesh::Cell& cell = mesh.cells[index];
  std::vector<std::vector<int>> sides;
  for (const mesh::SphericalManifold& round : cell.spherical_manifolds)
    sides.push_back(mesh::nodes_at(cell, round.corners));
  for (const mesh::NodeOffset& bulge : cell.node_offsets)
    sides.push_back(mesh::nodes_at(cell, bulge.corners));
  return sides;
}

/// Whether the two straight simplices at an inner face lie on opposite sides of it.
bool separates(const mesh::Face& face, const mesh::Mesh& mesh) {
  const auto edge_to = [&](int node) {
    return difference(problem::bounding_box({mesh.nodes[node]}),
                      problem::bounding_box({mesh.nodes[face.nodes[0]]}));
  };
  const problem::IntervalPoint normal = cross(
      edge_to(face.nodes[1]), mesh.dim == 3 ? edge_to(face.nodes[2]) : problem::IntervalPoint{0.0, 0.0, 1.0});
  Interval product = 1.0;
  for (const int cell : face.cells)
    for (const int node : mesh.cells[cell].nodes)
      if (!contains(face.nodes, node))
        product = product * dot(normal, edge_to(node));
  return product.upper < 0;
}

} // namespace

// Straightening is a continuous map that leaves the boundary as it is. If it folds at no face, it is one to
// one.
bool may_be_straightened(const mesh::Mesh& mesh) {
  if (!mesh::has_curved_cells(mesh))
    return true;
  const auto is_a_simplex = [&](const mesh::Cell& cell) { return mesh::is_simplex(cell, mesh.dim); };
  if (!std::all_of(mesh.cells.begin(), mesh.cells.end(), is_a_simplex))
    return false;
  for (const mesh::Face& face : mesh.faces) {
    if (face.cells.size() == 2) {
      if (!separates(face, mesh))
        return false;
      continue;
    }
    for (const std::vector<int>& side : curved_sides(mesh, face.cells[0]))
      if (std::includes(face.nodes.begin(), face.nodes.end(), side.begin(), side.end()))
        return false;
  }
  return true;
}

Interval dot(const problem::IntervalPoint& a, const problem::IntervalPoint& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

Simplices to_simplices(const mesh::Mesh& mesh) {
  check_flat_faces(mesh);
  Simplices simplices{mesh.dim};
  for (int node = 0; node < count(mesh.nodes); ++node) {
    simplices.vertices.push_back(problem::bounding_box({mesh.nodes[node]}));
    simplices.supports.push_back({node});
  }
  Means means(simplices);
  for (int index = 0; index < count(mesh.cells); ++index) {
    const std::vector<int>& n = mesh.cells[index].nodes;
    if (count(n) == mesh.dim + 1)
      std::copy(n.begin(), n.end(), simplices.cells.emplace_back(Simplex{{}, index}).vertices.begin());
    else if (mesh.dim == 2)
      append(simplices.cells, {{{n[0], n[1], n[3]}, index}, {{n[0], n[2], n[3]}, index}});
    else
      cut_hexahedron(mesh.cells[index], index, means, simplices);
  }
  return simplices;
}

Simplices covering(const mesh::CoarseMesh& coarse_mesh, int wanted) {
  const int dim = coarse_mesh.dim();
  double volume = 0;
  for (const mesh::Subcell& box : mesh::all_coarse_cells(coarse_mesh))
    volume += mesh::mapped_quadrature(coarse_mesh, box, gauss(1)).JxW[0];
  const double step = std::pow(volume * (dim == 2 ? 2 : 6) / wanted, 1.0 / dim);
  Simplices simplices{dim};
  std::map<std::array<int, 3>, int> known;
  const auto vertex_at = [&](const std::array<int, 3>& corner) {
    const auto [entry, is_new] = known.try_emplace(corner, count(known));
    if (is_new)
      simplices.vertices.push_back({step * corner[0], step * corner[1], step * corner[2]});
    return entry->second;
  };
  // Each order of the axes is a path from a cube's lowest corner to its highest, and so one simplex.
  for (const std::array<int, 3>& cube : reached_cubes(coarse_mesh, step)) {
    std::array<int, 3> axes{0, 1, 2};
    do {
      std::array<int, 3> corner = cube;
      Simplex& simplex = simplices.cells.emplace_back(Simplex{{vertex_at(corner)}});
      for (int k = 0; k < dim; ++k) {
        ++corner[axes[k]];
        simplex.vertices[k + 1] = vertex_at(corner);
      }
    } while (std::next_permutation(axes.begin(), axes.begin() + dim));
  }
  return simplices;
}

Simplices refined(const Simplices& coarse) {
  Simplices fine{coarse.dim, coarse.vertices, coarse.supports};
  Means means(fine);
  for (const auto& [v, cell] : coarse.cells) {
    const auto middle = [&means, &vertices = v](int i, int j) {
      return i == j ? vertices[i] : means.of({vertices[i], vertices[j]});
    };
    for (int i = 0; i <= fine.dim; ++i) {
      Simplex& corner = fine.cells.emplace_back(Simplex{{}, cell});
      for (int j = 0; j <= fine.dim; ++j)
        corner.vertices[j] = middle(i, j);
    }
    if (fine.dim == 2)
      fine.cells.push_back({{middle(0, 1), middle(1, 2), middle(0, 2)}, cell});
    if (fine.dim < 3)
      continue;
    // The octahedron in the middle is cut about its shortest diagonal.
    std::array<std::array<int, 2>, 3> diagonals{
        {{middle(0, 1), middle(2, 3)}, {middle(0, 2), middle(1, 3)}, {middle(0, 3), middle(1, 2)}}};
    const auto squared_length = [&](const std::array<int, 2>& ends) {
      const problem::IntervalPoint along = difference(fine.vertices[ends[0]], fine.vertices[ends[1]]);
      return dot(along, along).upper;
    };
    std::sort(diagonals.begin(), diagonals.end(),
              [&](const auto& a, const auto& b) { return squared_length(a) < squared_length(b); });
    for (int k = 0; k < 4; ++k)
      fine.cells.push_back(
          {{diagonals[0][0], diagonals[0][1], diagonals[1][k / 2], diagonals[2][k % 2]}, cell});
  }
  return fine;
}

SimplexGeometry geometry_of(const Simplices& simplices, const Simplex& simplex) {
  const int dim = simplices.dim;
  const auto edge = [&](int from, int to) {
    return difference(simplices.vertices[simplex.vertices[to]], simplices.vertices[simplex.vertices[from]]);
  };
  std::array<problem::IntervalPoint, 3> edges{{{1.0, 0.0, 0.0}, {0.0, 1.0, 0.0}, {0.0, 0.0, 1.0}}};
  SimplexGeometry geometry;
  // Each gradient comes from the edges of its own face, so that it is exactly normal to a face along an axis.
  for (int i = 0; i <= dim; ++i) {
    const int base = (i + 1) % (dim + 1);
    for (int k = 1; k < dim; ++k)
      edges[k] = edge(base, (base + k) % (dim + 1));
    const problem::IntervalPoint across = cross(edges[1], edges[2]);
    const Interval height = dot(across, edge(base, i));
    geometry.gradients[i] = {across[0] / height, across[1] / height, across[2] / height};
    geometry.volume = abs(height) / (dim == 3 ? 6.0 : dim);
    for (int j = 0; j < i; ++j)
      geometry.squared_diameter = std::max(geometry.squared_diameter, dot(edge(i, j), edge(i, j)).upper);
  }
  return geometry;
}

problem::IntervalPoint bounds_of(const Simplices& simplices, const Simplex& simplex, int without) {
  problem::IntervalPoint box = simplices.vertices[simplex.vertices[without == 0 ? 1 : 0]];
  for (int i = 0; i <= simplices.dim; ++i)
    for (int axis = 0; axis < 3 && i != without; ++axis)
      box[axis] = hull(box[axis], simplices.vertices[simplex.vertices[i]][axis]);
  return box;
}

} // namespace pinncheck::enclosure
