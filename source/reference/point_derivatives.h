#pragma once

#include "reference/any_verifier.h"

namespace pinncheck::reference {

/// Collective. Entry [i][k] is expression k of the solution at location i. It is NaN where the
/// solution may have no such value: at a point load, and for a derivative at a singular corner or where the
/// boundary values jump. The verifier must have a solution.
Table expressions_at(const AnyVerifier& verifier, const Exprs& expressions,
                     const std::vector<mesh::Location>& locations);

/// Sets those entries of `values` to NaN that stand for a field which a point load makes infinite there.
void mask_infinite_values(const forms::Formulation& formulation, const std::vector<mesh::Location>& locations,
                          Table& values);

} // namespace pinncheck::reference
