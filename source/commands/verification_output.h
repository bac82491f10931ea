#pragma once

// What `verify` says of one network.

#include "api/reference_data.h"
#include "commands/command.h"

namespace pinncheck::commands {

std::vector<reference::Requirement>
parse_requirements(const std::vector<std::string>& texts, const Problem& problem,
                   reference::Coverage coverage = reference::Coverage::domain);

/// Sets the figures, the summary and the status. `within` is the text of that option.
void add_verification(const Problem& problem, const Verification& verification,
                      const std::vector<reference::Requirement>& requirements, const std::string& within,
                      CommandOutput& output);

/// `index` is as in `reference::Comparison`. The result keeps the solution alive.
SceneMaker scene_of_verification(const Reference& reference, const Network& network,
                                 const Verification& verification, std::optional<int> index);

} // namespace pinncheck::commands
