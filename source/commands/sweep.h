#pragma once

#include "commands/command.h"

namespace pinncheck::commands {

/// Equally spaced values of one definition.
struct Sweep {
  std::string name;
  std::vector<double> values = {};
  /// Whether they are instants, and no definition changes.
  bool is_time = false;
};

/// Reads "NAME=FROM:TO:COUNT". Throws an InputError if it has another form, or `file` does not define NAME.
Sweep parse_sweep(const std::string& text, const problem::ProblemFile& file, bool may_be_time = false);

/// `file` with the swept definition at one value.
problem::ProblemFile swept(problem::ProblemFile file, const Sweep& sweep, double value);

/// Adds one run's object to `runs` in `all`, with its warnings under `label`, and keeps the worse status.
void add_run(const CommandOutput& run, const std::string& label, CommandOutput& all);

} // namespace pinncheck::commands
