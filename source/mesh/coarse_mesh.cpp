#include "mesh/coarse_mesh.h"

#include "mesh/cell_shape.h"
#include "mesh/mapped_points.h"
#include "mesh/orientation.h"
#include "support/containers.h"
#include "support/parallel.h"
#include <pinncheck/errors.h>

#include <boost/pending/disjoint_sets.hpp>
#include <fmt/format.h>

namespace pinncheck::mesh {
namespace {

/// Where a coarse cell lies in its input cell: for each of its vertices, the corners of the input cell that
/// the vertex is the centroid of.
using Placement = std::vector<Corners>;

/// The whole input cell, mirrored so that its corner `origin` becomes vertex 0.
Placement whole_cell(int dim, int origin) {
  Placement placement;
  for (int vertex = 0; vertex < 1 << dim; ++vertex)
    placement.push_back(1U << (vertex ^ origin));
  return placement;
}

/// The part of a cell next to one corner. Vertex 0 is that corner, each axis runs along one of its edges to
/// the midpoint, and the last vertex is the cell's centroid.
Placement corner_part(const Cell& cell, int dim, int corner) {
  Placement placement{1U << corner};
  for (int axis = 0; axis < dim; ++axis) {
    const int stride = 1 << axis;
    for (int vertex = 0; vertex < stride; ++vertex) {
      // A step along the axis adds corners. In a simplex that is the far end of the axis's edge. In another
      // cell it is the neighbour of each corner along the axis, whose number differs by `stride`.
      const Corners corners = placement[vertex];
      if (is_simplex(cell, dim))
        placement.push_back(corners | 1U << ((corner + axis + 1) % (dim + 1)));
      else if (vertex_coordinate(corner, axis) == 0)
        placement.push_back(corners | corners << stride);
      else
        placement.push_back(corners | corners >> stride);
    }
  }
  return placement;
}

/// Changes the sign of the Jacobian: in 1D by reversing the axis, and otherwise by exchanging the first two
/// axes, which keeps the directions of all edges.
void flip(Placement& placement, int dim) {
  if (dim == 1)
    std::swap(placement[0], placement[1]);
  else
    std::swap(placement[1], placement[2]);
  if (dim == 3)
    std::swap(placement[5], placement[6]);
}

/// Judged by the straight edges from vertex 0.
bool has_negative_jacobian(const Mesh& mesh, int cell, const Placement& placement) {
  const auto vertex_at = [&](int vertex) {
    return centroid(mesh, nodes_at(mesh.cells[cell], placement[vertex]));
  };
  std::array<Point, 3> edges{Point(1, 0, 0), Point(0, 1, 0), Point(0, 0, 1)};
  for (int axis = 0; axis < mesh.dim; ++axis)
    edges[axis] = vertex_at(1 << axis) - vertex_at(0);
  return dot(cross(edges[0], edges[1]), edges[2]) < 0;
}

/// The points of a grid in a coarse cell, in the reference cell of its input cell.
std::vector<Point> reference_points(const Mesh& mesh, const CoarseCell& cell, const Grid& grid) {
  std::array<Point, 8> vertices;
  for (int vertex = 0; vertex < 1 << mesh.dim; ++vertex)
    vertices[vertex] = reference_centroid(mesh.cells[cell.input_cell], mesh.dim, cell.placement[vertex]);
  return multilinear(vertices, mesh.dim, grid);
}

/// Interpolates, at Gauss points, the multilinear map of the unit cell into the reference cell followed by
/// the input cell's mapping.
Polynomial interpolate_mapping(const Mesh& mesh, const CoarseCell& coarse_cell) {
  const int dim = mesh.dim;
  const int cell = coarse_cell.input_cell;
  const int degree = mapping_degree(mesh.cells[cell]);
  const std::vector<Point> references =
      reference_points(mesh, coarse_cell, tensor_grid(dim, gauss(degree + 1).nodes));
  Table values(dim, count(references));
  for (int q = 0; q < count(references); ++q) {
    const Point x = position(mesh, cell, references[q]);
    for (int axis = 0; axis < dim; ++axis)
      values[axis][q] = x[axis];
  }
  return interpolate(dim, degree, values);
}

/// Fills the vertices, cells and periodic ids of a coarse mesh that has only its input mesh.
class CoarseMeshBuilder {
public:
  explicit CoarseMeshBuilder(CoarseMesh& coarse_mesh) : coarse_mesh_(coarse_mesh), input_(coarse_mesh.input) {
    coarse_mesh_.vertices = input_.nodes;
    for (int node = 0; node < count(input_.nodes); ++node)
      nodes_of_vertex_.push_back({node});
    for (int face = 0; face < count(input_.faces); ++face)
      input_face_by_nodes_[input_.faces[face].nodes] = face;
  }

