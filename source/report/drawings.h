#pragma once

#include "reference/verifier.h"
#include "report/vtu.h"

/// What the commands show of a problem's fields.
namespace pinncheck::report {

/// Each field of `fields`, under its own name and `kind`.
Drawing draw_fields(const problem::Problem& problem, const std::vector<mesh::Subcell>& active_cells,
                    const fem::FieldFunction& fields, const std::string& kind = "");

/// For each field: NAME_network, NAME_residual and, if there is a solution, NAME_reference and NAME_error.
/// `verification` must be that of `approximation`, with its residuals.
Drawing draw_verification(const reference::Verifier& verifier, const reference::Approximation& approximation,
                          const Verification& verification);

} // namespace pinncheck::report
