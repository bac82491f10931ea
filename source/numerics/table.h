#pragma once

#include "support/assertions.h"

#include <algorithm>
#include <cstddef>
#include <vector>

/// The two-dimensional array in which values at many points are passed around.
namespace pinncheck::inline numerics {

/// An array stored row by row, without gaps. Mostly a row is one quantity and a column is one point, so that
/// `table[k][q]` is quantity k at point q, and a loop over the points runs through contiguous memory.
/// It also serves as a dense matrix: see dense.h.
template <class Number>
class BasicTable {
public:
  BasicTable() = default;
  /// A table of zeros.
  BasicTable(int n_rows, int n_columns)
      : n_rows_(n_rows), n_columns_(n_columns),
        entries_(static_cast<std::size_t>(n_rows) * n_columns, Number(0.0)) {}

  [[nodiscard]] int rows() const { return n_rows_; }
  /// The number of columns.
  [[nodiscard]] int points() const { return n_columns_; }

  /// The start of a row. It is not checked. All entries lie in the range from `table[0]` to `table[rows()]`.
  Number* operator[](int row) { return entries_.data() + static_cast<std::size_t>(row) * n_columns_; }
  const Number* operator[](int row) const {
    return entries_.data() + static_cast<std::size_t>(row) * n_columns_;
  }

  /// Entry by entry. Both tables must have the same shape.
  BasicTable& operator-=(const BasicTable& other) {
    PINNCHECK_DEBUG_ASSERT(n_rows_ == other.n_rows_ && n_columns_ == other.n_columns_,
                           "a table of {} x {} minus one of {} x {}", n_rows_, n_columns_, other.n_rows_,
                           other.n_columns_);
    for (std::size_t i = 0; i < entries_.size(); ++i)
      entries_[i] -= other.entries_[i];
    return *this;
  }

private:
  int n_rows_ = 0;
  int n_columns_ = 0;
  std::vector<Number> entries_;
};

using Table = BasicTable<double>;

/// `n` consecutive columns, from `first` on.
inline Table columns_of(const Table& table, int first, int n) {
  Table part(table.rows(), n);
  for (int row = 0; row < table.rows(); ++row)
    std::copy_n(table[row] + first, n, part[row]);
  return part;
}

inline Table operator-(Table a, const Table& b) {
  a -= b;
  return a;
}

} // namespace pinncheck::inline numerics
