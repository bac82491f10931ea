#pragma once

// A network may give a definition as an output of its own, such as a stress or a coefficient. Its loss then
// saw the equations with that output in place of the definition. So whatever uses such a definition is read a
// second time, with placeholders for the outputs: entry k of them all, by rising name, is the output with the
// index `placeholder_index(k)`. `Ansatz::substituted` fills them in.

#include "expression/scope.h"
#include "problem/problem_file.h"

namespace pinncheck::problem {

/// What a quantity or a functional with the network's own outputs has after its name.
constexpr auto own_suffix = "_own";

/// Whether an entry of [network] outputs is for a definition that the problem still has.
bool is_own_output(const NamedText& output, const ProblemFile& file);

/// `scope` with those placeholders.
Scope own_scope(const ProblemFile& file, Scope& scope);

/// The entries of a value from that scope, with materials as regions and without point loads. Empty if it
/// holds no placeholder.
Exprs own_entries(const Scope& own, const Tensor& value);

} // namespace pinncheck::problem
