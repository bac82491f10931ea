#include "linear_algebra/local_matrix.h"

#include "support/containers.h"

namespace pinncheck::linear_algebra {

LocalMatrix matrix_from(long n_rows, long n_columns, const LocalEntries& entries) {
  LocalMatrix matrix(n_rows, n_columns);
  matrix.setFromTriplets(entries.begin(), entries.end());
  matrix.prune([](long /*row*/, long /*column*/, double value) { return value != 0; });
  return matrix;
}

LocalMatrix symmetric_part(const LocalMatrix& a) {
  return 0.5 * (a + LocalMatrix(a.transpose()));
}

LocalMatrix restricted(const LocalMatrix& a, const LocalMatrix& z) {
  return LocalMatrix(z.transpose()) * LocalMatrix(a * z);
}

LocalMatrix selection(const std::vector<bool>& is_chosen) {
  LocalEntries entries;
  for (int i = 0; i < count(is_chosen); ++i)
    if (is_chosen[i])
      entries.emplace_back(i, count(entries), 1.0);
  return matrix_from(count(is_chosen), count(entries), entries);
}

LocalMatrix symmetric_blocks(const LocalMatrix& a, const LocalMatrix& b, const LocalMatrix& c) {
  LocalEntries entries;
  const auto add = [&](const LocalMatrix& block, long first_row, long first_column) {
    for (long column = 0; column < block.outerSize(); ++column)
      for (LocalMatrix::InnerIterator entry(block, column); entry; ++entry)
        entries.emplace_back(first_row + entry.row(), first_column + column, entry.value());
  };
  add(a, 0, 0);
  add(b, a.rows(), 0);
  add(b.transpose(), 0, a.rows());
  add(c, a.rows(), a.rows());
  return matrix_from(a.rows() + c.rows(), a.rows() + c.rows(), entries);
}

} // namespace pinncheck::linear_algebra
