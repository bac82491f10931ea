#pragma once

#include "expression/expr.h"

/// What only the integrands of weak forms hold: test functions, the limits from the two sides of an interior
/// face, and the cell size that users call h.
namespace pinncheck::inline expression {

/// The test function that belongs to a component, or a derivative of it.
Expr test_function(int component, Partial partial = {});

/// `expression` with each field replaced by its test function.
Expr with_test_functions(Expr expression);

/// `expression` with all test functions set to zero.
Expr at_zero_test_functions(Expr expression);

/// On an interior face: the limit of `expression` from the neighbouring cell. That goes for fields, test
/// functions, regions, coordinates and the cell's size. The time and the parameters stay, and so does the
/// normal: it points from the cell into its neighbour.
Expr from_neighbour(Expr expression);
/// The cell's value less the neighbour's.
Expr jump(Expr expression);
/// The mean of those two values.
Expr mean(Expr expression);

bool is_from_neighbour(const Symbol& symbol);
/// The cell's own symbol in place of one that may be from the neighbour.
Symbol in_own_cell(Symbol symbol);
bool has_neighbour(const Exprs& expressions);

/// The name `h`. In a cell and on the boundary it is the cell's longest edge.
Expr typed_cell_size();
/// `expression` with the cell's own longest edge in place of `h`, as it is within `jump` and `mean`.
Expr with_own_cell_size(Expr expression);
/// For an interior face: `integrand` with the mean of both cells' longest edges in place of each other `h`.
Expr with_mean_cell_size(Expr integrand);

/// Whether they hold a cell size, or anything from a neighbour.
bool depends_on_mesh(const Exprs& expressions);

} // namespace pinncheck::inline expression
