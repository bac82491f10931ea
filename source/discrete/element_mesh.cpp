#include "discrete/element_mesh.h"

#include "mesh/cell_shape.h"
#include "support/containers.h"

#include <bit>
#include <cmath>
#include <numeric>

namespace pinncheck::discrete {
namespace {

/// The element within `parent` that has these corners, given in the parent's reference coordinates.
Element simplex_in(const Element& parent, const std::vector<Point>& corners) {
  Element child = parent;
  child.origin = parent.in_input_cell(corners[0]);
  for (int axis = 0; axis < parent.shape.dim; ++axis)
    child.edges[axis] = parent.in_input_cell(corners[axis + 1]) - child.origin;
  return child;
}

/// The children of a simplex that touch none of its corners.
std::vector<Element> inner_children(const ElementMesh& mesh, const Element& parent) {
  const std::vector<Point> corners = node_positions(parent.shape, 1);
  const auto middle = [&](int a, int b) { return 0.5 * (corners[a] + corners[b]); };
  if (parent.shape.dim == 2)
    return {simplex_in(parent, {middle(0, 1), middle(1, 2), middle(2, 0)})};
  // A diagonal joins the middles of the opposite edges a b and c d.
  using Pairing = std::array<int, 4>;
  const auto diagonal_length = [&](const Pairing& k) {
    return length(mesh.position(parent, middle(k[0], k[1])) - mesh.position(parent, middle(k[2], k[3])));
  };
  const auto [a, b, c, d] =
      std::ranges::min({Pairing{0, 1, 2, 3}, Pairing{0, 2, 1, 3}, Pairing{0, 3, 1, 2}}, {}, diagonal_length);
  const std::array ring{middle(a, c), middle(c, b), middle(b, d), middle(d, a)};
  std::vector<Element> children;
  for (int k = 0; k < count(ring); ++k)
    children.push_back(
        simplex_in(parent, {middle(a, b), middle(c, d), ring[k], ring[(k + 1) % count(ring)]}));
  return children;
}

std::vector<Element> children_of(const ElementMesh& mesh, const Element& parent) {
  std::vector<Element> children;
  for (const Point& corner : node_positions(parent.shape, 1)) {
    Element& child = children.emplace_back(parent);
    child.origin = parent.in_input_cell(0.5 * corner);
    for (int axis = 0; axis < parent.shape.dim; ++axis)
      child.edges[axis] = 0.5 * parent.edges[axis];
  }
  if (parent.shape.is_simplex)
    append(children, inner_children(mesh, parent));
  return children;
}

/// A face while its neighbour is sought.
struct NamedFace {
  ElementFace face;
  std::vector<PointName> corners;
};

void add_faces(ElementMesh& mesh) {
  std::map<PointName, NamedFace> unmatched;
  for (int e = 0; e < count(mesh.elements); ++e) {
    const Element& element = mesh.elements[e];
    const std::vector<NodeIndex> indices = node_indices(element.shape, 1);
    for (const mesh::Corners corners : mesh::faces_of(mesh.input.cells[element.input_cell], mesh.input.dim)) {
      NamedFace named{{e, {}}, {}};
      NodeIndex sum{};
      for (int k = 0; k < count(indices); ++k) {
        if (!mesh::has_corner(corners, k))
          continue;
        named.face.corners.emplace_back(indices[k][0], indices[k][1], indices[k][2]);
        named.corners.push_back(name_of(mesh, element, indices[k], 1));
        std::ranges::transform(sum, indices[k], sum.begin(), std::plus());
      }
      const auto [other, is_new] =
          unmatched.try_emplace(name_of(mesh, element, sum, std::popcount(corners)), named);
      if (is_new)
        continue;
      ElementFace reordered{e, {}};
      for (const PointName& corner : other->second.corners)
        reordered.corners.push_back(
            named.face.corners.at(std::ranges::find(named.corners, corner) - named.corners.begin()));
      mesh.interior_faces.push_back({other->second.face, reordered});
      unmatched.erase(other);
    }
  }

  std::map<std::vector<int>, int> input_faces;
  for (int face = 0; face < count(mesh.input.faces); ++face)
    if (mesh.input.faces[face].on_boundary())
      input_faces[mesh.input.faces[face].nodes] = face;
  // The centroid of a face has a weight on each node of the input face that it lies in.
  for (const auto& [centroid, named] : unmatched) {
    std::vector<int> nodes;
    for (const auto& [node, weight] : centroid)
      nodes.push_back(node);
    mesh.boundary_faces.push_back({named.face, input_faces.at(nodes)});
  }
}

/// How far a point lies inside a reference cell. It is negative outside.
double depth_in(const Shape& shape, const Point& local) {
  double depth = shape.is_simplex ? 1 - local[0] - local[1] - local[2] : HUGE_VAL;
  for (int axis = 0; axis < shape.dim; ++axis)
    depth = std::min({depth, local[axis], 1 - local[axis]});
  return depth;
}

} // namespace

Point Element::in_input_cell(const Point& local) const {
  return origin + local[0] * edges[0] + local[1] * edges[1] + local[2] * edges[2];
}

// Cramer's rule.
Point Element::local_of(const Point& in_input_cell) const {
  Point local;
  for (int axis = 0; axis < shape.dim; ++axis) {
    const Point cofactors = cross(edges[(axis + 1) % 3], edges[(axis + 2) % 3]);
    local[axis] = dot(cofactors, in_input_cell - origin) / dot(cofactors, edges[axis]);
  }
  return local;
}

Point ElementMesh::position(const Element& element, const Point& local) const {
  return mesh::position(input, element.input_cell, element.in_input_cell(local));
}

double ElementMesh::longest_edge(const Element& element) const {
  std::vector<Point> corners = node_positions(element.shape, 1);
  for (Point& corner : corners)
    corner = position(element, corner);
  double longest = 0;
  for (unsigned a = 0; a < corners.size(); ++a)
    for (unsigned b = 0; b < a; ++b)
      if (element.shape.is_simplex || std::has_single_bit(a ^ b))
        longest = std::max(longest, length(corners[a] - corners[b]));
  return longest;
}

int ElementMesh::element_at(int input_cell, const Point& reference) const {
  const long per_cell = 1L << (input.dim * n_refinements);
  const auto first = elements.begin() + input_cell * per_cell;
  const auto depth = [&](const Element& element) {
    return depth_in(element.shape, element.local_of(reference));
  };
  return static_cast<int>(std::ranges::max_element(first, first + per_cell, {}, depth) - elements.begin());
}

bool has_simplices(const mesh::Mesh& mesh) {
  return std::ranges::any_of(mesh.cells,
                             [&](const mesh::Cell& cell) { return mesh::is_simplex(cell, mesh.dim); });
}

ElementMesh make_element_mesh(const mesh::Mesh& input, int n_refinements) {
  ElementMesh mesh{.input = input, .n_refinements = n_refinements};
  const bool meets_simplices = has_simplices(input);
  for (int cell = 0; cell < count(input.cells); ++cell)
    mesh.elements.push_back(
        {cell, {input.dim, mesh::is_simplex(input.cells[cell], input.dim), meets_simplices}});
  for (int level = 0; level < n_refinements; ++level) {
    std::vector<Element> finer;
    for (const Element& element : mesh.elements)
      append(finer, children_of(mesh, element));
    mesh.elements = std::move(finer);
  }
  add_faces(mesh);
  return mesh;
}

PointName name_of(const ElementMesh& mesh, const Element& element, const NodeIndex& index, int divisor) {
  const long long whole = static_cast<long long>(divisor) << mesh.n_refinements;
  const Point reference = element.in_input_cell((1.0 / divisor) * Point(index[0], index[1], index[2]));
  std::array<long long, 3> steps{};
  for (int axis = 0; axis < element.shape.dim; ++axis)
    steps[axis] = std::llround(reference[axis] * static_cast<double>(whole));

  const std::vector<int>& nodes = mesh.input.cells[element.input_cell].nodes;
  PointName name;
  long long common = 0;
  for (int corner = 0; corner < count(nodes); ++corner) {
    long long weight = 1;
    if (element.shape.is_simplex)
      weight = corner == 0 ? whole - steps[0] - steps[1] - steps[2] : steps[corner - 1];
    else
      for (int axis = 0; axis < element.shape.dim; ++axis)
        weight *= mesh::has_corner(corner, axis) ? steps[axis] : whole - steps[axis];
    common = std::gcd(common, weight);
    if (weight != 0)
      name.emplace_back(nodes[corner], weight);
  }
  for (auto& [node, weight] : name)
    weight /= common;
  // A point on the first part of a period goes by the name of its copy.
  for (const mesh::Period& period : mesh.input.periods)
    if (std::ranges::all_of(name, [&](const auto& term) { return period.copies.contains(term.first); }))
      for (auto& [node, weight] : name)
        node = period.copies.at(node);
  std::ranges::sort(name);
  return name;
}

} // namespace pinncheck::discrete
