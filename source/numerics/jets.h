#pragma once

#include "numerics/partial.h"
#include "numerics/table.h"

/// Values and derivatives of functions at many points: what networks, finite element solutions and mappings
/// give when they are evaluated.
namespace pinncheck::inline numerics {

/// Several functions at a batch of points, each with all its partial derivatives up to one order. These are
/// plain derivatives, not Taylor coefficients, in the order of `partials_up_to(variables, order)`.
///
/// For two functions u and v of x and y, up to order 1, the table has the rows u, u_x, u_y, v, v_x, v_y, and
/// a column for each point.
struct Jets {
  /// How many variables the functions have.
  int variables = 1;
  /// The highest order of the derivatives.
  int order = 0;
  Table table = {};

  /// Jets of this shape, filled with zeros.
  static Jets zero(int n_variables, int order, int n_functions, int n_points) {
    return {n_variables, order, Table(n_functions * count_partials(n_variables, order), n_points)};
  }

  /// The number of rows for each function. Its value counts as a partial of order 0.
  [[nodiscard]] int partials() const { return count_partials(variables, order); }
  [[nodiscard]] int functions() const { return table.rows() / partials(); }
  [[nodiscard]] int points() const { return table.points(); }

  /// One partial of one function at all points. `partial` is 0 for the value, 1 + i for the first derivative
  /// by variable i, and in general what `partial_position` gives.
  double* row(int function, int partial = 0) { return table[function * partials() + partial]; }
  [[nodiscard]] const double* row(int function, int partial = 0) const {
    return table[function * partials() + partial];
  }
};

} // namespace pinncheck::inline numerics
