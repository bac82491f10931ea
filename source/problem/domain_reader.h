#pragma once

#include "mesh/mesh.h"
#include "problem/problem_file.h"

namespace pinncheck {

/// The mesh that a problem file names, or one of its [geometry].
Mesh mesh_of(const ProblemFile& file);

/// Ties the parts that the file lists as periodic.
void tie_periodic(const ProblemFile& file, Mesh& mesh);

} // namespace pinncheck
