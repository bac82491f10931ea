#pragma once

// A set of simplices that can be changed locally, with the one operation that decimation needs.

#include <boost/container/static_vector.hpp>

#include <vector>

namespace pinncheck::mesh {

/// The nodes of a vertex, an edge, a triangle or a tetrahedron.
using SimplexNodes = boost::container::static_vector<int, 4>;

struct LabelledSimplex {
  /// Their order gives the orientation.
  SimplexNodes nodes;
  int label = 0;

  [[nodiscard]] bool has(int node) const;
  [[nodiscard]] bool has_all(const SimplexNodes& some) const;
};

using Star = std::vector<LabelledSimplex>;

/// Fills the space of the `star` of a vertex or an edge, its `centre`, by joining `apex` to each face of the
/// star that does not hold the centre. The apex must be a node of the star. So a vertex is collapsed into its
/// neighbour, and an edge is flipped. Orientations and labels are inherited.
Star reconnected(const Star& star, const SimplexNodes& centre, int apex);

/// Simplices of one dimension.
class SimplicialComplex {
public:
  explicit SimplicialComplex(int n_nodes) : simplices_at_node_(n_nodes) {}

  void add(const LabelledSimplex& simplex);
  /// The simplices that hold all these nodes.
  [[nodiscard]] Star star(const SimplexNodes& centre) const;
  /// Replaces that star by the `reconnected` one.
  void reconnect(const SimplexNodes& centre, int apex);
  /// Each once, by rising lowest node.
  [[nodiscard]] std::vector<LabelledSimplex> all() const;

private:
  /// Each simplex is stored with each of its nodes.
  std::vector<Star> simplices_at_node_;
};

} // namespace pinncheck::mesh
