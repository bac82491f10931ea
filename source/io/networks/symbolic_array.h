#pragma once

#include "network/builder.h"

#include <functional>
#include <stdexcept>

namespace pinncheck::io {

/// What is wrong with a graph. The caller knows the file and the node, and turns it into an InputError.
class GraphError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

using Shape = std::vector<long long>;

enum class ElementType { real, whole, truth };

/// A tensor of a graph that is being lowered, in row-major order.
///
/// The graph is traced on a whole batch, but only one of its points becomes a program. An element that
/// depends on any other point is foreign, so that a graph that mixes points is found out.
struct Array {
  Shape shape;
  network::Operands elements = {};
  ElementType type = ElementType::real;

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
};

/// A foreign element that depends on one point of the batch, and one that depends on several.
constexpr network::Operand of_point(int point) {
  return {.step = -2, .index = point};
}
constexpr network::Operand of_several_points = of_point(-1);

inline bool is_foreign(const network::Operand& pick) {
  return pick.step == of_several_points.step;
}
inline bool is_known(const network::Operand& pick) {
  return pick.step == network::Operand().step;
}

bool all_known(const network::Operands& x);

/// A constant of rank 0.
Array scalar(double value, ElementType type = ElementType::real);

/// The number of elements. Refuses negative extents and too many elements.
int size_of(const Shape& shape);

/// The product of the extents from axis `from` to before axis `to`.
int size_between(const Shape& shape, int from, int to);

/// The axes from `first` to the last.
Shape axes_from(int first, int rank);

/// An axis of a tensor of `rank`, which may be counted from the end.
int axis_of(long long axis, int rank);

/// The values of an array that does not depend on the network's input.
std::vector<double> known_values(const Array& array);
Shape known_integers(const Array& array);

Shape strides_of(const Shape& shape);

/// The array of `shape` whose element at an index is `source`'s element offset + sum(index * strides).
Array strided(const Array& source, const Shape& shape, const Shape& strides, long long offset = 0);

/// The array of `shape` with `element(index)` at each index.
Array tabulated(const Shape& shape, ElementType type,
                const std::function<network::Operand(const Shape&)>& element);

/// The place of an element in row-major order. Each entry of `index` may count from the end.
int position_of(const Shape& shape, const Shape& index);

/// An index that may count from the end, brought into [lowest, highest].
long long clamped(long long index, long long extent, long long lowest, long long highest);

/// As Python's x[start:end:step] along an axis.
Array sliced(const Array& x, int axis, long long start, long long end, long long step = 1);

Array concatenated(const std::vector<const Array*>& parts, long long axis);
Array reshaped(Array x, Shape shape);
Array permuted(const Array& source, const Shape& axes);
Shape common_shape(const Shape& a, const Shape& b);
Array broadcast(const Array& source, const Shape& shape);

/// Broadcasts the operands, and calls `formula` on lists of their elements. The result has the type of
/// the first operand.
Array elementwise(const std::vector<Array>& operands,
                  const std::function<network::Operands(const std::vector<network::Operands>&)>& formula);

/// As numpy's matmul.
Array matrix_product(network::GraphBuilder& builder, Array a, Array b);

/// The sum over `axes`, which keep an extent of 1.
Array summed(network::GraphBuilder& builder, const Array& source, const Shape& axes);

} // namespace pinncheck::io
