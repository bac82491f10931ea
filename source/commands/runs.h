#pragma once

#include "commands/command.h"

/// How the outputs of several runs become that of one command.
namespace pinncheck::commands {

struct LabelledRun {
  std::string label;
  CommandOutput output;
};

/// Sets `runs` in the JSON of `all`, and gives it the worst of their statuses. Each of their notes stands
/// once, after the labels of the runs that have it, unless all do. runs.csv lists them in `order`; if that is
/// empty, as they are.
void add_runs(const std::vector<LabelledRun>& runs, std::vector<int> order, CommandOutput& all);

} // namespace pinncheck::commands
