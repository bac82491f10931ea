#pragma once

#include <pinncheck/commands.h>

namespace pinncheck {

struct PaperOptions {
  /// Each experiment is repeated with the seeds from 1 to this.
  int seeds = 4;
  /// Of Adam.
  int steps = 10000;
  std::filesystem::path out = {};
};

/// Runs the experiments of the paper that docs/paper.md names, from nothing.
Outcome reproduce_paper(const PaperOptions& options);

} // namespace pinncheck
