#pragma once

#include "problem/problem_file.h"

namespace pinncheck::io {

problem::ProblemFile read_problem_file(const std::filesystem::path& path);

/// Reads the text of a problem file as if it lay at `path`.
problem::ProblemFile parse_problem_file(const std::string& text, const std::filesystem::path& path);

} // namespace pinncheck::io
