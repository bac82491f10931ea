#pragma once

#include "numerics/monomials.h"
#include "numerics/point.h"
#include "numerics/taylor_series.h"

#include <boost/container/small_vector.hpp>

/// Taylor models: a polynomial, and a proven bound on how far a function lies from it.
///
/// An interval forgets how a value depends on position, so x - x on [0, 1] gives [-1, 1]. A residual is a
/// small difference of large terms, and intervals overestimate it by O(h) on a cell of size h. In a model of
/// order n the polynomials cancel, and O(h^(n+1)) is left. taylor_functions.h has division and the elementary
/// functions.
namespace pinncheck::inline numerics {

/// A polynomial P on the cube [-1, 1]^variables and a remainder r. It is a model of every function f with
/// |f(t) - P(t)| <= r on all of the cube; f need not be continuous. An operation on models of some functions
/// gives a model of the exact result, rounding included.
///
/// A remainder or a coefficient that is not finite says that the function may be unbounded or undefined. The
/// range is then the whole line. Models that are combined must have the same `monomials`, or be constants.
struct TaylorModel { // NOLINT(bugprone-exception-escape): moving a small_vector never allocates
  /// Steers only: up to order 6 in 3D, and any order in 2D, a model needs no heap memory.
  static constexpr int inline_capacity = count_partials(3, 6);

  /// May be null if P is a constant.
  const Monomials* monomials = nullptr;
  /// Of P, in the order of `monomials`. There is at least one, and those beyond the last are zero.
  boost::container::small_vector<double, inline_capacity> coefficients = {0.0};
  double remainder = 0;

  TaylorModel() = default;
  TaylorModel(double value) : coefficients{value} {}
  /// A model of every function whose values lie in the interval.
  TaylorModel(const Interval& values);
  /// The function t_index, exactly. The order of `monomials` must be at least 1.
  static TaylorModel variable(const Monomials& monomials, int index);

  /// The number of stored coefficients.
  [[nodiscard]] int size() const { return static_cast<int>(coefficients.size()); }
  /// Whether it is exactly this constant.
  [[nodiscard]] bool is(double value) const {
    return size() == 1 && remainder == 0 && coefficients[0] == value;
  }
  /// An upper bound on the sum of the coefficients' absolute values, and so on |P|.
  [[nodiscard]] double absolute_sum() const;
  /// Holds all values of f on the cube.
  [[nodiscard]] Interval range() const;
  /// Holds the value of f at a point whose coordinates are all -1, 0 or 1.
  [[nodiscard]] Interval at(const Point& point) const;
  /// Holds the mean of f over the cube.
  [[nodiscard]] Interval mean() const;
  /// Holds the root of the mean of f^2 over the cube. [0, infinity] if f may be unbounded.
  [[nodiscard]] Interval rms() const;
};

/// An upper bound on the exact value X of a formula, from its computed value `x`. The formula may add,
/// multiply and divide numbers that are not negative, and take their roots, but must not subtract.
/// `operations` bounds the roundings that act on any one of its terms: a sum adds one to the larger count of
/// its two arguments, and a product or a quotient adds one to the sum of their counts.
///
/// With u = 2^-53, each rounding changes a term by a factor of at least 1 - u. So x >= X (1 - u)^n for
/// n = `operations`. Two more roundings happen here, and the factor 1 + 2 (n + 2) u is itself exact. Then
///   (1 - u)^(n+2) (1 + 2 (n + 2) u) >= (1 - (n + 2) u) (1 + 2 (n + 2) u) >= 1,   as (n + 2) u <= 1/2.
///
/// A product that underflows has instead an absolute error of up to 2^-1075 = 2.5e-324. The added 1e-150
/// covers 1e173 of those, or the root of 1e23. It is so large in order that a product of two such margins is
/// still a normal number: arithmetic on subnormal ones is slow.
inline double rounded_up(double x, int operations = 200) {
  constexpr double underflow_margin = 1e-150;
  return x * (1 + (operations + 2) * 0x1p-52) + underflow_margin;
}

TaylorModel operator+(const TaylorModel& a, const TaylorModel& b);
TaylorModel operator-(TaylorModel a);
inline TaylorModel operator-(const TaylorModel& a, const TaylorModel& b) {
  return a + -b;
}
TaylorModel operator*(const TaylorModel& a, const TaylorModel& b);

/// `derivatives` + 1 models: entry j is one of f^(j)(x(t)), the derivative of f by its own argument. At most
/// 4 derivatives. A power whose exponent is no integer is taken of max(x, 0), as in `taylor_series`.
std::vector<TaylorModel> compose(const Elementary& f, const TaylorModel& x, int derivatives);

/// A model of every function that, at each point, lies within `a` or within `b`.
TaylorModel hull(const TaylorModel& a, const TaylorModel& b);

} // namespace pinncheck::inline numerics
