#pragma once

// The discrete constants in successive spaces, with the rate at which they converge.

#include "constants/constants.h"
#include "report/json.h"
#include "report/text_table.h"

namespace pinncheck::report {

Json levels_json(const constants::Constants& constants);

/// In each table only the degree changes, or only the cell size.
std::vector<Section> levels_sections(const constants::Constants& constants);

} // namespace pinncheck::report
