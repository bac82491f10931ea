#pragma once

#include <array>

/// Products of vectors in space, for any number type: doubles, intervals and Taylor models. In fewer than
/// three dimensions the further entries are zero.
namespace pinncheck::inline numerics {

template <class Number>
Number dot(const std::array<Number, 3>& a, const std::array<Number, 3>& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/// `Vector` is a Point, or an array of three numbers.
template <class Vector>
Vector cross(const Vector& a, const Vector& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

} // namespace pinncheck::inline numerics
