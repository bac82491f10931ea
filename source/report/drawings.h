#pragma once

#include "analysis/verification.h"
#include "report/vtu.h"

namespace pinncheck {

/// Each field of `fields`, under its own name and `kind`.
Drawing draw_fields(const Problem& problem, const std::vector<Patch>& leaves, const FieldFunction& fields,
                    const std::string& kind = "");

/// For each field: NAME_network, NAME_residual and, if there is a solution, NAME_reference and NAME_error.
Drawing draw_verdict(const Problem& problem, const Verification& verification, const Verdict& verdict);

} // namespace pinncheck
