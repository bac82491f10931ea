#pragma once

#include "mesh/interface.h"
#include "mesh/mesh.h"

namespace pinncheck::mesh {

/// A face of a mesh that lies on an interface. It has one node less where only the boundary is divided.
struct Facet {
  int interface = 0;
  /// In rising order.
  std::vector<int> nodes;
};

/// Of a mesh of simplices: moves the facets' nodes onto their interfaces, and bends the facets to follow
/// them, by polynomials. The boundary and the regions keep their shape. Facets of planes and spheres are
/// exact already. False if the mesh is too coarse to follow them within `interface_tolerance`; it is then of
/// no use.
bool bend_to_interfaces(Mesh& mesh, const std::vector<Facet>& facets,
                        const std::vector<Interface>& interfaces);

} // namespace pinncheck::mesh
