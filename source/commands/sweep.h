#pragma once

#include "commands/command.h"

namespace pinncheck {

/// Equally spaced values of one definition.
struct Sweep {
  std::string name;
  std::vector<double> values = {};
};

/// Reads "NAME=FROM:TO:COUNT".
Sweep parse_sweep(const std::string& text, const ProblemFile& file);

/// `file` with the swept definition at one value.
ProblemFile swept(ProblemFile file, const Sweep& sweep, double value);

/// Adds one run's object to `runs` in `all`, with its warnings under `label`, and keeps the worse status.
void add_run(const Findings& run, const std::string& label, Findings& all);

} // namespace pinncheck