  void add_cell(int input_cell, Placement placement) {
    if (has_negative_jacobian(input_, input_cell, placement))
      flip(placement, input_.dim);
    CoarseCell cell{.input_cell = input_cell};
    std::ranges::copy(placement, cell.placement.begin());
    for (int vertex = 0; vertex < count(placement); ++vertex)
      cell.vertices[vertex] = vertex_at_centroid(nodes_at(input_.cells[input_cell], placement[vertex]));
    cell.neighbours.fill(no_neighbour);
    const Subcell added{count(coarse_mesh_.cells)};
    coarse_mesh_.cells.push_back(std::move(cell));
    for (const LocalFace face : local_faces(input_.dim))
      connect_face({added, face}, placement);
  }

  /// To be called after the last cell.
  void interpolate_mappings() {
    parallel::for_each(count(coarse_mesh_.cells), [&](int k) {
      CoarseCell& cell = coarse_mesh_.cells[k];
      cell.mapping = interpolate_mapping(input_, cell);
    });
  }

  /// To be called after the last cell: makes neighbours across periodic faces, and sets the periodic ids.
  void connect_periodic_faces() {
    boost::disjoint_sets_with_storage<> identified(coarse_mesh_.vertices.size());
    for (const auto& [vertices, subface] : unmatched_faces_)
      for (const Period& period : input_.periods) {
        if (!period.faces.contains(input_face_of(coarse_mesh_, subface)))
          continue;
        std::vector<int> copies;
        for (const int vertex : vertices) {
          copies.push_back(vertex_at_centroid(period.shifted(nodes_of_vertex_[vertex])));
          identified.union_set(vertex, copies.back());
        }
        std::ranges::sort(copies);
        make_neighbours(coarse_mesh_, subface, unmatched_faces_.at(copies));
      }
    std::map<int, int> id_of_set;
    for (int vertex = 0; vertex < count(coarse_mesh_.vertices); ++vertex) {
      const auto entry = id_of_set.try_emplace(identified.find_set(vertex), count(id_of_set)).first;
      coarse_mesh_.periodic_ids.push_back(entry->second);
    }
  }

private:
  /// The vertex at the centroid of these nodes. It is added if it is new.
  int vertex_at_centroid(const std::vector<int>& nodes) {
    if (nodes.size() == 1)
      return nodes[0];
    const auto [entry, is_new] = vertex_by_nodes_.try_emplace(nodes, count(coarse_mesh_.vertices));
    if (is_new) {
      coarse_mesh_.vertices.push_back(centroid(input_, nodes));
      nodes_of_vertex_.push_back(nodes);
    }
    return entry->second;
  }

  /// Finds the input face that a face of a new coarse cell lies in, and its neighbour if that exists yet.
  void connect_face(const Subface& subface, const Placement& placement) {
    CoarseCell& cell = coarse_mesh_.cells[subface.cell.coarse_cell];
    Corners corners = 0;
    std::vector<int> vertices;
    for (int vertex = 0; vertex < count(placement); ++vertex)
      if (subface.face.has_vertex(vertex)) {
        corners |= placement[vertex];
        vertices.push_back(cell.vertices[vertex]);
      }
    const auto input_face = input_face_by_nodes_.find(nodes_at(input_.cells[cell.input_cell], corners));
    cell.input_faces[subface.face.number] =
        input_face == input_face_by_nodes_.end() ? no_input_face : input_face->second;
    std::ranges::sort(vertices);
    const auto [entry, is_new] = unmatched_faces_.try_emplace(vertices, subface);
    if (!is_new) {
      make_neighbours(coarse_mesh_, subface, entry->second);
      unmatched_faces_.erase(entry);
    }
  }

