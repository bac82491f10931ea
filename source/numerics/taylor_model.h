#pragma once

#include "numerics/point.h"
#include "numerics/taylor_series.h"

#include <boost/container/small_vector.hpp>

namespace pinncheck::inline numerics {

/// The monomials up to one order in up to three variables, by rising degree.
struct Monomials {
  int variables = 0;
  int order = 0;
  std::vector<std::array<int, 3>> exponents = {};
  /// The first monomial of each degree, and last their number.
  std::vector<int> degree_starts = {};
  /// The pairs of monomials whose product is monomial k stand from starts[k] to before starts[k + 1].
  std::vector<std::array<unsigned char, 2>> pairs = {};
  std::vector<int> starts = {0};

  /// They live as long as the process.
  static const Monomials& of(int variables, int order);
  [[nodiscard]] int size() const { return static_cast<int>(exponents.size()); }
};

/// A function on [-1, 1]^variables that lies within `remainder` of a polynomial. Every operation's result
/// holds the exact result, rounding included. An infinite remainder says that the function may be undefined.
struct TaylorModel { // NOLINT(bugprone-exception-escape): moving a small_vector never allocates
  /// Null for a constant.
  const Monomials* monomials = nullptr;
  /// Missing coefficients are zero. There is always the first.
  boost::container::small_vector<double, 84> coefficients = {0.0};
  double remainder = 0;

  TaylorModel() = default;
  TaylorModel(double value) : coefficients{value} {}
  TaylorModel(const Interval& values);
  static TaylorModel variable(const Monomials& monomials, int index);

  [[nodiscard]] int size() const { return static_cast<int>(coefficients.size()); }
  [[nodiscard]] bool is(double value) const {
    return size() == 1 && remainder == 0 && coefficients[0] == value;
  }
  /// At least the sum of the coefficients' absolute values.
  [[nodiscard]] double absolute_sum() const;
  [[nodiscard]] Interval range() const;
  /// Each coordinate of `corner` is -1, 0 or 1.
  [[nodiscard]] Interval at(const Point& corner) const;
  [[nodiscard]] Interval mean() const;
  /// The root of the mean square.
  [[nodiscard]] Interval rms() const;
};

/// At least `x` after `operations` roundings of sums and products of numbers that are not negative.
inline double rounded_up(double x, int operations = 200) {
  return x * (1 + (operations + 2) * 0x1p-52) + 1e-150;
}

TaylorModel operator+(const TaylorModel& a, const TaylorModel& b);
TaylorModel operator-(TaylorModel a);
inline TaylorModel operator-(const TaylorModel& a, const TaylorModel& b) {
  return a + -b;
}
TaylorModel operator*(const TaylorModel& a, const TaylorModel& b);

/// Models of f(x), f'(x), ..., up to the derivative `derivatives`.
std::vector<TaylorModel> compose(const Elementary& f, const TaylorModel& x, int derivatives);

/// A model of any function that equals one of the two at each point.
TaylorModel hull(const TaylorModel& a, const TaylorModel& b);

} // namespace pinncheck::inline numerics
