#include "mesh/pinches.h"

#include "support/containers.h"
#include "support/text.h"

#include <boost/pending/disjoint_sets.hpp>
#include <fmt/format.h>

namespace pinncheck::mesh {
namespace {

/// An edge in more than two faces of the boundary. Its two ends are rightly shared, so no new node can part
/// it.
void warn_of_pinched_edge(Mesh& mesh) {
  std::map<std::pair<int, int>, int> faces_at;
  for (const Face& face : mesh.faces) {
    if (face.cells.size() > 1)
      continue;
    for (int a = 0; a < count(face.nodes); ++a)
      for (int b = 0; b < a; ++b)
        ++faces_at[{face.nodes[a], face.nodes[b]}];
  }
  for (const auto& [edge, faces] : faces_at)
    if (faces > 2) {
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
  // The corners of cells are joined across faces. Each set of corners then needs a node of its own.
  constexpr int most_corners = 8;
  const auto corner_at = [&](int cell, int node) {
    const std::vector<int>& nodes = mesh.cells[cell].nodes;
    return cell * most_corners +
           static_cast<int>(std::find(nodes.begin(), nodes.end(), node) - nodes.begin());
  };
  boost::disjoint_sets_with_storage<> fans(mesh.cells.size() * most_corners);
  for (const Face& face : mesh.faces)
    for (const int node : face.nodes)
      fans.union_set(corner_at(face.cells.front(), node), corner_at(face.cells.back(), node));
  const int nodes_before = count(mesh.nodes);
  std::vector<bool> is_taken(nodes_before);
  std::vector<int> node_of(mesh.cells.size() * most_corners, -1);
  const auto renumber = [&](int fan, int& node) {
    if (node_of[fan] < 0 && is_taken[node]) {
      node_of[fan] = count(mesh.nodes);
      mesh.nodes.push_back(mesh.nodes[node]);
    } else if (node_of[fan] < 0) {
      node_of[fan] = node;
      is_taken[node] = true;
    }
    node = node_of[fan];
  };
  for (Face& face : mesh.faces) {
    for (int& node : face.nodes)
      renumber(fans.find_set(corner_at(face.cells[0], node)), node);
    std::sort(face.nodes.begin(), face.nodes.end());
  }
  for (int cell = 0; cell < count(mesh.cells); ++cell)
    for (int corner = 0; corner < count(mesh.cells[cell].nodes); ++corner)
      renumber(fans.find_set(cell * most_corners + corner), mesh.cells[cell].nodes[corner]);
  if (count(mesh.nodes) > nodes_before)
    mesh.warnings.push_back(
        fmt::format("{}: cells meet at the node {} with no face between them. Nothing passes "
                    "through a point or an edge, so they are not joined there.",
                    mesh.source, describe(mesh.nodes[nodes_before], mesh.dim)));
  warn_of_pinched_edge(mesh);
}

} // namespace pinncheck::mesh
