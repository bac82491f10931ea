#pragma once

#include "numerics/partial.h"
#include "numerics/table.h"

namespace pinncheck::inline numerics {

/// Several functions at a batch of points, each with all its partial derivatives up to one order.
/// Row `function * partials() + k` of the table holds partial k of `partials_up_to(variables, order)`.
struct Jets {
  int variables = 1;
  int order = 0;
  Table table = {};

  static Jets zero(int variables, int order, int functions, int points) {
    return {variables, order, Table(functions * count_partials(variables, order), points)};
  }

  [[nodiscard]] int partials() const { return count_partials(variables, order); }
  [[nodiscard]] int functions() const { return table.rows() / partials(); }
  [[nodiscard]] int points() const { return table.points(); }
  double* row(int function, int partial = 0) { return table[function * partials() + partial]; }
  [[nodiscard]] const double* row(int function, int partial = 0) const {
    return table[function * partials() + partial];
  }
};

} // namespace pinncheck::inline numerics
