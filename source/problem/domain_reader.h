#pragma once

#include "mesh_files/geometry.h"
#include "problem/problem_file.h"

namespace pinncheck {

/// The [geometry] of a problem file that names no mesh.
Geometry read_geometry(const ProblemFile& file);

/// Ties the parts that the file lists as periodic.
void tie_periodic(const ProblemFile& file, Mesh& mesh);

} // namespace pinncheck
