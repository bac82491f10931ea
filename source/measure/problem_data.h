#pragma once

#include "forms/formulation.h"

#include <functional>

/// The data of a problem: its loads and coefficients, as functions of position alone. The searches for jumps
/// and for narrow features examine them one by one.
namespace pinncheck::measure {

enum class DatumKind {
  /// The value of a term where the fields vanish; of a nonlinear term, its value in the generic state.
  load,
  /// The derivative of a term by a field or one of its partials, in the generic state.
  coefficient
};

/// The terms of the equations in divergence form: all fluxes, then all sources.
Exprs equation_terms(const forms::DivergenceForm& form);

/// Calls `visit` with the load of each term, and then with its coefficients. Many of them are constants.
void for_each_datum(const Exprs& terms, const std::function<void(Expr datum, DatumKind)>& visit);

/// The faces of `cells` that lie on the boundary: one list for each of `Boundary::condition_sets`.
std::vector<std::vector<mesh::Subface>> faces_by_condition_set(const forms::Formulation& formulation,
                                                               const std::vector<mesh::Subcell>& cells);

} // namespace pinncheck::measure
