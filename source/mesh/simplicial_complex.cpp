#include "mesh/simplicial_complex.h"

#include "support/containers.h"

#include <algorithm>

namespace pinncheck::mesh {

bool LabelledSimplex::has(int node) const {
  return contains(nodes, node);
}

bool LabelledSimplex::has_all(const SimplexNodes& some) const {
  return std::ranges::all_of(some, [&](int node) { return has(node); });
}

Star reconnected(const Star& star, const SimplexNodes& centre, int apex) {
  Star result;
  result.reserve(star.size() * centre.size());
  for (const LabelledSimplex& simplex : star) {
    // The faces of such a simplex that lack the centre all hold the apex, and would give flat ones.
    if (simplex.has(apex))
      continue;
    for (const int node : centre)
      std::ranges::replace(result.emplace_back(simplex).nodes, node, apex);
  }
  return result;
}

void SimplicialComplex::add(const LabelledSimplex& simplex) {
  for (const int node : simplex.nodes)
    simplices_at_node_[node].push_back(simplex);
}

Star SimplicialComplex::star(const SimplexNodes& centre) const {
  Star result = simplices_at_node_[centre[0]];
  std::erase_if(result, [&](const LabelledSimplex& simplex) { return !simplex.has_all(centre); });
  return result;
}

void SimplicialComplex::reconnect(const SimplexNodes& centre, int apex) {
  const Star removed = star(centre);
  for (const LabelledSimplex& simplex : removed)
    for (const int node : simplex.nodes)
      std::erase_if(simplices_at_node_[node],
                    [&](const LabelledSimplex& other) { return other.nodes == simplex.nodes; });
  for (const LabelledSimplex& simplex : reconnected(removed, centre, apex))
    add(simplex);
}

std::vector<LabelledSimplex> SimplicialComplex::all() const {
  std::vector<LabelledSimplex> result;
  for (int node = 0; node < count(simplices_at_node_); ++node)
    for (const LabelledSimplex& simplex : simplices_at_node_[node])
      if (std::ranges::min(simplex.nodes) == node)
        result.push_back(simplex);
  return result;
}

} // namespace pinncheck::mesh
