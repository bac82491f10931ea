#pragma once

#include "constants/constants.h"
#include "report/json.h"
#include "report/text_table.h"

namespace pinncheck {

std::string constants_verdict(const Problem& problem, const Constants& constants);
Json constants_json(const Constants& constants);
std::vector<Section> constants_sections(const Problem& problem, const Constants& constants);

/// The one discrete alpha that `verify` shows.
Json glance_json(const Constants& constants);
Section glance_section(const Problem& problem, const Constants& constants);

/// The proven bound, lowered so that it is still one when rounded to 7 digits.
std::optional<double> printable_lower(const Constants& constants);

/// "yes", "no" or "-".
std::string answer(const std::optional<bool>& truth);

std::optional<double> value_of(const std::optional<Estimated>& constant);

} // namespace pinncheck
