#pragma once

// Reads a problem's equations, or derives them from its weak form.

#include "problem/problem.h"

namespace pinncheck::problem {

/// Sets the `equations`, the `typed_form` and the `loaded_points`, and makes materials of those step
/// functions that the mesh follows. This changes the vocabulary, so it comes before all else is read. For
/// `followed_steps`, see `make_problem`.
void add_equations_and_materials(Problem& problem, Exprs followed_steps);

/// Throws an InputError unless the weak form, if there is one, holds each field and its test function.
void check_form_holds_all_fields(const Problem& problem);

} // namespace pinncheck::problem
