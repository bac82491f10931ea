#pragma once

#include <cstddef>
#include <vector>

namespace pinncheck::inline numerics {

/// Several quantities at a batch of points: one contiguous row for each quantity.
template <class Number>
class BasicTable {
public:
  BasicTable() = default;
  BasicTable(int rows, int points)
      : rows_(rows), points_(points), data_(static_cast<std::size_t>(rows) * points, Number(0.0)) {}

  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] int points() const { return points_; }
  Number* operator[](int row) { return data_.data() + static_cast<std::size_t>(row) * points_; }
  const Number* operator[](int row) const { return data_.data() + static_cast<std::size_t>(row) * points_; }

  BasicTable& operator-=(const BasicTable& other) {
    for (std::size_t i = 0; i < data_.size(); ++i)
      data_[i] -= other.data_[i];
    return *this;
  }

private:
  int rows_ = 0;
  int points_ = 0;
  std::vector<Number> data_;
};

using Table = BasicTable<double>;

inline Table operator-(Table a, const Table& b) {
  a -= b;
  return a;
}

} // namespace pinncheck::inline numerics
