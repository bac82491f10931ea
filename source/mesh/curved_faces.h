#pragma once

// Curving a generated mesh of simplices so that it follows interfaces other than planes and spheres.
// mesh.h defines the two kinds of curved term in a cell's mapping: node offsets and spherical manifolds.

#include "mesh/interface.h"
#include "mesh/mesh.h"

namespace pinncheck::mesh {

/// The piece of a mesh that lies on an interface: a face, or, where the interface divides only the boundary,
/// an edge in 3D and a node in 2D.
struct Facet {
  /// An index into the list of interfaces.
  int interface = 0;
  /// In rising order.
  std::vector<int> nodes;
};

/// The plane or the sphere that a face lies on, in a mesh of simplices that has no node offsets.
Interface surface_of(const Mesh& mesh, const Face& face);

/// Moves the facets' nodes onto their interfaces, and gives their edges and faces node offsets of degree
/// `curved_degree` that follow them. The boundary and the regions keep their shape. Facets on planes and
/// spheres are exact already.
///
/// Returns false if the mesh is too coarse to follow the interfaces within `interface_tolerance`. It is then
/// half changed, and of no use.
bool bend_to_interfaces(Mesh& mesh, const std::vector<Facet>& facets,
                        const std::vector<Interface>& interfaces);

} // namespace pinncheck::mesh
