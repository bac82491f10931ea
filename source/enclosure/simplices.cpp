#include "enclosure/simplices.h"

#include "enclosure/unproven.h"
#include "mesh/cell_shape.h"
#include "support/assertions.h"
#include "support/containers.h"

#include <fmt/format.h>

#include <set>

// Two proofs here use the degree of a mapping. Let a continuous mapping of a connected mesh take each cell to
// a straight simplex, all with the same orientation, and let it map the boundary onto that of a domain, one
// to one. The number of simplices over a point is then the degree there, which depends on the boundary alone:
// 1 inside the domain, and 0 outside. So the simplices fill the domain, and do not overlap.
namespace pinncheck::enclosure {
namespace {

using problem::IntervalPoint;

IntervalPoint exactly(const Point& x) {
  return {x[0], x[1], x[2]};
}

IntervalPoint difference(const IntervalPoint& a, const IntervalPoint& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

double max_squared_distance(const IntervalPoint& a, const IntervalPoint& b) {
  const IntervalPoint offset = difference(a, b);
  return dot(offset, offset).upper;
}

/// Adds vertices at the means of others. Neighbours that ask for the same mean get the same vertex, which
/// keeps the mesh conforming.
class MeanVertices {
public:
  explicit MeanVertices(Simplices& simplices) : simplices_(simplices) {}

  /// The index of the mean of two or more vertices.
  int of(std::vector<int> vertices) {
    std::ranges::sort(vertices);
    const auto [entry, is_new] = indices_.try_emplace(vertices, count(simplices_.vertices));
    if (!is_new)
      return entry->second;
    // The mean is v_0 + the sum of (v_k - v_0) / n. In that form, a coordinate that all vertices share stays
    // exact.
    const IntervalPoint first = simplices_.vertices[vertices[0]];
    IntervalPoint mean = first;
    for (int k = 1; k < count(vertices); ++k) {
      const IntervalPoint offset = difference(simplices_.vertices[vertices[k]], first);
      for (int axis = 0; axis < simplices_.dim; ++axis)
        mean[axis] = mean[axis] + offset[axis] / static_cast<double>(vertices.size());
    }
    std::set<int> nodes;
    for (const int vertex : vertices)
      nodes.insert(simplices_.supports[vertex].begin(), simplices_.supports[vertex].end());
    simplices_.vertices.push_back(mean);
    simplices_.supports.emplace_back(nodes.begin(), nodes.end());
    return entry->second;
  }

private:
  Simplices& simplices_;
  std::map<std::vector<int>, int> indices_;
};

/// Four triangles about its middle stand in for each face of a hexahedron. Within one material that only
/// moves volume from a cell to its neighbour. On the boundary and between regions the face must be flat.
/// Throws Unproven if it is not.
void check_flat_faces(const mesh::Mesh& mesh) {
  // ASSUMED to be flat: a face whose fourth node is off the plane of the others by this fraction of the size
  // of the coordinates. It is 90 unit roundoffs, for rounding in the nodes, and half of what a cell's mapping
  // is trusted to.
  constexpr double relative_flatness = 1e-14;
  const double diameter = mesh::diameter(mesh);
  for (const mesh::Face& face : mesh.faces) {
    const bool is_within_material =
        face.cells.size() == 2 && mesh.cells[face.cells[0]].groups == mesh.cells[face.cells[1]].groups;
    if (face.nodes.size() != 4 || is_within_material)
      continue;
    const Point& origin = mesh.nodes[face.nodes[0]];
    const auto offset = [&](int k) { return mesh.nodes[face.nodes[k]] - origin; };
    const double warp = std::abs(dot(unit(cross(offset(1), offset(2))), offset(3)));
    if (!(warp <= relative_flatness * (diameter + length(origin))))
      throw Unproven(fmt::format("the face of a hexahedron at {} is warped, so no tetrahedra fill the domain",
                                 describe(origin, 3)));
  }
}

/// Six times the signed volume of a tetrahedron.
Interval determinant_of(const std::array<IntervalPoint, 4>& x) {
  return dot(cross(difference(x[1], x[0]), difference(x[2], x[0])), difference(x[3], x[0]));
}

/// Each edge of each face makes a tetrahedron with the middles of that face and of the cell. The triangles on
/// a face depend on its nodes alone, so neighbours agree on them.
///
/// On the reference cube these 24 fill the cell. The argument at the top of this file needs one orientation
/// throughout the mesh, which takes two steps.
///  1. All 24 keep the orientation that they have on the reference cube, or all reverse it. A positive
///     Jacobian of the hexahedron does not imply that, so it is proven here. Throws Unproven if it fails.
///  2. Their signed volumes add up to that of the trilinear cell, since a bilinear face and its four
///     triangles enclose no net volume. So they have the cell's orientation, and `mesh::make_coarse_mesh` has
///     checked that no cell is folded over its neighbour.
void cut_hexahedron(const mesh::Mesh& mesh, int index, MeanVertices& means, Simplices& simplices) {
  const mesh::Cell& cell = mesh.cells[index];
  const auto on_reference = [&](mesh::Corners corners) {
    return exactly(mesh::reference_centroid(cell, 3, corners));
  };
  const auto corner_of = [&](int node) {
    return 1U << (std::ranges::find(cell.nodes, node) - cell.nodes.begin());
  };
  constexpr mesh::Corners all_corners = 0xFF;
  const std::vector<mesh::Corners> faces = mesh::faces_of(cell, 3);
  std::optional<Interval> orientations;
  for (const mesh::Corners face : faces)
    for (const mesh::Corners other_face : faces) {
      const std::vector<int> edge = mesh::nodes_at(cell, face & other_face);
      if (edge.size() != 2)
        continue;
      const std::array vertices{edge[0], edge[1], means.of(mesh::nodes_at(cell, face)), means.of(cell.nodes)};
      simplices.cells.push_back({vertices, index});
      std::array<IntervalPoint, 4> x;
      std::ranges::transform(vertices, x.begin(), [&](int vertex) { return simplices.vertices[vertex]; });
      const Interval orientation =
          determinant_of(x) *
          determinant_of({on_reference(corner_of(edge[0])), on_reference(corner_of(edge[1])),
                          on_reference(face), on_reference(all_corners)});
      orientations = hull(orientations.value_or(orientation), orientation);
    }
  if (orientations.value().contains(0))
    throw Unproven(fmt::format("the hexahedron at {} is too distorted to be cut into tetrahedra",
                               describe(mesh.nodes[cell.nodes[0]], 3)));
}

/// Whether a face that has one cell is curved, itself or in one of its edges.
bool is_curved(const mesh::Mesh& mesh, const mesh::Face& face) {
  const mesh::Cell& cell = mesh.cells[face.cells[0]];
  const auto lies_in_face = [&](mesh::Corners corners) {
    return std::ranges::includes(face.nodes, mesh::nodes_at(cell, corners));
  };
  return std::ranges::any_of(cell.spherical_manifolds, lies_in_face, &mesh::SphericalManifold::corners) ||
         std::ranges::any_of(cell.node_offsets, lies_in_face, &mesh::NodeOffset::corners);
}

/// Whether the two straight simplices at an inner face are proven to lie on opposite sides of it: the heights
/// of their two further nodes above the face have a negative product.
bool separates_its_cells(const mesh::Mesh& mesh, const mesh::Face& face) {
  const auto offset = [&](int node) {
    return difference(exactly(mesh.nodes[node]), exactly(mesh.nodes[face.nodes[0]]));
  };
  const IntervalPoint second_tangent = mesh.dim == 3 ? offset(face.nodes[2]) : exactly({0, 0, 1});
  const IntervalPoint normal = cross(offset(face.nodes[1]), second_tangent);
  Interval product = 1.0;
  for (const int cell : face.cells)
    for (const int node : mesh.cells[cell].nodes)
      if (!contains(face.nodes, node))
        product = product * dot(normal, offset(node));
  return product.upper < 0;
}

/// The two vertices of a segment.
using Segment = std::array<int, 2>;

/// Cuts an octahedron, given by its three diagonals, into four tetrahedra round one of them. Each takes that
/// diagonal and one end of each of the others. Any diagonal is valid, and leaves the octahedron's faces
/// whole. The shortest keeps the tetrahedra from growing slender.
void cut_octahedron(std::array<Segment, 3> diagonals, int input_cell, Simplices& simplices) {
  std::ranges::sort(diagonals, {}, [&](const Segment& ends) {
    return max_squared_distance(simplices.vertices[ends[0]], simplices.vertices[ends[1]]);
  });
  for (const int third : diagonals[1])
    for (const int fourth : diagonals[2])
      simplices.cells.push_back({{diagonals[0][0], diagonals[0][1], third, fourth}, input_cell});
}

} // namespace

// Straightening is a continuous mapping. If no boundary face is curved, it leaves the boundary as it is. If
// each inner face separates its two simplices, they all have one orientation. The argument at the top of this
// file then applies.
bool may_be_straightened(const mesh::Mesh& mesh) {
  if (!mesh::has_curved_cells(mesh))
    return true;
  if (!std::ranges::all_of(mesh.cells,
                           [&](const mesh::Cell& cell) { return mesh::is_simplex(cell, mesh.dim); }))
    return false;
  return std::ranges::all_of(mesh.faces, [&](const mesh::Face& face) {
    return face.cells.size() == 2 ? separates_its_cells(mesh, face) : !is_curved(mesh, face);
  });
}

Simplices to_simplices(const mesh::Mesh& mesh) {
  check_flat_faces(mesh);
  Simplices simplices{.dim = mesh.dim};
  for (int node = 0; node < count(mesh.nodes); ++node) {
    simplices.vertices.push_back(exactly(mesh.nodes[node]));
    simplices.supports.push_back({node});
  }
  MeanVertices means(simplices);
  for (int index = 0; index < count(mesh.cells); ++index) {
    const std::vector<int>& nodes = mesh.cells[index].nodes;
    if (count(nodes) == mesh.dim + 1) {
      Simplex& simplex = simplices.cells.emplace_back(Simplex{.cell = index});
      std::ranges::copy(nodes, simplex.vertices.begin());
    } else if (mesh.dim == 2) {
      // `mesh::make_coarse_mesh` refuses a quadrilateral that is not convex, so its diagonal from node 0 to 3
      // lies inside.
      simplices.cells.push_back({{nodes[0], nodes[1], nodes[3]}, index});
      simplices.cells.push_back({{nodes[0], nodes[2], nodes[3]}, index});
    } else {
      cut_hexahedron(mesh, index, means, simplices);
    }
  }
  return simplices;
}

// The points whose barycentric coordinate i is at least 1/2 form a copy of the simplex at half its size, at
// vertex i. Those copies do not overlap, and fill a line. Of a triangle they leave the triangle of the edges'
// midpoints, and of a tetrahedron the octahedron of those. Each face is cut in the same way from both sides,
// so the mesh stays conforming.
Simplices refined(const Simplices& coarse) {
  PINNCHECK_ASSERT(coarse.supports.size() == coarse.vertices.size(), "a covering cannot be refined");
  Simplices fine{.dim = coarse.dim, .vertices = coarse.vertices, .supports = coarse.supports};
  MeanVertices means(fine);
  for (const Simplex& parent : coarse.cells) {
    const auto midpoint = [&](int i, int j) {
      return i == j ? parent.vertices[i] : means.of({parent.vertices[i], parent.vertices[j]});
    };
    for (int i = 0; i <= fine.dim; ++i) {
      Simplex& corner = fine.cells.emplace_back(Simplex{.cell = parent.cell});
      for (int j = 0; j <= fine.dim; ++j)
        corner.vertices[j] = midpoint(i, j);
    }
    if (fine.dim == 2)
      fine.cells.push_back({{midpoint(0, 1), midpoint(1, 2), midpoint(0, 2)}, parent.cell});
    if (fine.dim == 3)
      cut_octahedron({Segment{midpoint(0, 1), midpoint(2, 3)}, Segment{midpoint(0, 2), midpoint(1, 3)},
                      Segment{midpoint(0, 3), midpoint(1, 2)}},
                     parent.cell, fine);
  }
  return fine;
}

// Let b be a vertex of the face opposite vertex i, and n the cross product of that face's edges from b. In 1D
// and 2D, unit vectors along the missing axes stand in for the missing edges. The barycentric coordinate of
// vertex i is linear, 0 on the face and 1 at x_i. So it is n . (x - b) / J with J = n . (x_i - b), and its
// gradient is n / J. J is the determinant of the edges from b, so the volume is |J| / dim!.
//
// Each gradient comes from its own face. If that is normal to an axis, the gradient's other components are
// then exact zeros.
SimplexGeometry geometry_of(const Simplices& simplices, const Simplex& simplex) {
  const int dim = simplices.dim;
  const double factorial = dim == 3 ? 6 : dim;
  const auto vertex = [&](int i) -> const IntervalPoint& { return simplices.vertices[simplex.vertices[i]]; };
  SimplexGeometry geometry;
  for (int i = 0; i <= dim; ++i) {
    const int base = (i + 1) % (dim + 1);
    std::array<IntervalPoint, 2> face_edges{exactly({0, 1, 0}), exactly({0, 0, 1})};
    for (int k = 1; k < dim; ++k)
      face_edges[k - 1] = difference(vertex((base + k) % (dim + 1)), vertex(base));
    const IntervalPoint normal = cross(face_edges[0], face_edges[1]);
    const Interval determinant = dot(normal, difference(vertex(i), vertex(base)));
    geometry.gradients[i] = {normal[0] / determinant, normal[1] / determinant, normal[2] / determinant};
    geometry.volume = abs(determinant) / factorial;
    for (int j = 0; j < i; ++j)
      geometry.squared_diameter =
          std::max(geometry.squared_diameter, max_squared_distance(vertex(j), vertex(i)));
  }
  return geometry;
}

IntervalPoint bounds_of(const Simplices& simplices, const Simplex& simplex, int opposite_vertex) {
  IntervalPoint bounding_box = simplices.vertices[simplex.vertices[opposite_vertex == 0 ? 1 : 0]];
  for (int i = 0; i <= simplices.dim; ++i) {
    if (i == opposite_vertex)
      continue;
    for (int axis = 0; axis < 3; ++axis)
      bounding_box[axis] = hull(bounding_box[axis], simplices.vertices[simplex.vertices[i]][axis]);
  }
  return bounding_box;
}

} // namespace pinncheck::enclosure
