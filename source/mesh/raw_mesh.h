#pragma once

#include "mesh/mesh.h"

namespace pinncheck {

/// A point, line, face or cell of a mesh file.
struct Element {
  /// Gmsh's number for the kind of element. `nodes` are in Gmsh's order.
  int type = 0;
  std::vector<long long> nodes = {};
  std::vector<int> groups = {};
  long long number = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& type& nodes& groups& number;
  }
};

/// What a mesh file holds, unchecked. Every format's reader gives this.
struct RawMesh {
  std::map<long long, std::array<double, 3>> nodes;
  std::vector<Element> elements;
  /// By dimension and id.
  std::map<std::pair<int, int>, std::string> group_names;
  /// By id: groups that hold the faces of the boundary whose nodes are all listed.
  std::map<int, std::vector<long long>> node_sets = {};
  /// The centre of the circle or sphere that an edge or a face lies on, by its nodes in rising order.
  std::map<std::vector<long long>, std::array<double, 3>> rounds = {};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& nodes& elements& group_names& node_sets& rounds;
  }
};

/// Finds the cells and their faces, and refuses what is no conforming mesh. `source` names it in messages.
Mesh connect(const RawMesh& raw, const std::string& source);

} // namespace pinncheck
