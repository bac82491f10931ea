#include "mesh/periodic.h"

#include "support/containers.h"
#include "support/errors.h"

#include <fmt/format.h>

#include <set>

namespace pinncheck::mesh {

void add_period(Mesh& mesh, const std::vector<int>& from, const std::vector<int>& to, const std::string& name,
                const std::string& place) {
  const auto refuse = [&] {
    return InputError(
        fmt::format("{}: the periodic parts {} are not shifted copies of each other, face for face. Tie "
                    "opposite sides, and mesh them alike (in Gmsh: Periodic Curve or Surface).",
                    place, name));
  };
  std::array<std::set<int>, 2> nodes;
  Period period{name};
  for (int k = 0; k < 2; ++k) {
    for (const int face : k == 0 ? from : to)
      nodes[k].insert(mesh.faces[face].nodes.begin(), mesh.faces[face].nodes.end());
    for (const int node : nodes[k])
      period.shift = period.shift + ((2 * k - 1.0) / count(nodes[k])) * mesh.nodes[node];
  }
  const double tolerance = 1e-7 * diameter(mesh);
  if (from.size() != to.size() || !(length(period.shift) > tolerance))
    throw refuse();
  for (const int node : nodes[0]) {
    const auto twin = std::find_if(nodes[1].begin(), nodes[1].end(), [&](int other) {
      return length(mesh.nodes[other] - mesh.nodes[node] - period.shift) < tolerance;
    });
    if (twin == nodes[1].end())
      throw refuse();
    period.copies[node] = *twin;
  }
  std::set<std::vector<int>> targets;
  for (const int face : to)
    targets.insert(mesh.faces[face].nodes);
  for (const int face : from)
    if (!targets.contains(period.shifted(mesh.faces[face].nodes)))
      throw refuse();
  for (const auto* faces : {&from, &to})
    for (const int face : *faces)
      mesh.faces[face].is_periodic = true;
  period.faces = {from.begin(), from.end()};
  mesh.periods.push_back(period);
}

} // namespace pinncheck::mesh
