#pragma once

#include "io/meshes/geometry.h"
#include "problem/problem_file.h"

namespace pinncheck::io {

/// The [geometry] of a problem file that names no mesh.
Geometry read_geometry(const problem::ProblemFile& file);

} // namespace pinncheck::io
