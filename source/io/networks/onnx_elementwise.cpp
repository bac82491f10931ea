#include "io/networks/array_arithmetic.h"
#include "io/networks/onnx_node.h"
#include "support/containers.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace pinncheck::io {
namespace {

using Unary = std::function<network::Operands(network::GraphBuilder&, const network::Operands&, const Node&)>;
using Names = std::vector<std::string>;

Array with_type(Array x, ElementType type) {
  x.type = type;
  return x;
}

Operator unary(const Unary& f, Names attributes = {}) {
  const auto run = [f](const Node& node, network::GraphBuilder& builder) {
    return elementwise({node.input(0)}, [&](const Lists& x) { return f(builder, x[0], node); });
  };
  return {run, 1, std::move(attributes)};
}

Operator plain(network::Operands (*f)(network::GraphBuilder&, const network::Operands&)) {
  return unary(
      [f](network::GraphBuilder& builder, const network::Operands& x, const Node&) { return f(builder, x); });
}

Operator function(network::Function f, double exponent = 0) {
  return unary([=](network::GraphBuilder& builder, const network::Operands& x, const Node&) {
    return builder.apply(f, x, exponent);
  });
}

Operator affine(double scale, double shift) {
  return unary([=](network::GraphBuilder& builder, const network::Operands& x, const Node&) {
    return builder.affine(x, scale, shift);
  });
}

Operator activation(const std::string& name) {
  return unary([=](network::GraphBuilder& builder, const network::Operands& x, const Node&) {
    return builder.activate(name, x);
  });
}

Operator activation(const std::string& name, float alpha) {
  const auto f = [=](network::GraphBuilder& builder, const network::Operands& x, const Node& node) {
    return builder.activate(name, x, node.number("alpha", alpha));
  };
  return unary(f, {"alpha"});
}

/// Joins the inputs from the left.
Array chain(const Binary& f, const Node& node, network::GraphBuilder& builder) {
  Array result = node.input(0);
  for (int k = 1; k < count(node.inputs); ++k)
    result = combined(builder, f, result, node.input(k));
  return result;
}

Operator variadic(const Binary& f) {
  return {[f](const Node& node, network::GraphBuilder& builder) { return chain(f, node, builder); },
          any_number};
}

Operator binary(const Binary& f) {
  return {[f](const Node& node, network::GraphBuilder& builder) {
            return combined(builder, f, node.input(0), node.input(1));
          },
          2};
}

/// The operator, with a result of truth values.
Operator test(Operator inner) {
  inner.run = [run = inner.run](const Node& node, network::GraphBuilder& builder) {
    return std::vector{with_type(run(node, builder).at(0), ElementType::truth)};
  };
  return inner;
}

network::Operands filled(const network::Operands& like, double value) {
  network::Operands picks(like.size(), network::constant_operand(value));
  return picks;
}

network::Operands unequal(network::GraphBuilder& builder, const network::Operands& a,
                          const network::Operands& b) {
  return builder.affine(equal(builder, a, b), -1, 1);
}

network::Operands real_power(network::GraphBuilder& builder, const network::Operands& base,
                             const network::Operands& exponent) {
  if (all_known(exponent) && std::count(exponent.begin(), exponent.end(), exponent[0]) == count(exponent))
    return builder.apply(network::Function::power, base, exponent[0].constant);
  if (std::none_of(exponent.begin(), exponent.end(), is_known))
    return builder.apply(network::Function::exp,
                         builder.multiply(exponent, builder.apply(network::Function::log, base)));
  network::Operands result;
  for (int i = 0; i < count(base); ++i)
    result.push_back(real_power(builder, {base[i]}, {exponent[i]})[0]);
  return result;
}

/// The result has the type of the base, whatever that of the exponent.
Array power(const Node& node, network::GraphBuilder& builder) {
  Array result = combined(builder, real_power, node.input(0), node.input(1));
  if (result.type == ElementType::real)
    return result;
  if (!all_known(node.input(1).elements))
    throw GraphError("it raises a whole number to a power that depends on the input. Make the base a float");
  return elementwise({result}, [&](const Lists& x) { return truncated(builder, x[0]); });
}

Array divide(const Node& node, network::GraphBuilder& builder) {
  const bool is_real = node.input(0).type == ElementType::real;
  return combined(builder, is_real ? Binary(&network::GraphBuilder::divide) : truncated_quotient,
                  node.input(0), node.input(1));
}

/// The remainder has the sign of the divisor or, with `fmod`, that of the dividend.
Array modulo(const Node& node, network::GraphBuilder& builder) {
  const auto quotient = node.flag("fmod") ? truncated_quotient : floored_quotient;
  return elementwise({node.input(0), node.input(1)}, [&](const Lists& x) {
    return builder.subtract(x[0], builder.multiply(quotient(builder, x[0], x[1]), x[1]));
  });
}

/// Precision is never lowered: the network is the real function that its stored numbers define.
Array converted(network::GraphBuilder& builder, const Array& x, ElementType type) {
  if (type == ElementType::truth && x.type != ElementType::truth)
    return with_type(combined(builder, unequal, x, scalar(0)), type);
  if (type == ElementType::whole && x.type == ElementType::real)
    return with_type(elementwise({x}, [&](const Lists& lists) { return truncated(builder, lists[0]); }),
                     type);
  return with_type(x, type);
}

Array cast(const Node& node, network::GraphBuilder& builder) {
  return converted(builder, node.input(0), element_type(node.integer("to", 0)));
}

Array cast_like(const Node& node, network::GraphBuilder& builder) {
  return converted(builder, node.input(0), node.input(1).type);
}

Array clip(const Node& node, network::GraphBuilder& builder) {
  Array result = node.input(0);
  for (const auto& [name, index] : {std::pair{"min", 1}, std::pair{"max", 2}})
    if (node.has_input(index) || node.attributes.contains(name))
      result = combined(builder, index == 1 ? larger : smaller, result,
                        node.has_input(index) ? node.input(index) : node.attributes.at(name));
  return result;
}

Array average(const Node& node, network::GraphBuilder& builder) {
  return combined(builder, &network::GraphBuilder::divide, chain(&network::GraphBuilder::add, node, builder),
                  scalar(count(node.inputs)));
}

Array where(const Node& node, network::GraphBuilder& builder) {
  return chosen(builder, node.input(0), node.input(1), node.input(2));
}

network::Operands ceiling(network::GraphBuilder& builder, const network::Operands& x) {
  return builder.affine(builder.apply(network::Function::floor, builder.affine(x, -1, 0)), -1, 0);
}

network::Operands tangent(network::GraphBuilder& builder, const network::Operands& x) {
  const network::Operands sine = builder.apply(network::Function::sin, x);
  return builder.divide(sine, builder.apply(network::Function::cos, x));
}

network::Operands is_infinite(network::GraphBuilder& builder, const network::Operands& x, const Node& node) {
  constexpr double largest = std::numeric_limits<double>::max();
  network::Operands result = filled(x, 0);
  if (node.flag("detect_positive", true))
    result = greater(builder, x, filled(x, largest));
  if (node.flag("detect_negative", true))
    result = builder.add(result, less(builder, x, filled(x, -largest)));
  return result;
}

network::Operands gelu(network::GraphBuilder& builder, const network::Operands& x, const Node& node) {
  return builder.activate(node.choice("approximate", {"none", "tanh"}) == "tanh" ? "gelu_tanh" : "gelu", x);
}

network::Operands selu(network::GraphBuilder& builder, const network::Operands& x, const Node& node) {
  return builder.affine(builder.activate("elu", x, node.number("alpha", 1.67326319217681884765625)),
                        node.number("gamma", 1.05070102214813232421875), 0);
}

network::Operands celu(network::GraphBuilder& builder, const network::Operands& x, const Node& node) {
  const double alpha = node.number("alpha", 1);
  const network::Operands growth = builder.apply(network::Function::exp, builder.affine(x, 1 / alpha, 0));
  return builder.choose(x, x, builder.affine(growth, alpha, -alpha));
}

network::Operands prelu(network::GraphBuilder& builder, const network::Operands& x,
                        const network::Operands& slope) {
  return builder.choose(x, x, builder.multiply(x, slope));
}

network::Operands mish(network::GraphBuilder& builder, const network::Operands& x) {
  return builder.multiply(
      x, builder.apply(network::Function::tanh, builder.apply(network::Function::softplus, x)));
}

network::Operands swish(network::GraphBuilder& builder, const network::Operands& x, const Node& node) {
  return builder.multiply(
      x, builder.apply(network::Function::sigmoid, builder.affine(x, node.number("alpha", 1), 0)));
}

network::Operands softsign(network::GraphBuilder& builder, const network::Operands& x) {
  return builder.divide(x, builder.affine(magnitude(builder, x), 1, 1));
}

network::Operands ramp(network::GraphBuilder& builder, const network::Operands& x, double slope,
                       double offset) {
  return smaller(builder, builder.activate("relu", builder.affine(x, slope, offset)), filled(x, 1));
}

network::Operands hard_sigmoid(network::GraphBuilder& builder, const network::Operands& x, const Node& node) {
  return ramp(builder, x, node.number("alpha", 0.2F), node.number("beta", 0.5));
}

network::Operands hard_swish(network::GraphBuilder& builder, const network::Operands& x) {
  return builder.multiply(x, ramp(builder, x, 1.0 / 6, 0.5));
}

network::Operands thresholded_relu(network::GraphBuilder& builder, const network::Operands& x,
                                   const Node& node) {
  return builder.choose(builder.affine(x, 1, -node.number("alpha", 1)), x, filled(x, 0));
}

network::Operands shrink(network::GraphBuilder& builder, const network::Operands& x, const Node& node) {
  const double limit = node.number("lambd", 0.5);
  const double bias = node.number("bias", 0);
  const network::Operands lowered = builder.affine(x, 1, -bias);
  const network::Operands raised = builder.affine(x, 1, bias);
  const network::Operands rest = builder.choose(builder.affine(x, 1, -limit), lowered, filled(x, 0));
  return builder.choose(builder.affine(x, -1, -limit), raised, rest);
}

/// Where |a| >= |b|, atan(a / b) = sign(a / b) pi / 2 - atan(b / a). A zero b counts as positive.
network::Operands steady_arctangent(network::GraphBuilder& builder, const network::Operands& a,
                                    const network::Operands& b) {
  constexpr double right_angle = std::numbers::pi / 2;
  const network::Operands side =
      builder.choose(builder.affine(b, -1, 0), filled(b, -right_angle), filled(b, right_angle));
  const network::Operands limit = builder.choose(a, side, builder.affine(side, -1, 0));
  const network::Operands steep =
      builder.subtract(limit, builder.apply(network::Function::atan, builder.divide(b, a)));
  const network::Operands flat = builder.apply(network::Function::atan, builder.divide(a, b));
  const network::Operands run = magnitude(builder, b);
  return builder.choose(builder.subtract(run, magnitude(builder, a)), flat, steep);
}

} // namespace

