#include "mesh/periodic.h"

#include "support/containers.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <optional>

namespace pinncheck::mesh {
namespace {

/// Relative to the mesh's diameter: how far a node may lie from where the shift puts it. Empirical: a smaller
/// value refuses meshes for the rounding of their printed coordinates, and a larger one distorts the domain.
constexpr double matching_tolerance = 1e-7;

std::set<int> nodes_of_faces(const Mesh& mesh, const std::vector<int>& faces) {
  std::set<int> nodes;
  for (const int face : faces)
    nodes.insert(mesh.faces[face].nodes.begin(), mesh.faces[face].nodes.end());
  return nodes;
}

/// The period, without a name; nothing if the faces do not match.
std::optional<Period> match_faces(const Mesh& mesh, const std::vector<int>& first,
                                  const std::vector<int>& second) {
  const std::set<int> first_nodes = nodes_of_faces(mesh, first);
  const std::set<int> second_nodes = nodes_of_faces(mesh, second);
  // If there is a shift, it is the difference of the nodes' means.
  Period period{.name = {}, .faces = {first.begin(), first.end()}};
  for (const int node : first_nodes)
    period.shift = period.shift - (1.0 / count(first_nodes)) * mesh.nodes[node];
  for (const int node : second_nodes)
    period.shift = period.shift + (1.0 / count(second_nodes)) * mesh.nodes[node];
  const double tolerance = matching_tolerance * diameter(mesh);
  if (first.size() != second.size() || !(length(period.shift) > tolerance))
    return std::nullopt;

  for (const int node : first_nodes) {
    const auto copy = std::ranges::find_if(second_nodes, [&](int other) {
      return length(mesh.nodes[other] - mesh.nodes[node] - period.shift) < tolerance;
    });
    if (copy == second_nodes.end())
      return std::nullopt;
    period.copies[node] = *copy;
  }
  // Matching nodes can still be joined by different diagonals.
  std::set<std::vector<int>> second_faces;
  for (const int face : second)
    second_faces.insert(mesh.faces[face].nodes);
  for (const int face : first)
    if (!second_faces.contains(period.shifted(mesh.faces[face].nodes)))
      return std::nullopt;
  return period;
}

} // namespace

void add_period(Mesh& mesh, const std::vector<int>& first, const std::vector<int>& second,
                const std::string& name, const std::string& place) {
  std::optional<Period> period = match_faces(mesh, first, second);
  if (!period)
    throw InputError(
        fmt::format("{}: the periodic parts {} are not shifted copies of each other, face for face. Pair "
                    "opposite sides, and mesh them alike (in Gmsh: Periodic Curve or Surface).",
                    place, name));
  period->name = name;
  mesh.periods.push_back(*period);
  for (const std::vector<int>& faces : {first, second})
    for (const int face : faces)
      mesh.faces[face].is_periodic = true;
}

} // namespace pinncheck::mesh
