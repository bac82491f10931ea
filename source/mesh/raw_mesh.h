#pragma once

// What the reader of any mesh format gives, and the step from there to a checked Mesh. The `serialize`
// members let a raw mesh come back from the child process in which Gmsh runs.

#include "mesh/mesh.h"

namespace pinncheck::mesh {

/// A point, line, face or cell of a mesh file.
struct Element {
  /// Gmsh's number for the kind of element: see element_types.h.
  int type = 0;
  /// Keys of `RawMesh::nodes`, in Gmsh's order for this kind.
  std::vector<long long> nodes = {};
  /// The ids of its physical groups.
  std::vector<int> groups = {};
  /// Its number in the file, for messages.
  long long number = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& type& nodes& groups& number;
  }
};

/// The element with `nodes[order[k]]` as its k-th node, to convert from another format's order. An `order` of
/// another length changes nothing, so that `connect` can refuse the element by its number of nodes.
Element reordered(Element element, const std::vector<int>& order);

/// A part that is given by nodes: it holds the faces of the boundary whose corners are all listed.
struct NodeSet {
  std::string name;
  std::vector<long long> nodes;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& name& nodes;
  }
};

/// What a mesh file holds, unchecked.
struct RawMesh {
  /// The coordinates, by the nodes' numbers in the file.
  std::map<long long, std::array<double, 3>> nodes;
  /// Of all dimensions, in any order.
  std::vector<Element> elements;
  /// By the group's dimension and id.
  std::map<std::pair<int, int>, std::string> group_names;
  /// By the part's id. A set is ignored if faces of that part are listed as elements too.
  std::map<int, NodeSet> node_sets = {};
  /// The centre of the circle or sphere that an edge or a face of a simplex lies on, by its nodes in rising
  /// order.
  std::map<std::vector<long long>, std::array<double, 3>> sphere_centres = {};
  /// For the user: what the reader skipped, or had to choose.
  std::vector<std::string> warnings = {};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& nodes& elements& group_names& node_sets& sphere_centres& warnings;
  }
};

/// A mesh that pinncheck generated is known to conform. One from a file is checked: see conformity.h.
enum class Origin { generated, file };

/// Builds the mesh. The elements of the highest dimension become its cells, those one dimension lower assign
/// faces to parts, and the rest are ignored. Pinches are separated: see pinches.h.
/// Throws an InputError, which starts with `source`, for elements that make no mesh.
Mesh connect(const RawMesh& raw, const std::string& source, Origin origin = Origin::generated);

} // namespace pinncheck::mesh
