#include "network_files/onnx_node.h"
#include "support/text.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pinncheck {
namespace {

using Lists = std::vector<Picks>;
using Binary = std::function<Picks(Builder&, const Picks&, const Picks&)>;
using Unary = std::function<Picks(Builder&, const Picks&, const Node&)>;

Array combined(Builder& builder, const Binary& f, const Array& a, const Array& b) {
  return elementwise({a, b}, [&](const Lists& x) { return f(builder, x[0], x[1]); });
}

Array scaled(Builder& builder, const Array& a, double scale, double shift = 0) {
  return elementwise({a}, [&](const Lists& x) { return builder.affine(x[0], scale, shift); });
}

Operator unary(const Unary& f) {
  return [f](const Node& node, Builder& builder) -> std::vector<Array> {
    return {elementwise({node.input(0)}, [&](const Lists& x) { return f(builder, x[0], node); })};
  };
}

Operator function(Function f, double exponent = 0) {
  return unary([=](Builder& builder, const Picks& x, const Node&) { return builder.apply(f, x, exponent); });
}

Operator activation(const std::string& name, float slope = 1) {
  return unary([=](Builder& builder, const Picks& x, const Node& node) {
    return builder.activate(name, x, node.number("alpha", slope));
  });
}

/// Joins any number of inputs from the left.
Operator chained(const Binary& f) {
  return [f](const Node& node, Builder& builder) -> std::vector<Array> {
    Array result = node.input(0);
    for (int k = 1; k < count(node.inputs); ++k)
      result = combined(builder, f, result, node.input(k));
    return {result};
  };
}

Picks greater(Builder& builder, const Picks& a, const Picks& b) {
  return builder.apply(Function::positive, builder.subtract(a, b));
}
Picks less(Builder& builder, const Picks& a, const Picks& b) {
  return greater(builder, b, a);
}
Picks at_least(Builder& builder, const Picks& a, const Picks& b) {
  return builder.affine(less(builder, a, b), -1, 1);
}
Picks at_most(Builder& builder, const Picks& a, const Picks& b) {
  return at_least(builder, b, a);
}
Picks equal(Builder& builder, const Picks& a, const Picks& b) {
  return builder.subtract(at_least(builder, a, b), greater(builder, a, b));
}
Picks larger(Builder& builder, const Picks& a, const Picks& b) {
  return builder.choose(builder.subtract(b, a), b, a);
}
Picks smaller(Builder& builder, const Picks& a, const Picks& b) {
  return builder.choose(builder.subtract(a, b), b, a);
}

Picks power(Builder& builder, const Picks& base, const Picks& exponent) {
  if (!std::all_of(exponent.begin(), exponent.end(), is_known))
    return builder.apply(Function::exp, builder.multiply(exponent, builder.apply(Function::log, base)));
  if (std::count(exponent.begin(), exponent.end(), exponent[0]) == count(exponent))
    return builder.apply(Function::power, base, exponent[0].constant);
  Picks result;
  for (int i = 0; i < count(base); ++i)
    result.push_back(builder.apply(Function::power, {base[i]}, exponent[i].constant)[0]);
  return result;
}

Array truncated(Array array) {
  for (Pick& pick : array.elements) {
    if (!is_known(pick))
      throw GraphError("it rounds a value that depends on the input, which is not supported");
    pick.constant = std::trunc(pick.constant);
  }
  return array;
}

std::vector<Array> divide(const Node& node, Builder& builder) {
  const Array quotient = combined(builder, &Builder::divide, node.input(0), node.input(1));
  return {node.input(0).is_integer ? truncated(quotient) : quotient};
}

/// Precision is never lowered: the network is the real function that its stored numbers define.
std::vector<Array> cast(const Node& node, Builder& builder) {
  constexpr long long boolean = 9;
  const long long type = node.integer("to", 1);
  const bool to_float = type == 1 || type == 10 || type == 11 || type == 16;
  Array result = node.input(0);
  if (type == boolean)
    result = scaled(builder, combined(builder, equal, result, {{}, {constant_pick(0)}}), -1, 1);
  else if (!to_float)
    result = truncated(result);
  result.is_integer = !to_float;
  return {result};
}

std::vector<Array> clip(const Node& node, Builder& builder) {
  Array result = node.input(0);
  for (const auto& [name, index] : {std::pair{"min", 1}, std::pair{"max", 2}})
    if (node.has_input(index) || node.attributes.contains(name))
      result = combined(builder, index == 1 ? larger : smaller, result,
                        node.has_input(index) ? node.input(index) : node.attributes.at(name));
  return {result};
}

std::vector<Array> gemm(const Node& node, Builder& builder) {
  const auto operand = [&](int index, const std::string& flag) {
    return permuted(node.input(index), node.integer(flag, 0) != 0 ? Shape{1, 0} : Shape{0, 1});
  };
  const Array product = scaled(builder, matrix_product(builder, operand(0, "transA"), operand(1, "transB")),
                               node.number("alpha", 1));
  if (!node.has_input(2))
    return {product};
  return {combined(builder, &Builder::add, product, scaled(builder, node.input(2), node.number("beta", 1)))};
}

Shape axes_from(int first, int rank) {
  Shape axes(rank - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Array mean(Builder& builder, const Array& x, const Shape& axes) {
  const Array sum = summed(builder, x, axes);
  return scaled(builder, sum, static_cast<double>(count(sum.elements)) / count(x.elements));
}

Array euclidean_length(Builder& builder, const Array& x, const Shape& axes) {
  return elementwise({summed(builder, combined(builder, &Builder::multiply, x, x), axes)},
                     [&](const Lists& squares) { return builder.apply(Function::power, squares[0], 0.5); });
}

Operator reduction(Array (*reduce)(Builder&, const Array&, const Shape&)) {
  return [=](const Node& node, Builder& builder) -> std::vector<Array> {
    const Array& x = node.input(0);
    Shape axes = node.integers("axes", 1).value_or(Shape{});
    if (axes.empty() && node.integer("noop_with_empty_axes", 0) == 0)
      axes = axes_from(0, x.rank());
    Array result = reduce(builder, x, axes);
    if (node.integer("keepdims", 1) == 0) {
      for (const long long axis : axes)
        result.shape[axis_of(axis, x.rank())] = -1;
      std::erase(result.shape, -1);
    }
    return {result};
  };
}

std::vector<Array> layer_normalization(const Node& node, Builder& builder) {
  const Array& x = node.input(0);
  const Shape axes = axes_from(axis_of(node.integer("axis", -1), x.rank()), x.rank());
  const Array centre = mean(builder, x, axes);
  const Array centred = combined(builder, &Builder::subtract, x, centre);
  const Array variance = mean(builder, combined(builder, &Builder::multiply, centred, centred), axes);
  const Array scale = elementwise({variance}, [&](const Lists& v) {
    return builder.apply(Function::power, builder.affine(v[0], 1, node.number("epsilon", 1e-5F)), -0.5);
  });
  Array result = combined(builder, &Builder::multiply, combined(builder, &Builder::multiply, centred, scale),
                          node.input(1));
  if (node.has_input(2))
    result = combined(builder, &Builder::add, result, node.input(2));
  return {result, centre, scale};
}

Picks gelu(Builder& builder, const Picks& x, const Node& node) {
  const auto form = node.texts.find("approximate");
  return builder.activate(form != node.texts.end() && form->second == "tanh" ? "gelu_tanh" : "gelu", x);
}

} // namespace

Operators arithmetic_operators() {
  return {
      {"Add", chained(&Builder::add)},
      {"Sum", chained(&Builder::add)},
      {"Sub", chained(&Builder::subtract)},
      {"Mul", chained(&Builder::multiply)},
      {"Div", divide},
      {"Pow", chained(power)},
      {"Min", chained(smaller)},
      {"Max", chained(larger)},
      {"Clip", clip},
      {"Greater", chained(greater)},
      {"Less", chained(less)},
      {"GreaterOrEqual", chained(at_least)},
      {"LessOrEqual", chained(at_most)},
      {"Equal", chained(equal)},
      {"And", chained(&Builder::multiply)},
      {"Or", chained(larger)},
      {"Not", unary([](Builder& b, const Picks& x, const Node&) { return b.affine(x, -1, 1); })},
      {"Neg", unary([](Builder& b, const Picks& x, const Node&) { return b.affine(x, -1, 0); })},
      {"Abs", activation("leaky_relu", -1)},
      {"Sqrt", function(Function::power, 0.5)},
      {"Reciprocal", function(Function::power, -1)},
      {"Exp", function(Function::exp)},
      {"Log", function(Function::log)},
      {"Sin", function(Function::sin)},
      {"Cos", function(Function::cos)},
      {"Erf", function(Function::erf)},
      {"Tanh", function(Function::tanh)},
      {"Sigmoid", function(Function::sigmoid)},
      {"Softplus", function(Function::softplus)},
      {"Relu", activation("relu")},
      {"LeakyRelu", activation("leaky_relu", 0.01F)},
      {"Elu", activation("elu")},
      {"Gelu", unary(gelu)},
      {"Cast", cast},
      {"Gemm", gemm},
      {"MatMul",
       [](const Node& n, Builder& b) { return std::vector{matrix_product(b, n.input(0), n.input(1))}; }},
      {"ReduceSum", reduction(summed)},
      {"ReduceMean", reduction(mean)},
      {"ReduceL2", reduction(euclidean_length)},
      {"LayerNormalization", layer_normalization},
      {"Where",
       [](const Node& n, Builder& b) {
         return std::vector{elementwise({n.input(0), n.input(1), n.input(2)},
                                        [&](const Lists& x) { return b.choose(x[0], x[1], x[2]); })};
       }},
  };
}

} // namespace pinncheck
