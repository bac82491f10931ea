#pragma once

#include "plotting/figure.h"
#include "report/json.h"
#include "report/text_table.h"

#include <pinncheck/training_run.h>

/// The output of `pinncheck train`.
namespace pinncheck::report {

/// In --optimizer and in JSON, in the order of `TrainingRecipe::Optimizer`.
const std::vector<std::string>& optimizer_names();

/// With the keys that docs/commands.md lists, but for the warnings.
Json training_json(const TrainingRun& run);
Section training_section(const TrainingRun& run);
std::string training_summary(const TrainingRun& run);
/// The loss against the step.
plotting::Figure training_plot(const TrainingRun& run);

} // namespace pinncheck::report
