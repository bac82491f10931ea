#pragma once

// Reads a problem file, in the TOML format of docs/problem-file.md. It checks keys and types, and throws an
// InputError for a mistake in them. It parses no expression. Of the files that the problem names, it opens
// only the tables of [define].

#include "problem/problem_file.h"

namespace pinncheck::io {

problem::ProblemFile read_problem_file(const std::filesystem::path& path);

/// Reads `text` as if it were the file at `path`. That path appears in messages, and the file's paths are
/// relative to it.
problem::ProblemFile parse_problem_file(const std::string& text, const std::filesystem::path& path);

} // namespace pinncheck::io
