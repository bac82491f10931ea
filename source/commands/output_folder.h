#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

/// The folder of --out holds the results of one run, and whatever else the user keeps there.
///
/// A file counts as a result only if both its name and its first bytes are those that pinncheck gives one.
/// The table of a figure has no room for a mark, and counts if the figure holds its checksum. No other file
/// is removed. A run sets earlier results aside when it starts, so that they do not read as its own if it
/// fails or is killed, and removes them once its own are on disk.
namespace pinncheck::commands {

/// Throws an InputError if a result in `out` would take the place of `input`, through links too.
void check_not_replaced(const std::filesystem::path& input, const std::filesystem::path& out);
/// The same for one result that is about to be written. Tables are checked only so, since most runs write
/// none of their names, and an input may well be called runs.csv.
void check_not_replaced(const std::filesystem::path& input, const std::filesystem::path& out,
                        const std::filesystem::path& result);

/// Sets the earlier results aside, but for fields.vtu: it may yet turn out to be this run's mesh.
void begin_results(const std::filesystem::path& out);

/// After a failure. Sets all earlier results aside, but for `inputs`. Returns a warning that says where they
/// are, if there are any. It throws nothing.
std::vector<std::string> abandon_results(const std::filesystem::path& out,
                                         const std::vector<std::filesystem::path>& inputs);

/// Whether a file is there that is no result.
bool is_other_file(const std::filesystem::path& file);

/// Writes (name, content) pairs, and then removes the earlier results, but for `inputs`. Any other file that
/// bears one of the names moves to its `backup_path`.
void finish_results(const std::filesystem::path& out,
                    const std::vector<std::pair<std::string, std::string>>& files,
                    const std::vector<std::filesystem::path>& inputs);

} // namespace pinncheck::commands
