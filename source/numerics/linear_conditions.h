#pragma once

#include <vector>

namespace pinncheck::inline numerics {

/// Linear equations dot(direction, u) = value, kept with orthogonal directions. `Number` is double or Expr.
template <class Number>
struct LinearConditions {
  struct Row {
    std::vector<Number> direction;
    Number value = 0.0;
  };
  std::vector<Row> rows;

  static Number inner(const Row& a, const Row& b) {
    Number sum = 0.0;
    for (std::size_t i = 0; i < a.direction.size(); ++i)
      sum = sum + a.direction[i] * b.direction[i];
    return sum;
  }

  /// What `row` says beyond the rows so far.
  [[nodiscard]] Row remainder(Row row) const {
    for (const Row& known : rows) {
      const Number share = inner(row, known) / inner(known, known);
      for (std::size_t i = 0; i < row.direction.size(); ++i)
        row.direction[i] = row.direction[i] - share * known.direction[i];
      row.value = row.value - share * known.value;
    }
    return row;
  }

  /// `row` must be independent of the rows so far.
  void add(const Row& row) { rows.push_back(remainder(row)); }

  /// The shortest u, of `size` entries, that satisfies all rows.
  [[nodiscard]] std::vector<Number> shortest_solution(int size) const {
    std::vector<Number> u(size, Number(0.0));
    for (const Row& row : rows)
      for (int i = 0; i < size; ++i)
        u[i] = u[i] + row.direction[i] * row.value / inner(row, row);
    return u;
  }

  /// The orthogonal projector onto the directions, row by row.
  [[nodiscard]] std::vector<Number> projector(int size) const {
    std::vector<Number> matrix(static_cast<std::size_t>(size) * size, Number(0.0));
    for (const Row& row : rows)
      for (int i = 0; i < size * size; ++i)
        matrix[i] = matrix[i] + row.direction[i / size] * row.direction[i % size] / inner(row, row);
    return matrix;
  }
};

} // namespace pinncheck::inline numerics
