#pragma once

#include "commands/command.h"

namespace pinncheck::commands {

/// The values that one definition runs through.
struct Sweep {
  std::string name;
  std::vector<double> values = {};
  /// Whether they are instants, and no definition changes.
  bool is_time = false;
};

/// Reads `first`, unless it is empty, and then `further`. Each is "NAME=FROM:TO:COUNT", the same with ":log",
/// or "NAME=VALUE,VALUE,...". Throws an InputError if one has another form, if `file` does not define its
/// NAME, or if two have the same.
std::vector<Sweep> parse_sweeps(const std::string& first, const std::vector<std::string>& further,
                                const problem::ProblemFile& file, bool may_be_time,
                                std::vector<std::string>& warnings);

/// All combinations of their values. The last sweep runs fastest.
std::vector<std::vector<double>> grid_of(const std::vector<Sweep>& sweeps);

/// `file` with the swept definition at one value.
problem::ProblemFile swept(problem::ProblemFile file, const Sweep& sweep, double value);

} // namespace pinncheck::commands
