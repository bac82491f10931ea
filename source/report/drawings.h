#pragma once

#include "reference/any_verifier.h"
#include "report/drawing.h"

/// What the commands show of a problem's fields.
namespace pinncheck::report {

/// Each field of `fields`, under its own name and `kind`.
Drawing draw_fields(const problem::Problem& problem, const std::vector<mesh::Subcell>& active_cells,
                    const fem::FieldFunction& fields, const std::string& kind);

/// The columns of several drawings, which must have the same cells.
Drawing side_by_side(const std::vector<Drawing>& drawings);

/// Each field and each quantity, under its own name.
Drawing draw_solution(const reference::Verifier& verifier);

/// For each field and each quantity: NAME_network and, if there is a solution, NAME_reference and NAME_error.
/// For each field also NAME_residual. The problem must be stationary.
Drawing draw_comparison(const reference::Comparison& comparison);

/// The same two with time, and the fields of an ansatz. Each refers to its arguments.
Animation animate_solution(const reference::EvolutionVerifier& verifier);
Animation animate_comparison(const reference::Comparison& comparison);
Animation animate_ansatz(const problem::Problem& problem, const problem::Ansatz& ansatz,
                         const std::string& kind);

} // namespace pinncheck::report