  CoarseMesh& coarse_mesh_;
  const Mesh& input_;
  // All lists of nodes or vertices below are in rising order.
  std::map<std::vector<int>, int> input_face_by_nodes_;
  std::map<std::vector<int>, int> vertex_by_nodes_;
  std::vector<std::vector<int>> nodes_of_vertex_;
  /// The faces of coarse cells that no second cell has yet, by their vertices.
  std::map<std::vector<int>, Subface> unmatched_faces_;
};

/// Neighbours match their vertices by periodic id, which needs those of one cell to differ.
void check_periods_are_resolved(const CoarseMesh& coarse_mesh) {
  for (const Cell& cell : coarse_mesh.input.cells) {
    std::set<int> distinct_ids;
    for (const int node : cell.nodes)
      distinct_ids.insert(coarse_mesh.periodic_ids[node]);
    if (distinct_ids.size() < cell.nodes.size())
      throw InputError(fmt::format(
          "{}: element {} spans a whole period. Mesh with at least two cells between the periodic sides.",
          coarse_mesh.input.source, cell.number));
  }
}

/// Whether the Jacobian determinant is clearly positive on a grid that includes the cell's boundary.
bool has_positive_jacobian(const CoarseMesh& coarse_mesh, const Subcell& cell) {
  // Per axis, and empirical: the determinant of a curved cell can dip between fewer points.
  constexpr int n_straight_points = 3;
  constexpr int n_curved_points = 7;
  // Relative to size^dim. It is well above the rounding in the determinant of a flat cell, and lets very thin
  // cells pass.
  constexpr double min_jacobian = 1e-11;
  const bool is_curved = coarse_mesh.cells[cell.coarse_cell].is_curved();
  const MappedPoints points =
      mapped_quadrature(coarse_mesh, cell, uniform(is_curved ? n_curved_points : n_straight_points));
  // A diagonal of the cell, plus one step of the grid, which keeps it positive if the diagonal collapses.
  const double size = length(points.x.back() - points.x.front()) + length(points.x[1] - points.x[0]);
  const double threshold = min_jacobian * std::pow(size, coarse_mesh.dim());
  // JxW times the number of points is the determinant, up to a moderate factor.
  return std::ranges::all_of(points.JxW, [&](double weight) { return weight * points.size() > threshold; });
}

/// Each cell was given a positive Jacobian by itself. So two that overlap show only in their outward normals
/// on the common face, which then point the same way.
bool is_folded_over_earlier_cell(const CoarseMesh& coarse_mesh, const Subcell& cell) {
  const auto normal_of = [&](const Subface& subface) {
    return mapped_quadrature(coarse_mesh, subface, gauss(1)).normal[0];
  };
  return std::ranges::any_of(local_faces(coarse_mesh.dim()), [&](LocalFace face) {
    const Subface subface{cell, face};
    const int neighbour = coarse_mesh.cells[cell.coarse_cell].neighbours[face.number];
    const bool has_earlier_neighbour = neighbour != no_neighbour && neighbour <= cell.coarse_cell;
    const bool is_inside_input_cell = input_face_of(coarse_mesh, subface) == no_input_face;
    if (!has_earlier_neighbour || is_inside_input_cell)
      return false;
    return dot(normal_of(subface), normal_of(neighbouring_coarse_face(coarse_mesh, subface))) > 0;
  });
}

void check_cell(const CoarseMesh& coarse_mesh, const Subcell& cell) {
  const auto fail = [&](std::string_view defect) {
    const Point& vertex = coarse_mesh.vertices[coarse_mesh.cells[cell.coarse_cell].vertices[0]];
    throw InputError(fmt::format("{}: element {}, near {}, {} Mesh again.", coarse_mesh.input.source,
                                 coarse_mesh.input_cell_of(cell.coarse_cell).number,
                                 describe(vertex, coarse_mesh.dim()), defect));
  };
  if (!has_positive_jacobian(coarse_mesh, cell))
    fail("is degenerate: it is flat, twisted or not convex.");
  if (is_folded_over_earlier_cell(coarse_mesh, cell))
    fail("is folded over its neighbour.");
}

} // namespace

CoarseMesh make_coarse_mesh(Mesh mesh, Splitting splitting) {
  CoarseMesh coarse_mesh{.input = std::move(mesh)};
  const Mesh& input = coarse_mesh.input;
  const auto n_simplices =
      std::ranges::count_if(input.cells, [&](const Cell& cell) { return is_simplex(cell, input.dim); });
  if (input.dim == 3 && n_simplices > 0 && n_simplices < count(input.cells))
    throw InputError(input.source + ": tetrahedra and hexahedra cannot share faces. Mesh with one kind.");

  const bool may_stay_whole = splitting == Splitting::if_needed && n_simplices == 0 && input.periods.empty();
  const std::optional<std::vector<int>> origins = may_stay_whole ? consistent_origins(input) : std::nullopt;
  CoarseMeshBuilder builder(coarse_mesh);
  for (int cell = 0; cell < count(input.cells); ++cell) {
    if (origins) {
      builder.add_cell(cell, whole_cell(input.dim, (*origins)[cell]));
      continue;
    }
    for (int corner = 0; corner < count(input.cells[cell].nodes); ++corner)
      builder.add_cell(cell, corner_part(input.cells[cell], input.dim, corner));
  }
  builder.interpolate_mappings();
  builder.connect_periodic_faces();

  check_periods_are_resolved(coarse_mesh);
  parallel::for_each(count(coarse_mesh.cells), [&](int cell) { check_cell(coarse_mesh, {cell}); });
  return coarse_mesh;
}

Point reference_point(const CoarseMesh& coarse_mesh, int coarse_cell, const Point& unit_point) {
  return reference_points(coarse_mesh.input, coarse_mesh.cells[coarse_cell],
                          {{{unit_point[0]}, {unit_point[1]}, {unit_point[2]}}})[0];
}

double least_jacobian_ratio(const CoarseMesh& coarse_mesh) {
  // Per axis. The ratio only ranks meshes, so a coarse grid will do. With weights of 1, JxW is the
  // determinant.
  constexpr int n_points = 5;
  const Quadrature unweighted{uniform(n_points).nodes, std::vector(n_points, 1.0)};
  double min_ratio = 1;
  for (const Subcell& cell : all_coarse_cells(coarse_mesh))
    if (coarse_mesh.cells[cell.coarse_cell].is_curved()) {
      const auto [min, max] = std::ranges::minmax(mapped_quadrature(coarse_mesh, cell, unweighted).JxW);
      min_ratio = std::min(min_ratio, min / max);
    }
  return min_ratio;
}

} // namespace pinncheck::mesh
