#pragma once

#include "constants/constants.h"
#include "report/json.h"
#include "report/text_table.h"

namespace pinncheck::report {

std::string constants_summary(const forms::Formulation& formulation, const constants::Constants& constants);
Json constants_json(const constants::Constants& constants);
std::vector<Section> constants_sections(const forms::Formulation& formulation,
                                        const constants::Constants& constants);

/// The one discrete alpha that `verify` shows.
Json coarse_estimate_json(const constants::Constants& constants);
Section coarse_estimate_section(const forms::Formulation& formulation, const constants::Constants& constants);

/// The proven bound, lowered so that it is still one when rounded to 7 digits.
std::optional<double> printable_lower(const constants::Constants& constants);

/// "yes", "no" or "-".
std::string answer(const std::optional<bool>& truth);

std::optional<double> value_of(const std::optional<constants::Estimated>& constant);

} // namespace pinncheck::report
