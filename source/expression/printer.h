#pragma once

#include "expression/scope.h"

#include <string>

namespace pinncheck::inline expression {

/// `expression` in the language of the problem file. A very long result is cut short with "...".
std::string to_text(Expr expression, const Vocabulary& vocabulary);

/// "u", or "v[1]" for a component of a vector field.
std::string component_name(int component, const std::vector<Field>& fields);

} // namespace pinncheck::inline expression
