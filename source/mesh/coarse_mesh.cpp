#include "mesh/coarse_mesh.h"

#include "mesh/cell_shape.h"
#include "mesh/mapped_points.h"
#include "mesh/orientation.h"
#include "support/containers.h"
#include "support/errors.h"

#include <boost/pending/disjoint_sets.hpp>
#include <fmt/format.h>

namespace pinncheck::mesh {
namespace {

/// For each vertex of a box, the corners of the cell that it is the middle of.
using Outline = std::vector<Corners>;

/// The whole cell, seen from one of its corners.
Outline whole_cell(int dim, int origin) {
  Outline outline;
  for (int vertex = 0; vertex < 1 << dim; ++vertex)
    outline.push_back(1U << (vertex ^ origin));
  return outline;
}

Outline corner_part(const Cell& cell, int dim, int corner) {
  Outline outline{1U << corner};
  for (int axis = 0; axis < dim; ++axis)
    for (int vertex = 0; vertex < 1 << axis; ++vertex) {
      Corners wider = outline[vertex];
      if (is_simplex(cell, dim))
        wider |= 1U << ((corner + axis + 1) % (dim + 1));
      else
        wider |= (corner & (1 << axis)) != 0 ? wider >> (1 << axis) : wider << (1 << axis);
      outline.push_back(wider);
    }
  return outline;
}

class Splitter {
public:
  explicit Splitter(CoarseMesh& coarse_mesh)
      : coarse_mesh_(coarse_mesh), mesh_(coarse_mesh.input), dim_(mesh_.dim) {
    coarse_mesh_.vertices = mesh_.nodes;
    for (int face = 0; face < count(mesh_.faces); ++face)
      face_index_[mesh_.faces[face].nodes] = face;
  }

  void add(int cell, Outline outline) {
    if (turns_backward(cell, outline)) {
      if (dim_ == 1)
        std::swap(outline[0], outline[1]);
      for (int vertex = 1; vertex + 2 < count(outline); vertex += 4)
        std::swap(outline[vertex], outline[vertex + 1]);
    }
    CoarseCell box{.input_cell = cell, .mapping = map_of(cell, outline)};
    for (int vertex = 0; vertex < count(outline); ++vertex)
      box.vertices[vertex] = vertex_at(nodes_at(mesh_.cells[cell], outline[vertex]));
    box.neighbours.fill(-1);
    coarse_mesh_.cells.push_back(box);
    for (int side = 0; side < 2 * dim_; ++side)
      join(side, outline);
  }

  /// Makes neighbours of the boxes on periodic faces, and finds the vertices' identities.
  void close() {
    boost::disjoint_sets_with_storage<> sets(coarse_mesh_.vertices.size());
    std::vector<std::vector<int>> nodes_of(coarse_mesh_.vertices.size());
    for (const auto& [nodes, vertex] : vertex_index_)
      nodes_of[vertex] = nodes;
    for (const auto& [vertices, own] : open_sides_)
      for (const Period& period : mesh_.periods) {
        if (!period.faces.contains(coarse_mesh_.cells[own.first].input_faces[own.second]))
          continue;
        std::vector<int> twins;
        for (const int vertex : vertices)
          sets.union_set(vertex, twins.emplace_back(vertex_at(period.shifted(
                                     nodes_of[vertex].empty() ? std::vector{vertex} : nodes_of[vertex]))));
        std::sort(twins.begin(), twins.end());
        link(own, open_sides_.at(twins));
      }
    std::map<int, int> numbers;
    for (int vertex = 0; vertex < count(coarse_mesh_.vertices); ++vertex)
      coarse_mesh_.periodic_ids.push_back(
          numbers.try_emplace(sets.find_set(vertex), count(numbers)).first->second);
    for (const Cell& cell : mesh_.cells) {
      std::set<int> distinct;
      for (const int node : cell.nodes)
        distinct.insert(coarse_mesh_.periodic_ids[node]);
      if (distinct.size() < cell.nodes.size())
        throw InputError(
            fmt::format("{}: element {} spans a whole period. Mesh with at least two cells across it.",
                        mesh_.source, cell.number));
    }
  }

private:
  [[nodiscard]] bool turns_backward(int cell, const Outline& outline) const {
    std::array<Point, 3> edges{Point(1, 0, 0), Point(0, 1, 0), Point(0, 0, 1)};
    const auto at = [&](int vertex) { return middle_of(nodes_at(mesh_.cells[cell], outline[vertex])); };
    for (int axis = 0; axis < dim_; ++axis)
      edges[axis] = at(1 << axis) - at(0);
    return dot(cross(edges[0], edges[1]), edges[2]) < 0;
  }

  [[nodiscard]] Point middle_of(const std::vector<int>& nodes) const {
    // Offsets from one node keep a coordinate exact that all the nodes share.
    const Point& first = mesh_.nodes[nodes[0]];
    Point offset;
    for (const int node : nodes)
      offset = offset + (mesh_.nodes[node] - first);
    return first + (1.0 / count(nodes)) * offset;
  }

  int vertex_at(const std::vector<int>& nodes) {
    if (nodes.size() == 1)
      return nodes[0];
    const auto [entry, is_new] = vertex_index_.try_emplace(nodes, count(coarse_mesh_.vertices));
    if (is_new)
      coarse_mesh_.vertices.push_back(middle_of(nodes));
    return entry->second;
  }

