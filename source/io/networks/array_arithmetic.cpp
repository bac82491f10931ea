#include "io/networks/array_arithmetic.h"

#include "support/containers.h"

namespace pinncheck::io {
namespace {

/// One list of elements for each argument of a function.
using Arguments = std::vector<Operands>;

/// Broadcasts the arrays, and calls `formula` on their elements but for the placeholders.
SymbolicArray map_elements(const std::vector<const SymbolicArray*>& arrays,
                           const std::function<Operands(const Arguments&)>& formula) {
  SymbolicArray result{.shape = {}, .type = arrays.front()->type};
  for (const SymbolicArray* array : arrays)
    result.shape = common_shape(result.shape, array->shape);
  result.elements.resize(n_elements(result.shape));
  Arguments all_elements;
  for (const SymbolicArray* array : arrays)
    all_elements.push_back(broadcast(*array, result.shape).elements);

  // The builder works out a list only if all of it is constant. So constants get a call of their own, and can
  // still serve as shapes or indices afterwards.
  std::vector<int> constant_positions;
  std::vector<int> traced_positions;
  for (int i = 0; i < count(result.elements); ++i) {
    bool is_constant = true;
    for (const Operands& elements : all_elements) {
      result.elements[i] = merged_placeholder(result.elements[i], elements[i]);
      is_constant = is_constant && elements[i].is_constant();
    }
    if (is_constant)
      constant_positions.push_back(i);
    else if (!is_placeholder(result.elements[i]))
      traced_positions.push_back(i);
  }
  const auto compute_at = [&](const std::vector<int>& positions) {
    if (positions.empty())
      return;
    Arguments arguments(arrays.size());
    for (int k = 0; k < count(arrays); ++k)
      for (const int i : positions)
        arguments[k].push_back(all_elements[k][i]);
    const Operands values = formula(arguments);
    for (int k = 0; k < count(positions); ++k)
      result.elements[positions[k]] = values[k];
  };
  compute_at(traced_positions);
  compute_at(constant_positions);
  return result;
}

} // namespace

network::Operand merged_placeholder(const network::Operand& a, const network::Operand& b) {
  if (!is_placeholder(b))
    return a;
  return is_placeholder(a) && a != b ? mixed_placeholder : b;
}

SymbolicArray elementwise(GraphBuilder& builder, const UnaryOperandFunction& f, const SymbolicArray& x) {
  return map_elements({&x}, [&](const Arguments& lists) { return f(builder, lists[0]); });
}

SymbolicArray elementwise(GraphBuilder& builder, const BinaryOperandFunction& f, const SymbolicArray& a,
                          const SymbolicArray& b) {
  return map_elements({&a, &b}, [&](const Arguments& lists) { return f(builder, lists[0], lists[1]); });
}

SymbolicArray add(GraphBuilder& builder, const SymbolicArray& a, const SymbolicArray& b) {
  return elementwise(builder, &GraphBuilder::add, a, b);
}

SymbolicArray subtract(GraphBuilder& builder, const SymbolicArray& a, const SymbolicArray& b) {
  return elementwise(builder, &GraphBuilder::subtract, a, b);
}

SymbolicArray multiply(GraphBuilder& builder, const SymbolicArray& a, const SymbolicArray& b) {
  return elementwise(builder, &GraphBuilder::multiply, a, b);
}

SymbolicArray divide(GraphBuilder& builder, const SymbolicArray& a, const SymbolicArray& b) {
  if (a.type == ArrayType::real)
    return elementwise(builder, &GraphBuilder::divide, a, b);
  return elementwise(builder, truncated_quotient, a, b);
}

SymbolicArray applied(GraphBuilder& builder, network::Function f, const SymbolicArray& x, double exponent) {
  return map_elements({&x}, [&](const Arguments& lists) { return builder.apply(f, lists[0], exponent); });
}

SymbolicArray power(GraphBuilder& builder, const SymbolicArray& x, double exponent) {
  return applied(builder, network::Function::power, x, exponent);
}

SymbolicArray affine(GraphBuilder& builder, const SymbolicArray& x, double scale, double shift) {
  return map_elements({&x}, [&](const Arguments& lists) { return builder.affine(lists[0], scale, shift); });
}

SymbolicArray chosen(GraphBuilder& builder, const SymbolicArray& test, const SymbolicArray& if_positive,
                     const SymbolicArray& otherwise) {
  return map_elements({&if_positive, &otherwise, &test},
                      [&](const Arguments& lists) { return builder.choose(lists[2], lists[0], lists[1]); });
}

SymbolicArray folded(GraphBuilder& builder, const BinaryOperandFunction& f, const SymbolicArray& x,
                     const ArrayAxes& axes) {
  if (x.elements.empty())
    throw GraphError("it reduces an empty tensor");
  SymbolicArray result = x;
  for (const long long given_axis : axes) {
    const int axis = checked_axis(given_axis, x.rank());
    // The two halves are paired off, so that n elements take log2(n) calls of f.
    while (result.shape[axis] > 1) {
      const long long half = result.shape[axis] / 2;
      const SymbolicArray pairs =
          elementwise(builder, f, sliced(result, axis, 0, half), sliced(result, axis, half, 2 * half));
      const SymbolicArray left_over = sliced(result, axis, 2 * half, result.shape[axis]);
      result = concatenated({pairs, left_over}, axis);
    }
  }
  return result;
}

} // namespace pinncheck::io
