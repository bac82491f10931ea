#include "mesh/pinches.h"

#include "support/containers.h"

#include <boost/pending/disjoint_sets.hpp>
#include <fmt/format.h>

#include <optional>

namespace pinncheck::mesh {
namespace {

/// The corners of all cells are joined across faces into sets, and each set gets one node. The first set at a
/// node keeps it, and each further one gets a copy at the end of `mesh.nodes`.
void duplicate_pinched_nodes(Mesh& mesh) {
  constexpr int max_corners = 8;
  const auto corner_id = [&](int cell, int node) {
    const std::vector<int>& nodes = mesh.cells[cell].nodes;
    return cell * max_corners + static_cast<int>(std::ranges::find(nodes, node) - nodes.begin());
  };
  boost::disjoint_sets_with_storage<> sets(mesh.cells.size() * max_corners);
  for (const Face& face : mesh.faces)
    for (const int node : face.nodes)
      sets.union_set(corner_id(face.cells.front(), node), corner_id(face.cells.back(), node));

  std::vector<bool> is_taken(mesh.nodes.size());
  std::vector<std::optional<int>> node_of_set(mesh.cells.size() * max_corners);
  const auto new_node = [&](int corner, int old_node) {
    std::optional<int>& node = node_of_set[sets.find_set(corner)];
    if (!node && is_taken[old_node]) {
      node = count(mesh.nodes);
      mesh.nodes.push_back(mesh.nodes[old_node]);
    }
    is_taken[old_node] = true;
    node = node.value_or(old_node);
    return *node;
  };
  // Faces come first, since `corner_id` looks for the old nodes in the cells.
  for (Face& face : mesh.faces) {
    for (int& node : face.nodes)
      node = new_node(corner_id(face.cells[0], node), node);
    std::ranges::sort(face.nodes);
  }
  for (int cell = 0; cell < count(mesh.cells); ++cell)
    for (int corner = 0; corner < count(mesh.cells[cell].nodes); ++corner) {
      int& node = mesh.cells[cell].nodes[corner];
      node = new_node(cell * max_corners + corner, node);
    }
}

/// Looks for an edge that lies in more than two outer faces. If one is left, other cells rightly join its
/// ends, so no new node can separate it.
void warn_of_pinched_edge(Mesh& mesh) {
  std::map<std::pair<int, int>, int> n_faces_at_edge;
  for (const Face& face : mesh.faces)
    if (face.cells.size() == 1)
      for (int i = 0; i < count(face.nodes); ++i)
        for (int j = 0; j < i; ++j)
          ++n_faces_at_edge[{face.nodes[i], face.nodes[j]}];
  for (const auto& [edge, n_faces] : n_faces_at_edge)
    if (n_faces > 2) {
      mesh.warnings.push_back(fmt::format(
          "{}: cells meet only along the edge from {} to {}. Nothing should pass there, but they stay "
          "joined, so the reference converges slowly unless its values are given there. Mesh with two cells "
          "or more along that edge.",
          mesh.source, describe(mesh.nodes[edge.second], 3), describe(mesh.nodes[edge.first], 3)));
      return;
    }
}

} // namespace

void separate_pinches(Mesh& mesh) {
  const int n_old_nodes = count(mesh.nodes);
  duplicate_pinched_nodes(mesh);
  if (count(mesh.nodes) > n_old_nodes)
    mesh.warnings.push_back(
        fmt::format("{}: cells meet at the node {} with no face between them. Nothing passes "
                    "through a point or an edge, so they are not joined there.",
                    mesh.source, describe(mesh.nodes[n_old_nodes], mesh.dim)));
  warn_of_pinched_edge(mesh);
}

} // namespace pinncheck::mesh
