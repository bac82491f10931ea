#pragma once

#include "numerics/variables.h"
#include "numerics/vector_algebra.h"

#include <array>
#include <cmath>
#include <string>
#include <vector>

/// Points and vectors of space, with their Euclidean algebra. `dot` and `cross` come from vector_algebra.h.
namespace pinncheck::inline numerics {

/// A point or a vector. It has three coordinates in every dimension: those beyond the problem's are zero, so
/// the functions below need not know the dimension. The default is the origin.
struct Point : std::array<double, 3> {
  constexpr Point() : array{} {}
  constexpr Point(double x, double y, double z) : array{x, y, z} {}
};

inline Point operator+(const Point& a, const Point& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}
inline Point operator-(const Point& a, const Point& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}
inline Point operator*(double factor, const Point& a) {
  return {factor * a[0], factor * a[1], factor * a[2]};
}
/// Exactly, without a tolerance.
inline bool is_zero(const Point& a) {
  return a[0] == 0 && a[1] == 0 && a[2] == 0;
}
inline double length(const Point& a) {
  return std::sqrt(dot(a, a));
}
/// `a` scaled to length 1. The zero vector gives NaN.
inline Point unit(const Point& a) {
  return (1 / length(a)) * a;
}

/// The first `dim` coordinates, as results give them.
inline std::vector<double> coordinates_of(const Point& point, int dim) {
  return {point.begin(), point.begin() + dim};
}
/// The inverse of that.
Point point_at(const std::vector<double>& coordinates);

/// "(0.5, 1)": the first `dim` coordinates to five digits, for messages.
std::string describe(const Point& point, int dim);

/// The coordinates that the user knows, and then `time` if the variables have one.
std::vector<double> coordinates_of(const Point& point, double time, const Variables& variables);
/// "(0.5, 1)", "(0.5, 1), t = 2" or "t = 2".
std::string describe(const Point& point, double time, const Variables& variables);

} // namespace pinncheck::inline numerics
