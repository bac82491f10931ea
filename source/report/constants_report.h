#pragma once

// An operator's constants as JSON and as tables. docs/commands.md lists the keys.

#include "constants/constants.h"
#include "report/json.h"
#include "report/text_table.h"

namespace pinncheck::report {

/// true, false or null.
Json verdict_json(const Expected<bool>& verdict);
/// A whole result. What is absent is null.
Json constants_json(const constants::Constants& constants);
/// The tables of the levels, of the constants and of the modes, and what they mean for a network.
std::vector<Section> constants_sections(const forms::Formulation& formulation,
                                        const constants::Constants& constants);

/// What `verify` shows. Its alpha must have a value.
Section coarse_coercivity_section(const forms::Formulation& formulation, const CoarseCoercivity& coercivity);

/// The proven lower bound on alpha, lowered so that it is still one when it is rounded to 7 digits.
std::optional<double> printable_lower(const constants::Constants& constants);

/// "yes", "no", or "-" if there is no verdict.
std::string answer(const Expected<bool>& verdict);

/// The value without its error.
std::optional<double> value_of(const Expected<Estimate>& constant);

} // namespace pinncheck::report
