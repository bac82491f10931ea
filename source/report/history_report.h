#pragma once

#include "report/json.h"
#include "report/text_table.h"

#include <pinncheck/verification.h>

/// The error against time, as `pinncheck verify` gives it.
namespace pinncheck::report {

/// Adds the keys `time`, `first_passes` and `history`.
void add_history(const ErrorHistory& history, Json& json);

/// The fields alone.
Section history_section(const ErrorHistory& history);

} // namespace pinncheck::report
