#pragma once

// Values of texts that must have a certain shape, and tables that must have an entry for each field. All of
// it throws an InputError otherwise, which calls the value `what`.

#include "expression/scope.h"
#include "problem/problem_file.h"

namespace pinncheck::problem {

/// The entries of `tensor`, which `source` has given. It must have this `shape`, and use nothing in
/// `forbidden`. That may hold `uses::normal` and `uses::field`. A plain 0 fits any shape.
Exprs checked_entries(const Tensor& tensor, const SourceText& source, const std::vector<int>& shape,
                      unsigned forbidden, const std::string& what);

/// The same for the expression `source`, with materials as regions.
Exprs read_tensor(Scope& scope, const SourceText& source, const std::vector<int>& shape, unsigned forbidden,
                  const std::string& what);

/// The components of a value for a field, which hold no field and no normal. A complex field takes a real
/// or a complex scalar, or a list of its two parts.
Exprs read_components(Scope& scope, const SourceText& source, const Field& unknown, const std::string& what);

Exprs with_material_regions(Exprs expressions, const Vocabulary& vocabulary);

/// `table` is the name of the table that `entries` stand in.
void check_entries_are_fields(const std::vector<NamedText>& entries, const ProblemFile& file,
                              const std::string& table);
void check_one_entry_per_field(const std::vector<NamedText>& entries, const ProblemFile& file,
                               const std::string& table);

} // namespace pinncheck::problem
