#pragma once

// The curvature of simplices, kept by edge and by face, so that it can be given to other simplices that have
// those edges and faces.

#include "mesh/mesh.h"

#include <optional>

namespace pinncheck::mesh {

/// The nodes of each of the cell's edges and faces, or of the cell itself, that has a curved term.
std::vector<std::vector<int>> curved_entities_of(const Cell& cell);

class CurvedEntities {
public:
  /// Takes in the curved terms of a simplex of `mesh`.
  void add(const Mesh& mesh, int cell);

  /// The derivative of an edge's curve at its start, by a parameter that runs from 0 to 1. Nothing if the
  /// edge is straight.
  [[nodiscard]] std::optional<Point> tangent(int from, int to) const;

  /// Gives a straight simplex the terms of its edges and faces.
  void bend(Cell& cell) const;

private:
  /// Their `corners` mean nothing here.
  struct Terms {
    std::vector<NodeOffset> node_offsets = {};
    std::optional<SphericalManifold> spherical_manifold = {};
  };

  /// By nodes in rising order.
  std::map<std::vector<int>, Terms> terms_;
  std::map<std::pair<int, int>, Point> tangents_;
};

} // namespace pinncheck::mesh
