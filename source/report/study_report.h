#pragma once

#include "report/json.h"
#include "report/text_table.h"
#include "study/study.h"

/// The output of `pinncheck verify` with several runs, as docs/studies.md describes it.
namespace pinncheck::report {

/// Adds its group and its step to the object of a run, as far as it has them.
void add_member(const study::Member& member, Json& json);

/// Adds `ranking`, `groups` and the statistics of `sweep`.
void add_study(const study::Study& study, Json& json);

/// The errors of each run, and then the statistics of the sweep and of the groups.
std::vector<Section> study_sections(const study::Study& study);

/// A sentence, if a group holds several checkpoints of one training, or one network twice.
std::optional<std::string> pooling_warning(const study::Study& study);

/// If the runs have learned constants and a fit: each beside its best fit. `runs` are their objects.
std::optional<Section> learned_constants_section(const study::Study& study, const Json& runs);

/// On statistics that are missing although some runs have the figure.
std::vector<std::string> study_warnings(const study::Study& study);

} // namespace pinncheck::report
