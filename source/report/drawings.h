#pragma once

#include "reference/verification.h"
#include "report/vtu.h"

namespace pinncheck::report {

/// Each field of `fields`, under its own name and `kind`.
Drawing draw_fields(const problem::Problem& problem, const std::vector<mesh::Subcell>& active_cells,
                    const fem::FieldFunction& fields, const std::string& kind = "");

/// For each field: NAME_network, NAME_residual and, if there is a solution, NAME_reference and NAME_error.
Drawing draw_verification(const problem::Problem& problem, const reference::JointVerification& verification,
                          const reference::Verification& verdict);

} // namespace pinncheck::report