Operator arctangent_of_quotient() {
  return binary(steady_arctangent);
}

Operators elementwise_operators() {
  // A cast's saturate and round_mode concern 8-bit floats alone, which are refused.
  return {
      {"Abs", plain(magnitude)},
      {"Acos", function(network::Function::acos)},
      {"Acosh", function(network::Function::acosh)},
      {"Add", binary(&network::GraphBuilder::add)},
      {"And", binary(&network::GraphBuilder::multiply)},
      {"Asin", function(network::Function::asin)},
      {"Asinh", function(network::Function::asinh)},
      {"Atan", function(network::Function::atan)},
      {"Atanh", function(network::Function::atanh)},
      {"Cast", {cast, 1, {"to", "saturate", "round_mode"}}},
      {"CastLike", {cast_like, 2, {"saturate", "round_mode"}}},
      {"Ceil", plain(ceiling)},
      {"Celu", unary(celu, {"alpha"})},
      {"Clip", {clip, 3, {"min", "max"}}},
      {"Cos", function(network::Function::cos)},
      {"Cosh", function(network::Function::cosh)},
      {"Div", {divide, 2}},
      {"Elu", activation("elu", 1)},
      {"Equal", test(binary(equal))},
      {"Erf", function(network::Function::erf)},
      {"Exp", function(network::Function::exp)},
      {"Floor", function(network::Function::floor)},
      {"Gelu", unary(gelu, {"approximate"})},
      {"Greater", test(binary(greater))},
      {"GreaterOrEqual", test(binary(at_least))},
      {"HardSigmoid", unary(hard_sigmoid, {"alpha", "beta"})},
      {"HardSwish", plain(hard_swish)},
      {"IsInf", test(unary(is_infinite, {"detect_negative", "detect_positive"}))},
      {"IsNaN", test(function(network::Function::is_nan))},
      {"LeakyRelu", activation("leaky_relu", 0.01F)},
      {"Less", test(binary(less))},
      {"LessOrEqual", test(binary(at_most))},
      {"Log", function(network::Function::log)},
      {"Max", variadic(larger)},
      {"Mean", {average, any_number}},
      {"Min", variadic(smaller)},
      {"Mish", plain(mish)},
      {"Mod", {modulo, 2, {"fmod"}}},
      {"Mul", binary(&network::GraphBuilder::multiply)},
      {"Neg", affine(-1, 0)},
      {"Not", affine(-1, 1)},
      {"Or", binary(larger)},
      {"PRelu", binary(prelu)},
      {"Pow", {power, 2}},
      {"Reciprocal", function(network::Function::power, -1)},
      {"Relu", activation("relu")},
      {"Round", function(network::Function::round)},
      {"Selu", unary(selu, {"alpha", "gamma"})},
      {"Shrink", unary(shrink, {"bias", "lambd"})},
      {"Sigmoid", function(network::Function::sigmoid)},
      {"Sign", plain(sign)},
      {"Sin", function(network::Function::sin)},
      {"Sinh", function(network::Function::sinh)},
      {"Softplus", function(network::Function::softplus)},
      {"Softsign", plain(softsign)},
      {"Sqrt", function(network::Function::power, 0.5)},
      {"Sub", binary(&network::GraphBuilder::subtract)},
      {"Sum", variadic(&network::GraphBuilder::add)},
      {"Swish", unary(swish, {"alpha"})},
      {"Tan", plain(tangent)},
      {"Tanh", function(network::Function::tanh)},
      {"ThresholdedRelu", unary(thresholded_relu, {"alpha"})},
      {"Where", {where, 3}},
      {"Xor", binary(unequal)},
  };
}

} // namespace pinncheck::io
