#pragma once

#include "mesh/raw_mesh.h"

#include <chrono>

/// The step of `read_msh` that Gmsh does, in the worker program.
namespace pinncheck::io {

struct MshRequest {
  /// Where the file keeps its physical groups: version 2 with each element, version 4 with each entity.
  enum class Groups { by_element, by_entity };

  /// Absolute, since the worker may have another working folder.
  std::string path;
  Groups groups = Groups::by_entity;
};

/// The mesh that Gmsh finds in a file. `source` names it in the InputError for any failure.
/// Gmsh runs a file that is a script, and a neighbour NAME.opt. So a user's file must go through `read_msh`.
mesh::RawMesh open_in_gmsh(const MshRequest& request, const std::string& source,
                           std::chrono::seconds time_limit);

} // namespace pinncheck::io
