#pragma once

// Puts the tables of a problem file onto the problem's variables.

#include "expression/scope.h"
#include "problem/problem_file.h"

namespace pinncheck::problem {

/// The definition that a table gives. Throws an InputError if its coordinates are not the problem's.
Expr value_of_table(const TableEntry& table, const Variables& variables);

/// How the table was read, and whether the domain or the time interval reaches beyond it. `ranges` are those
/// of the variables.
std::vector<std::string> table_warnings(const TableEntry& table, const Variables& variables,
                                        const std::vector<Interval>& ranges);

/// Where a linear table has its points, in a problem without time. A profile is repeated across the `domain`,
/// along the axes that it lacks.
std::vector<Point> points_in_space(const TableEntry& table, const Variables& variables,
                                   const mesh::BoundingBox& domain);

} // namespace pinncheck::problem
