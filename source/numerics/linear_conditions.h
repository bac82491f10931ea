#pragma once

#include <cmath>
#include <vector>

/// Gram-Schmidt orthogonalisation of a few linear equations. Boundary conditions on a vector field are such
/// equations: `dot(u, n) = 0` fixes u along one direction, and leaves the others free.
namespace pinncheck::inline numerics {

/// Equations d_k . u = g_k for a vector u, kept in an equivalent form whose directions d_k are orthogonal.
/// They are not normalised, so no square root is needed. `Number` is double for the conditions at one point,
/// or Expr for formulas that hold on a whole face.
template <class Number>
struct LinearConditions {
  /// direction . u = value. All directions have the length of u.
  struct Row {
    std::vector<Number> direction;
    Number value = 0.0;
  };
  std::vector<Row> rows;

  /// The dot product of the two directions. The values play no part.
  static Number inner(const Row& a, const Row& b) {
    Number sum = 0.0;
    for (std::size_t i = 0; i < a.direction.size(); ++i)
      sum = sum + a.direction[i] * b.direction[i];
    return sum;
  }

  /// That of the direction. For numbers only.
  static Number length(const Row& row) { return std::sqrt(inner(row, row)); }

  /// `row` less its projection onto the rows so far: what it says beyond them. If the direction comes out as
  /// zero, `row` depends on them, and contradicts them unless the value is zero too.
  [[nodiscard]] Row remainder(Row row) const {
    for (const Row& earlier : rows) {
      const Number coefficient = inner(row, earlier) / inner(earlier, earlier);
      for (std::size_t i = 0; i < row.direction.size(); ++i)
        row.direction[i] = row.direction[i] - coefficient * earlier.direction[i];
      row.value = row.value - coefficient * earlier.value;
    }
    return row;
  }

  /// `row` must be linearly independent of the rows so far. Test that with `remainder`.
  void add(const Row& row) { rows.push_back(remainder(row)); }

  /// The solution of minimum Euclidean norm, u = sum of g_k d_k / |d_k|^2. `size` is the length of u.
  [[nodiscard]] std::vector<Number> shortest_solution(int size) const {
    std::vector<Number> u(size, Number(0.0));
    for (const Row& row : rows)
      for (int i = 0; i < size; ++i)
        u[i] = u[i] + row.direction[i] * row.value / inner(row, row);
    return u;
  }

  /// The orthogonal projector onto the directions that are fixed, P = sum of d_k d_k^T / |d_k|^2.
  /// Entry (i, j) is at i * size + j.
  [[nodiscard]] std::vector<Number> projector(int size) const {
    std::vector<Number> matrix(static_cast<std::size_t>(size) * size, Number(0.0));
    for (const Row& row : rows)
      for (int i = 0; i < size; ++i)
        for (int j = 0; j < size; ++j)
          matrix[i * size + j] = matrix[i * size + j] + row.direction[i] * row.direction[j] / inner(row, row);
    return matrix;
  }
};

} // namespace pinncheck::inline numerics
