// The ONNX operators that sum products: matrix products, convolutions of size 1, and Einstein's notation.

#include "io/networks/array_sums.h"
#include "io/networks/einsum.h"
#include "io/networks/onnx_node.h"
#include "support/containers.h"

#include <tuple>

namespace pinncheck::io {
namespace {

SymbolicArray matmul(const OnnxNode& node, GraphBuilder& builder) {
  return matrix_product(builder, node.input(0), node.input(1));
}

/// alpha A B + beta C, where A and B may be transposed first. Exporters write dense layers so.
SymbolicArray gemm(const OnnxNode& node, GraphBuilder& builder) {
  const auto matrix = [&](int index, const std::string& transpose_flag) {
    return permuted(node.input(index), node.flag(transpose_flag) ? ArrayAxes{1, 0} : ArrayAxes{0, 1});
  };
  SymbolicArray product = matrix_product(builder, matrix(0, "transA"), matrix(1, "transB"));
  product = affine(builder, product, node.number("alpha", 1));
  if (!node.has_input(2))
    return product;
  return add(builder, product, affine(builder, node.input(2), node.number("beta", 1)));
}

/// With a kernel of size 1, a convolution is a dense layer on the features, or one for each group of them.
/// The input is [batch, features, positions...], and the kernel [outputs, features in a group, 1...].
SymbolicArray convolution(const OnnxNode& node, GraphBuilder& builder) {
  const SymbolicArray& x = node.input(0);
  const SymbolicArray& kernel = node.input(1);
  const auto all_are = [&](const std::string& name, long long value) {
    const IntegerList list = node.integers(name).value_or(IntegerList{});
    return std::ranges::count(list, value) == count(list);
  };
  // At that size, dilations and each known kind of automatic padding change nothing.
  std::ignore = node.choice("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"});
  if (x.rank() < 3 || kernel.rank() != x.rank() || n_elements(kernel.shape, 2, kernel.rank()) != 1 ||
      !all_are("kernel_shape", 1) || !all_are("strides", 1) || !all_are("pads", 0))
    throw GraphError("a convolution is supported only with a kernel of size 1, a stride of 1 and no padding");
  const long long n_groups = node.integer("group", 1);
  const long long n_outputs = kernel.shape[0];
  const long long group_size = kernel.shape[1];
  if (n_groups < 1 || n_outputs % n_groups != 0 || group_size * n_groups != x.shape[1])
    throw GraphError("its kernel does not fit the channels");
  const SymbolicArray matrices = reshaped(kernel, {n_groups, n_outputs / n_groups, group_size});
  const SymbolicArray columns =
      reshaped(x, {x.shape[0], n_groups, group_size, n_elements(x.shape, 2, x.rank())});
  ArrayShape shape = x.shape;
  shape[1] = n_outputs;
  SymbolicArray product = reshaped(matrix_product(builder, matrices, columns), shape);
  if (!node.has_input(2))
    return product;
  return add(builder, product, along_features(node.input(2), product));
}

SymbolicArray einsum_of_inputs(const OnnxNode& node, GraphBuilder& builder) {
  SymbolicArrays factors;
  for (int k = 0; k < count(node.inputs); ++k)
    factors.push_back(node.input(k));
  return einsum(builder, node.text_attributes.at("equation"), std::move(factors));
}

} // namespace

OnnxOperatorTable linear_operators() {
  // Far above real use. It bounds the copies of its inputs that one node makes.
  constexpr int max_einsum_factors = 64;
  return {
      {"Conv", {convolution, 3, {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}}},
      {"Einsum", {einsum_of_inputs, max_einsum_factors, {"equation"}}},
      {"Gemm", {gemm, 3, {"alpha", "beta", "transA", "transB"}}},
      {"MatMul", {matmul, 2}},
  };
}

} // namespace pinncheck::io
