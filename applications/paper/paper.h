#pragma once

#include <pinncheck/commands.h>

/// Reruns the experiments of the paper that docs/stability.md names. docs/paper.md shows the results.
namespace pinncheck {

struct PaperOptions {
  /// Each experiment is repeated with the seeds from 1 to this.
  int n_seeds = 4;
  /// The default is the paper's.
  int adam_steps = 10000;
  /// The folder for the report and its figures. If it is empty, none is written.
  std::filesystem::path out = {};
};

/// Trains all the networks that the experiments need, so it reads no file.
Outcome reproduce_paper(const PaperOptions& options);

} // namespace pinncheck
