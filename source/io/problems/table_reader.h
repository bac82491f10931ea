#pragma once

#include "io/problems/toml_value.h"
#include "problem/problem_file.h"

namespace pinncheck::io {

/// Reads the file that an entry `name = { table = ... }` of [define] names. `file` must have its path, its
/// coordinates and its time.
problem::TableEntry read_table_entry(const TomlValue& entry, const problem::ProblemFile& file);

} // namespace pinncheck::io
