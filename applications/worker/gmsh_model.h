#pragma once

#include "mesh/raw_mesh.h"

#include <functional>

/// Gmsh keeps one current model in each process. These functions start it, and read it.
namespace pinncheck::worker {

/// Gmsh's name for a point, curve, surface or volume: its dimension, and its tag among those of that
/// dimension.
using Entity = std::pair<int, int>;

/// Starts Gmsh with an empty model: silent, on one thread, and without the user's configuration files.
void start_gmsh();

/// The entities of the model, by rising dimension and tag; or those of one dimension.
std::vector<Entity> all_entities();
std::vector<Entity> all_entities(int dim);

/// The mesh of the model. `groups_of` gives the ids of the groups that an entity's elements are in.
mesh::RawMesh current_mesh(const std::function<std::vector<int>(const Entity&)>& groups_of);

} // namespace pinncheck::worker
