#pragma once

#include "mesh/raw_mesh.h"

namespace pinncheck::io {

/// Abaqus compares names in any letter case. Maps of these are keyed by the name in lower case.
struct InpSet {
  std::string name;
  std::vector<long long> members = {};
};

/// A face of an element, by a label such as "s2". Without a label, all its faces on the boundary.
struct InpFace {
  long long element = 0;
  std::string label;
};

struct InpSurface {
  std::string name;
  std::vector<InpFace> faces = {};
  std::vector<long long> nodes = {};
};

/// What a part, an instance or the model outside them defines. Each has numbers and names of its own.
struct InpScope {
  std::string name = {};
  std::map<long long, std::array<double, 3>> nodes = {};
  std::vector<mesh::Element> elements = {};
  /// By number, an element's place in `elements`; -1 for a spring, a mass or their like.
  std::map<long long, int> index = {};
  std::map<std::string, InpSet> node_sets = {};
  std::map<std::string, InpSet> element_sets = {};
  std::vector<InpSurface> surfaces = {};
};

/// The mesh of `meshed`, with its sets and surfaces and those of `assembly` as groups. The members of both
/// are numbered as in `meshed`.
mesh::RawMesh to_raw_mesh(const InpScope& meshed, const InpScope& assembly, const std::string& source);

} // namespace pinncheck::io
