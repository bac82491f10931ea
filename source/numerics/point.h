#pragma once

#include <array>
#include <cmath>
#include <string>

namespace pinncheck::inline numerics {

/// A point or a direction. Coordinates beyond the problem's dimension are zero.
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
inline Point operator*(double s, const Point& a) {
  return {s * a[0], s * a[1], s * a[2]};
}
inline double dot(const Point& a, const Point& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
inline Point cross(const Point& a, const Point& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}
inline bool is_zero(const Point& a) {
  return a[0] == 0 && a[1] == 0 && a[2] == 0;
}
inline double length(const Point& a) {
  return std::sqrt(dot(a, a));
}
inline Point unit(const Point& a) {
  return (1 / length(a)) * a;
}

/// "(0.5, 1)": the first `dim` coordinates, for messages.
std::string describe(const Point& point, int dim);

} // namespace pinncheck::inline numerics
