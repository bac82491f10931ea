#pragma once

#include "mesh/raw_mesh.h"

#include <optional>

/// What an Abaqus file defines, and how its sets and surfaces become groups.
///
/// A flat file lists nodes, elements and sets. Otherwise a *PART holds them, an *INSTANCE is a placed copy of
/// a part, and the assembly adds sets and surfaces on the instances. "Part" has Abaqus's meaning in the inp_
/// files.
namespace pinncheck::io {

/// Of nodes or of elements.
struct InpSet {
  /// As it was first written.
  std::string name;
  std::vector<long long> members = {};
};

/// By name in lower case, since Abaqus compares names in any letter case.
using InpSets = std::map<std::string, InpSet>;

struct InpFace {
  long long element = 0;
  /// In lower case, such as "s2". Empty for all faces of the element that lie on the boundary.
  std::string label;
};

/// It lists either faces or nodes.
struct InpSurface {
  std::string name;
  std::vector<InpFace> faces = {};
  std::vector<long long> nodes = {};
};

/// What a part, an instance or the file outside them defines. Each has numbers and names of its own.
struct InpScope {
  /// Empty outside parts and instances.
  std::string name = {};
  std::map<long long, std::array<double, 3>> nodes = {};
  std::vector<mesh::Element> elements = {};
  /// By an element's number, its index in `elements`. Empty for a connector, such as a spring, which is left
  /// out.
  std::map<long long, std::optional<int>> element_indices = {};
  InpSets node_sets = {};
  InpSets element_sets = {};
  std::vector<InpSurface> surfaces = {};
};

/// The mesh of the scope `meshed`, with its sets and surfaces and those of `assembly` as groups. The members
/// of both are numbered as in `meshed`. A group of `meshed` is called "SCOPE.NAME", and also "NAME" unless
/// the assembly uses that. Throws an InputError for a member or a face that does not exist.
mesh::RawMesh to_raw_mesh(const InpScope& meshed, const InpScope& assembly, const std::string& source);

} // namespace pinncheck::io
