#pragma once

// Turns the [geometry] table of a problem file, with entries such as `domain = "plate - disk([0, 0], r)"`,
// into a tree of constructive solid geometry.

#include "io/meshes/geometry.h"
#include "problem/problem_file.h"

namespace pinncheck::io {

/// For a problem file that names no mesh. The result has no jumps yet: see fitted_mesh.h. Throws an
/// InputError if there is no [geometry], or for a mistake in it.
Geometry read_geometry(const problem::ProblemFile& file);

} // namespace pinncheck::io
