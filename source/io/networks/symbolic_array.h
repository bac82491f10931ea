// Arrays whose elements are numbers in a network::Graph, and the operations that only move elements about.
//
// A model file describes a computation on arrays, but a network::Graph knows only vectors. So a reader
// *traces* the model: it runs it once on symbolic arrays. A reshape or a slice then rearranges elements and
// leaves nothing in the graph, while arithmetic (array_arithmetic.h) appends steps to it.
//
// Shapes and indices come from the file. Every function here throws GraphError where they do not fit, or else
// std::out_of_range, which the readers report as a malformed file.

#pragma once

#include "io/networks/graph_error.h"
#include "network/builder.h"

#include <functional>

namespace pinncheck::io {

using IntegerList = std::vector<long long>;
/// The extent of each axis; empty for a scalar.
using ArrayShape = IntegerList;
/// The place of an element along each axis.
using ArrayIndex = IntegerList;
/// Some axes, by number. Unless stated otherwise, -1 is the last, as in NumPy.
using ArrayAxes = IntegerList;

/// Every element is a double. The type decides how a division or a cast rounds.
enum class ArrayType { real, integer, boolean };

/// Each element is one of three things: a constant; a number that the graph computes from the traced point;
/// or a *placeholder*.
///
/// A model takes a batch of points, but the graph is a function of one. So only one point of the batch is
/// traced, and whatever depends on any other point is a placeholder, for which nothing is computed. A
/// placeholder in the output of the traced point shows that the model mixes points.
struct SymbolicArray {
  ArrayShape shape;
  /// The last index runs fastest.
  network::Operands elements = {};
  ArrayType type = ArrayType::real;

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  [[nodiscard]] bool is_constant() const { return network::all_constant(elements); }
};
using SymbolicArrays = std::vector<SymbolicArray>;

/// The placeholder for what depends on one `point` of the batch besides the traced one. Its step is one that
/// no graph has, and it must never reach a GraphBuilder.
constexpr network::Operand placeholder_for(int point) {
  return {.step = network::Operand::no_step - 1, .index = point};
}
/// The placeholder for what depends on several.
constexpr network::Operand mixed_placeholder = placeholder_for(-1);

inline bool is_placeholder(const network::Operand& element) {
  return element.step == mixed_placeholder.step;
}

/// A constant of rank 0.
SymbolicArray scalar_array(double value, ArrayType type = ArrayType::real);
/// Constants, of which there must be as many as `shape` has elements.
SymbolicArray constant_array(const ArrayShape& shape, const std::vector<double>& values,
                             ArrayType type = ArrayType::real);
SymbolicArray integer_array(const IntegerList& values);

/// The elements of an array that the file uses as a shape, an index or a condition. They must be constants.
std::vector<double> known_values(const SymbolicArray& array);
/// The same, as `saturated_integer`s. They must be whole.
IntegerList known_integers(const SymbolicArray& array);
/// `value`, which must not be NaN, as an integer of a size with which index arithmetic cannot overflow.
long long saturated_integer(double value);

/// Refuses negative extents, and more axes or elements than the limit. Call it before taking memory for a
/// shape.
void check_shape(const ArrayShape& shape);
/// Checks the shape too.
int n_elements(const ArrayShape& shape);
/// The product of the extents from axis `first` to before axis `end`.
int n_elements(const ArrayShape& shape, int first, int end);
/// The shape to which both broadcast, as in NumPy.
ArrayShape common_shape(const ArrayShape& a, const ArrayShape& b);
/// For each axis, the distance in `elements` between neighbours along it.
IntegerList strides_of(const ArrayShape& shape);

/// first, first + 1, ..., rank - 1
ArrayAxes axes_from(int first, int rank);
/// An axis that may count from the end, as one that counts from the start.
int checked_axis(long long axis, int rank);
/// The place in `elements`. Each entry of `index` may count from the end.
int flat_position(const ArrayShape& shape, const ArrayIndex& index);
/// An index that may count from the end of `extent`, as one that counts from the start and lies in [min,
/// max].
long long clamped_index(long long index, long long extent, long long min, long long max);

/// Visits the indices in the order of `elements`.
void for_each_index(const ArrayShape& shape, const std::function<void(const ArrayIndex&)>& visit);
/// The array that has `element(index)` at each index.
SymbolicArray tabulated(const ArrayShape& shape, ArrayType type,
                        const std::function<network::Operand(const ArrayIndex&)>& element);
/// The array that has source.elements[offset + sum of index[k] * strides[k]] at each index. `strides` must be
/// as long as `shape`.
SymbolicArray strided(const SymbolicArray& source, const ArrayShape& shape, const IntegerList& strides,
                      long long offset = 0);

/// As Python's x[start:end:step] along `axis`, which must exist and count from the start.
SymbolicArray sliced(const SymbolicArray& x, int axis, long long start, long long end, long long step = 1);
/// Joins arrays along an axis that they have. The first form copies no part before the size is checked.
SymbolicArray concatenated(const std::vector<const SymbolicArray*>& parts, long long axis);
SymbolicArray concatenated(const SymbolicArrays& parts, long long axis);
SymbolicArray reshaped(SymbolicArray x, ArrayShape shape);
/// `x` without `axes`, whose extents must be 1.
SymbolicArray squeezed(SymbolicArray x, const ArrayAxes& axes);
/// Axis k of the result is axis `axes[k]` of `source`, counted from the start.
SymbolicArray permuted(const SymbolicArray& source, const ArrayAxes& axes);
/// `source`, repeated to its `common_shape` with `shape`.
SymbolicArray broadcast(const SymbolicArray& source, const ArrayShape& shape);

} // namespace pinncheck::io
