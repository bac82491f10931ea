#include "io/meshes/msh_reader.h"

#include "io/meshes/gmsh_jobs.h"
#include "io/meshes/readers.h"
#include "support/files.h"
#include "support/worker_job.h"
#include <pinncheck/errors.h>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

namespace pinncheck::io {
namespace {

constexpr std::string_view first_section = "$MeshFormat";

/// Gmsh runs a file as a script unless it starts as a mesh does, and reads a truncated file without an error.
void check_sections(const std::string& bytes, const std::string& source) {
  if (!bytes.starts_with(first_section))
    throw InputError(fmt::format("{}:1: this is not a Gmsh mesh, which starts with $MeshFormat. If it is a "
                                 "geometry, mesh it first: gmsh -3 NAME.geo. Other formats are known by "
                                 "their endings: .vtk, .vtu, .inp, .unv, .mesh, .xdmf",
                                 source));
  for (const std::string name : {"MeshFormat", "Nodes", "Elements"})
    if (bytes.find("$End" + name) == std::string::npos)
      throw InputError(
          fmt::format("{}: the file is truncated, or was saved before meshing: it has no $End{}. "
                      "Save or copy it again.",
                      source, name));
}

} // namespace

mesh::RawMesh open_in_gmsh(const MshRequest& request, const std::string& source,
                           std::chrono::seconds time_limit) {
  const FailureText failure{.what = source + ": the mesh is damaged",
                            .advice = "Export it again; in Gmsh, as version 2.2 or 4.1."};
  return WorkerJob(JobKind::read_msh, failure, time_limit).call<mesh::RawMesh>(request);
}

mesh::RawMesh read_msh(const std::string& bytes, const std::string& source) {
  std::string content = bytes.substr(std::min(bytes.find_first_not_of(" \t\r\n"), bytes.size()));
  check_sections(content, source);

  // Ample for the line after the first, such as "4.1 0 8": the version, 1 for binary, and the size of a word.
  constexpr std::size_t header_length = 40;
  double version = 0;
  int is_binary = 1;
  std::istringstream(content.substr(first_section.size(), header_length)) >> version >> is_binary;
  if (is_binary == 0) {
    boost::replace_all(content, "\r\n", "\n");
    boost::replace_all(content, "\r", "\n");
  }

  // Gmsh chooses its reader by the file's name. A copy in an empty folder has no neighbour NAME.opt to be
  // run.
  TemporaryFolder folder;
  const MshRequest request{.path = std::filesystem::absolute(folder.store("mesh.msh", content)).string(),
                           .groups =
                               version < 3 ? MshRequest::Groups::by_element : MshRequest::Groups::by_entity};
  return open_in_gmsh(request, source, gmsh_time_limit);
}

} // namespace pinncheck::io
