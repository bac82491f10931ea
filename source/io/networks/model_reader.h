#pragma once

// Reads what a problem's [network] describes: one network or several, and the numbers that were learned
// beside them.

#include "network/network.h"
#include "problem/problem_file.h"

namespace pinncheck::io {

/// `path` is the file that the command was given. If the problem names parts, it may also be the folder that
/// holds their files, or empty for the problem's own folder. An `activation` prevails over that of the whole
/// table. Adds to `warnings`, and throws an InputError.
network::Network read_model(const std::filesystem::path& path, const std::string& activation,
                            const problem::ProblemFile& file, std::vector<std::string>& warnings);

/// Throws an InputError unless the network, or an option, gives each number that [network] scalars names.
void check_has_scalars(const network::Network& network, const problem::ProblemFile& file);

} // namespace pinncheck::io
