#pragma once

#include "report/json.h"
#include "report/text_table.h"

#include <pinncheck/verification.h>

namespace pinncheck::report {

/// Whether a network's values stand beside those of the reference.
enum class Columns { reference, with_network };

/// Empty if there is no error, or the reference cannot be told from zero.
std::optional<double> relative_error_of(const FunctionalValue& functional);

/// Adds the key "functionals", unless there are none.
void add_functionals(const std::vector<FunctionalValue>& functionals, Columns columns, Json& json);

/// `time` is that at which they are taken.
Section functionals_section(const std::vector<FunctionalValue>& functionals, Columns columns,
                            std::optional<double> time);

} // namespace pinncheck::report