  [[nodiscard]] Polynomial map_of(int cell, const Outline& outline) const {
    std::array<Point, 8> corners;
    for (int vertex = 0; vertex < count(outline); ++vertex)
      corners[vertex] = reference_middle(mesh_.cells[cell], dim_, outline[vertex]);
    const int degree = map_degree(mesh_, cell);
    const std::vector<Point> points = multilinear(corners, dim_, tensor_grid(dim_, gauss(degree + 1).nodes));
    Table values(dim_, count(points));
    for (int q = 0; q < count(points); ++q) {
      const Point x = position(mesh_, cell, points[q]);
      for (int axis = 0; axis < dim_; ++axis)
        values[axis][q] = x[axis];
    }
    return interpolate(dim_, degree, values);
  }

  /// Each is (box, side).
  void link(std::pair<int, int> a, std::pair<int, int> b) {
    for (int turn = 0; turn < 2; ++turn, std::swap(a, b))
      std::tie(coarse_mesh_.cells[a.first].neighbours[a.second],
               coarse_mesh_.cells[a.first].neighbour_faces[a.second]) = b;
  }

  /// Finds the face and the neighbour at one side of the latest box.
  void join(int side, const Outline& outline) {
    const int index = count(coarse_mesh_.cells) - 1;
    CoarseCell& box = coarse_mesh_.cells.back();
    Corners corners = 0;
    std::vector<int> vertices;
    for (int vertex = 0; vertex < count(outline); ++vertex)
      if (((vertex >> (side / 2)) & 1) == side % 2) {
        corners |= outline[vertex];
        vertices.push_back(box.vertices[vertex]);
      }
    const auto face = face_index_.find(nodes_at(mesh_.cells[box.input_cell], corners));
    box.input_faces[side] = face == face_index_.end() ? -1 : face->second;
    std::sort(vertices.begin(), vertices.end());
    const auto [entry, is_new] = open_sides_.try_emplace(vertices, index, side);
    if (is_new)
      return;
    link({index, side}, entry->second);
    open_sides_.erase(entry);
  }

  CoarseMesh& coarse_mesh_;
  const Mesh& mesh_;
  int dim_;
  std::map<std::vector<int>, int> face_index_;
  std::map<std::vector<int>, int> vertex_index_;
  std::map<std::vector<int>, std::pair<int, int>> open_sides_;
};

void check_box(const CoarseMesh& coarse_mesh, int index) {
  const CoarseCell& box = coarse_mesh.cells[index];
  const int dim = coarse_mesh.dim();
  const auto fail = [&](std::string_view what) {
    throw InputError(fmt::format("{}: element {}, near {}, {} Mesh again.", coarse_mesh.input.source,
                                 coarse_mesh.input.cells[box.input_cell].number,
                                 describe(coarse_mesh.vertices[box.vertices[0]], dim), what));
  };
  const MappedPoints nodes =
      mapped_quadrature(coarse_mesh, Subcell{index}, uniform(box.mapping.degree == 1 ? 3 : 7));
  const double size = length(nodes.x.back() - nodes.x.front()) + length(nodes.x[1] - nodes.x[0]);
  for (const double weight : nodes.JxW)
    if (!(weight * nodes.size() > 1e-11 * std::pow(size, dim)))
      fail("is degenerate: it is flat, twisted or not convex.");
  for (int side = 0; side < 2 * dim; ++side) {
    if (box.neighbours[side] < 0 || box.neighbours[side] > index || box.input_faces[side] < 0)
      continue;
    const Subface own{{index}, {side}};
    if (dot(mapped_quadrature(coarse_mesh, own, gauss(1)).normal[0],
            mapped_quadrature(coarse_mesh, neighbouring_coarse_face(coarse_mesh, own), gauss(1)).normal[0]) >
        0)
      fail("is folded over its neighbour.");
  }
}

} // namespace

CoarseMesh make_coarse_mesh(Mesh mesh) {
  CoarseMesh coarse_mesh{std::move(mesh)};
  const std::vector<Cell>& cells = coarse_mesh.input.cells;
  const int dim = coarse_mesh.dim();
  const bool all_boxes =
      std::none_of(cells.begin(), cells.end(), [&](const Cell& c) { return is_simplex(c, dim); });
  if (dim == 3 && !all_boxes &&
      !std::all_of(cells.begin(), cells.end(), [](const Cell& c) { return is_simplex(c, 3); }))
    throw InputError(coarse_mesh.input.source +
                     ": tetrahedra and hexahedra cannot share faces. Mesh with one kind.");
  const auto origins =
      all_boxes && coarse_mesh.input.periods.empty() ? consistent_origins(coarse_mesh.input) : std::nullopt;
  Splitter splitter(coarse_mesh);
  for (int cell = 0; cell < count(cells); ++cell) {
    if (origins)
      splitter.add(cell, whole_cell(dim, (*origins)[cell]));
    for (int corner = 0; corner < count(cells[cell].nodes) && !origins; ++corner)
      splitter.add(cell, corner_part(cells[cell], dim, corner));
  }
  splitter.close();
  for (int box = 0; box < count(coarse_mesh.cells); ++box)
    check_box(coarse_mesh, box);
  return coarse_mesh;
}

double least_jacobian_ratio(const CoarseMesh& coarse_mesh) {
  const Quadrature nodes{uniform(5).nodes, std::vector(5, 1.0)};
  double least = 1;
  for (const Subcell& box : all_coarse_cells(coarse_mesh))
    if (coarse_mesh.cells[box.coarse_cell].mapping.degree > 1) {
      const std::vector<double> jacobians = mapped_quadrature(coarse_mesh, box, nodes).JxW;
      const auto [smallest, largest] = std::minmax_element(jacobians.begin(), jacobians.end());
      least = std::min(least, *smallest / *largest);
    }
  return least;
}

} // namespace pinncheck::mesh
