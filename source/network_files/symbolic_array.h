#pragma once

#include "network/builder.h"

#include <functional>
#include <stdexcept>

namespace pinncheck {

/// What is wrong with a graph. The caller knows the file and the node, and turns it into an InputError.
class GraphError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

using Shape = std::vector<long long>;

/// A tensor of a graph that is being lowered, in row-major order.
///
/// The graph is traced on a whole batch, but only the batch's first point becomes a program. An element that
/// depends on any other point is `foreign`, so that a graph that mixes points is found out.
struct Array {
  Shape shape;
  Picks elements = {};
  bool is_integer = false;

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
};

constexpr Pick foreign{.step = -2};
inline bool is_foreign(const Pick& pick) {
  return pick.step == foreign.step;
}
inline bool is_known(const Pick& pick) {
  return pick.step == Pick().step;
}

/// The number of elements. Refuses negative extents and too many elements.
int size_of(const Shape& shape);

/// An axis of a tensor of `rank`, which may be counted from the end.
int axis_of(long long axis, int rank);

/// The values of an array that does not depend on the network's input.
std::vector<double> known_values(const Array& array);
Shape known_integers(const Array& array);

Shape strides_of(const Shape& shape);

/// The array of `shape` whose element at an index is `source`'s element offset + sum(index * strides).
Array strided(const Array& source, const Shape& shape, const Shape& strides, long long offset = 0);

Array permuted(const Array& source, const Shape& axes);
Shape common_shape(const Shape& a, const Shape& b);
Array broadcast(const Array& source, const Shape& shape);

/// Broadcasts the operands, and calls `formula` on lists of their elements.
Array elementwise(const std::vector<Array>& operands,
                  const std::function<Picks(const std::vector<Picks>&)>& formula);

/// As numpy's matmul.
Array matrix_product(Builder& builder, Array a, Array b);

/// The sum over `axes`, which keep an extent of 1.
Array summed(Builder& builder, const Array& source, const Shape& axes);

} // namespace pinncheck
