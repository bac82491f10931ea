#pragma once

#include "expression/scope.h"

#include <string>

/// Expressions as text, for messages and reports.
namespace pinncheck::inline expression {

/// `expression` in the language of the problem file, with its divergence terms worked out. It is meant to be
/// read by a person: a very long result is cut short with "...", and what the language lacks is written "h"
/// for the cell size, "parameter[k]" and "test[k]".
std::string to_text(Expr expression, const Vocabulary& vocabulary);

/// "u", or "v[1]" for a component of a vector field. `component` counts through all of `fields`.
std::string component_name(int component, const std::vector<Field>& fields);

} // namespace pinncheck::inline expression
