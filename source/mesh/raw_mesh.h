#pragma once

#include "mesh/mesh.h"

namespace pinncheck::mesh {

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

/// The element with `nodes[order[k]]` as its k-th node. An `order` of another length changes nothing.
Element reordered(Element element, const std::vector<int>& order);

/// A group that holds the faces of the boundary whose corners are all listed.
struct NodeSet {
  std::string name;
  std::vector<long long> nodes;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& name& nodes;
  }
};

/// What a mesh file holds, unchecked. Every format's reader gives this.
struct RawMesh {
  std::map<long long, std::array<double, 3>> nodes;
  std::vector<Element> elements;
  /// By dimension and id.
  std::map<std::pair<int, int>, std::string> group_names;
  /// By id. One yields to faces that are listed as elements of the same group.
  std::map<int, NodeSet> node_sets = {};
  /// The centre of the circle or sphere that an edge or a face lies on, by its nodes in rising order.
  std::map<std::vector<long long>, std::array<double, 3>> sphere_centres = {};
  /// Of what the reader passed over, or had to choose.
  std::vector<std::string> warnings = {};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& nodes& elements& group_names& node_sets& sphere_centres& warnings;
  }
};

/// A mesh that the program made itself is known to conform. One from a file is checked: see conformity.h.
enum class Origin { generated, file };

/// Finds the cells and their faces, and refuses elements that make no mesh. `source` names it in messages.
Mesh connect(const RawMesh& raw, const std::string& source, Origin origin = Origin::generated);

} // namespace pinncheck::mesh
