// The ONNX operators that act on each element alone: arithmetic, functions, activations, tests and casts.
//
// A boolean is the number 0 or 1. The defaults of attributes are those of the ONNX specification. They are
// floats there, and are kept so, since the network was trained with them as they are.

#include "io/networks/onnx_node.h"
#include "support/containers.h"

#include <algorithm>
#include <limits>

namespace pinncheck::io {
namespace {

using network::Activation;
using network::Function;

// Operators from functions of lists of elements.

using FunctionWithAttributes = std::function<Operands(GraphBuilder&, const Operands&, const OnnxNode&)>;

OnnxOperator unary(const FunctionWithAttributes& f, std::vector<std::string> attribute_names) {
  const auto run = [f](const OnnxNode& node, GraphBuilder& builder) {
    return elementwise(
        builder, [&](GraphBuilder&, const Operands& x) { return f(builder, x, node); }, node.input(0));
  };
  return {run, 1, std::move(attribute_names)};
}

OnnxOperator unary(const UnaryOperandFunction& f) {
  return {[f](const OnnxNode& node, GraphBuilder& builder) { return elementwise(builder, f, node.input(0)); },
          1};
}

OnnxOperator unary(Function f, double exponent = 0) {
  return unary([=](GraphBuilder& builder, const Operands& x) { return builder.apply(f, x, exponent); });
}

OnnxOperator binary(const BinaryOperandFunction& f) {
  const auto run = [f](const OnnxNode& node, GraphBuilder& builder) {
    return elementwise(builder, f, node.input(0), node.input(1));
  };
  return {run, 2};
}

/// f(f(input 0, input 1), input 2), and so on.
SymbolicArray fold_inputs(const BinaryOperandFunction& f, const OnnxNode& node, GraphBuilder& builder) {
  SymbolicArray result = node.input(0);
  for (int k = 1; k < count(node.inputs); ++k)
    result = elementwise(builder, f, result, node.input(k));
  return result;
}

OnnxOperator variadic(const BinaryOperandFunction& f) {
  return {[f](const OnnxNode& node, GraphBuilder& builder) { return fold_inputs(f, node, builder); },
          OnnxOperator::any_number};
}

/// The same operator, with a result of the type boolean.
OnnxOperator predicate(OnnxOperator op) {
  op.run = [run = op.run](const OnnxNode& node, GraphBuilder& builder) {
    SymbolicArrays results = run(node, builder);
    results.at(0).type = ArrayType::boolean;
    return results;
  };
  return op;
}

// Arithmetic and casts.

/// A constant exponent allows a negative base. Any other goes through exp(exponent log(base)).
Operands real_power(GraphBuilder& builder, const Operands& base, const Operands& exponent) {
  if (network::all_constant(exponent) && std::ranges::count(exponent, exponent[0]) == count(exponent))
    return builder.apply(Function::power, base, exponent[0].constant);
  if (std::ranges::none_of(exponent, &network::Operand::is_constant))
    return builder.apply(Function::exp, builder.multiply(exponent, builder.apply(Function::log, base)));
  Operands result;
  for (int i = 0; i < count(base); ++i)
    if (exponent[i].is_constant())
      append(result, builder.apply(Function::power, {base[i]}, exponent[i].constant));
    else
      append(result, real_power(builder, {base[i]}, {exponent[i]}));
  return result;
}

/// The result has the type of the base, whatever that of the exponent.
SymbolicArray typed_power(const OnnxNode& node, GraphBuilder& builder) {
  SymbolicArray result = elementwise(builder, real_power, node.input(0), node.input(1));
  if (result.type == ArrayType::real)
    return result;
  // exp and log could leave it just below an integer.
  if (!node.input(1).is_constant())
    throw GraphError("it raises a whole number to a power that depends on the input. Make the base a float");
  return elementwise(builder, truncated, result);
}

SymbolicArray quotient(const OnnxNode& node, GraphBuilder& builder) {
  return divide(builder, node.input(0), node.input(1));
}

/// The remainder has the sign of the divisor or, with `fmod`, that of the dividend.
SymbolicArray modulo(const OnnxNode& node, GraphBuilder& builder) {
  const auto rounded_quotient = node.flag("fmod") ? truncated_quotient : floored_quotient;
  const auto remainder = [&](GraphBuilder&, const Operands& a, const Operands& b) {
    return builder.subtract(a, builder.multiply(rounded_quotient(builder, a, b), b));
  };
  return elementwise(builder, remainder, node.input(0), node.input(1));
}

SymbolicArray mean_of_inputs(const OnnxNode& node, GraphBuilder& builder) {
  const SymbolicArray sum = fold_inputs(&GraphBuilder::add, node, builder);
  return elementwise(builder, &GraphBuilder::divide, sum, scalar_array(count(node.inputs)));
}

/// Precision is never lowered: the network is the real function that its stored numbers define.
SymbolicArray converted(GraphBuilder& builder, SymbolicArray x, ArrayType type) {
  if (type == ArrayType::boolean && x.type != ArrayType::boolean)
    x = elementwise(builder, not_equal, x, scalar_array(0));
  else if (type == ArrayType::integer && x.type == ArrayType::real)
    x = elementwise(builder, truncated, x);
  x.type = type;
  return x;
}

SymbolicArray cast(const OnnxNode& node, GraphBuilder& builder) {
  return converted(builder, node.input(0), array_type_of(node.integer("to", 0)));
}

SymbolicArray cast_like(const OnnxNode& node, GraphBuilder& builder) {
  return converted(builder, node.input(0), node.input(1).type);
}

/// Each bound is optional. It is an attribute before opset 11, and an input from then on.
SymbolicArray clip(const OnnxNode& node, GraphBuilder& builder) {
  SymbolicArray result = node.input(0);
  const auto apply_bound = [&](const BinaryOperandFunction& f, const std::string& name, int input) {
    if (node.has_input(input))
      result = elementwise(builder, f, result, node.input(input));
    else if (node.attributes.contains(name))
      result = elementwise(builder, f, result, node.attributes.at(name));
  };
  apply_bound(maximum, "min", 1);
  apply_bound(minimum, "max", 2);
  return result;
}

SymbolicArray where(const OnnxNode& node, GraphBuilder& builder) {
  return chosen(builder, node.input(0), node.input(1), node.input(2));
}

// Functions and tests.

Operands ceiling(GraphBuilder& builder, const Operands& x) {
  return builder.negate(builder.apply(Function::floor, builder.negate(x)));
}

Operands tangent(GraphBuilder& builder, const Operands& x) {
  const Operands sine = builder.apply(Function::sin, x);
  return builder.divide(sine, builder.apply(Function::cos, x));
}

Operands logical_not(GraphBuilder& builder, const Operands& x) {
  return builder.affine(x, -1, 1);
}

Operands is_infinite(GraphBuilder& builder, const Operands& x, const OnnxNode& node) {
  constexpr double max_finite = std::numeric_limits<double>::max();
  Operands result = filled_like(x, 0);
  if (node.flag("detect_positive", true))
    result = greater(builder, x, filled_like(x, max_finite));
  if (node.flag("detect_negative", true))
    result = builder.add(result, less(builder, x, filled_like(x, -max_finite)));
  return result;
}

// Activations.

Operands relu(GraphBuilder& builder, const Operands& x) {
  return builder.activate(Activation::relu, x);
}

Operands leaky_relu(GraphBuilder& builder, const Operands& x, const OnnxNode& node) {
  constexpr float default_alpha = 0.01F;
  return builder.leaky_relu(x, node.number("alpha", default_alpha));
}

/// A leaky ReLU whose `alpha` is trained.
Operands prelu(GraphBuilder& builder, const Operands& x, const Operands& alpha) {
  return builder.choose(x, x, builder.multiply(x, alpha));
}

Operands thresholded_relu(GraphBuilder& builder, const Operands& x, const OnnxNode& node) {
  return builder.choose(builder.affine(x, 1, -node.number("alpha", 1)), x, filled_like(x, 0));
}

Operands elu(GraphBuilder& builder, const Operands& x, const OnnxNode& node) {
  return builder.elu(x, node.number("alpha", 1));
}

/// gamma elu(x, alpha)
Operands selu(GraphBuilder& builder, const Operands& x, const OnnxNode& node) {
  constexpr double default_alpha = 1.67326319217681884765625;
  constexpr double default_gamma = 1.05070102214813232421875;
  return builder.affine(builder.elu(x, node.number("alpha", default_alpha)),
                        node.number("gamma", default_gamma), 0);
}

/// x for x > 0, else alpha (exp(x / alpha) - 1).
Operands celu(GraphBuilder& builder, const Operands& x, const OnnxNode& node) {
  const double alpha = node.number("alpha", 1);
  const Operands exponential = builder.apply(Function::exp, builder.affine(x, 1 / alpha, 0));
  return builder.choose(x, x, builder.affine(exponential, alpha, -alpha));
}

Operands gelu(GraphBuilder& builder, const Operands& x, const OnnxNode& node) {
  const bool is_approximate = node.choice("approximate", {"none", "tanh"}) == "tanh";
  return builder.activate(is_approximate ? Activation::gelu_tanh : Activation::gelu, x);
}

Operands mish(GraphBuilder& builder, const Operands& x) {
  return builder.multiply(x, builder.apply(Function::tanh, builder.apply(Function::softplus, x)));
}

Operands swish(GraphBuilder& builder, const Operands& x, const OnnxNode& node) {
  return builder.multiply(x, builder.apply(Function::sigmoid, builder.affine(x, node.number("alpha", 1), 0)));
}

/// x / (1 + |x|)
Operands softsign(GraphBuilder& builder, const Operands& x) {
  return builder.divide(x, builder.affine(absolute(builder, x), 1, 1));
}

/// alpha x + beta, clipped to [0, 1].
Operands ramp(GraphBuilder& builder, const Operands& x, double alpha, double beta) {
  return minimum(builder, relu(builder, builder.affine(x, alpha, beta)), filled_like(x, 1));
}

Operands hard_sigmoid(GraphBuilder& builder, const Operands& x, const OnnxNode& node) {
  constexpr float default_alpha = 0.2F;
  constexpr float default_beta = 0.5F;
  return ramp(builder, x, node.number("alpha", default_alpha), node.number("beta", default_beta));
}

/// x times a ramp that rises from x = -3 to x = 3.
Operands hard_swish(GraphBuilder& builder, const Operands& x) {
  return builder.multiply(x, ramp(builder, x, 1.0 / 6, 0.5));
}

/// x + bias for x < -lambda, x - bias for x > lambda, and 0 between.
Operands shrink(GraphBuilder& builder, const Operands& x, const OnnxNode& node) {
  constexpr double default_lambda = 0.5;
  const double lambda = node.number("lambd", default_lambda);
  const double bias = node.number("bias", 0);
  const Operands lowered = builder.affine(x, 1, -bias);
  const Operands raised = builder.affine(x, 1, bias);
  const Operands lowered_or_zero = builder.choose(builder.affine(x, 1, -lambda), lowered, filled_like(x, 0));
  return builder.choose(builder.affine(x, -1, -lambda), raised, lowered_or_zero);
}

} // namespace

OnnxOperatorTable elementwise_operators() {
  // A cast's saturate and round_mode concern 8-bit floats alone, which are refused.
  return {
      {"Abs", unary(absolute)},
      {"Acos", unary(Function::acos)},
      {"Acosh", unary(Function::acosh)},
      {"Add", binary(&GraphBuilder::add)},
      {"And", binary(&GraphBuilder::multiply)},
      {"Asin", unary(Function::asin)},
      {"Asinh", unary(Function::asinh)},
      {"Atan", unary(Function::atan)},
      {"Atanh", unary(Function::atanh)},
      {"Cast", {cast, 1, {"to", "saturate", "round_mode"}}},
      {"CastLike", {cast_like, 2, {"saturate", "round_mode"}}},
      {"Ceil", unary(ceiling)},
      {"Celu", unary(celu, {"alpha"})},
      {"Clip", {clip, 3, {"min", "max"}}},
      {"Cos", unary(Function::cos)},
      {"Cosh", unary(Function::cosh)},
      {"Div", {quotient, 2}},
      {"Elu", unary(elu, {"alpha"})},
      {"Equal", predicate(binary(equal))},
      {"Erf", unary(Function::erf)},
      {"Exp", unary(Function::exp)},
      {"Floor", unary(Function::floor)},
      {"Gelu", unary(gelu, {"approximate"})},
      {"Greater", predicate(binary(greater))},
      {"GreaterOrEqual", predicate(binary(greater_equal))},
      {"HardSigmoid", unary(hard_sigmoid, {"alpha", "beta"})},
      {"HardSwish", unary(hard_swish)},
      {"IsInf", predicate(unary(is_infinite, {"detect_negative", "detect_positive"}))},
      {"IsNaN", predicate(unary(Function::is_nan))},
      {"LeakyRelu", unary(leaky_relu, {"alpha"})},
      {"Less", predicate(binary(less))},
      {"LessOrEqual", predicate(binary(less_equal))},
      {"Log", unary(Function::log)},
      {"Max", variadic(maximum)},
      {"Mean", {mean_of_inputs, OnnxOperator::any_number}},
      {"Min", variadic(minimum)},
      {"Mish", unary(mish)},
      {"Mod", {modulo, 2, {"fmod"}}},
      {"Mul", binary(&GraphBuilder::multiply)},
      {"Neg", unary(&GraphBuilder::negate)},
      {"Not", unary(logical_not)},
      {"Or", binary(maximum)},
      {"PRelu", binary(prelu)},
      {"Pow", {typed_power, 2}},
      {"Reciprocal", unary(Function::power, -1)},
      {"Relu", unary(relu)},
      {"Round", unary(Function::round)},
      {"Selu", unary(selu, {"alpha", "gamma"})},
      {"Shrink", unary(shrink, {"bias", "lambd"})},
      {"Sigmoid", unary(Function::sigmoid)},
      {"Sign", unary(sign)},
      {"Sin", unary(Function::sin)},
      {"Sinh", unary(Function::sinh)},
      {"Softplus", unary(Function::softplus)},
      {"Softsign", unary(softsign)},
      {"Sqrt", unary(Function::power, 0.5)},
      {"Sub", binary(&GraphBuilder::subtract)},
      {"Sum", variadic(&GraphBuilder::add)},
      {"Swish", unary(swish, {"alpha"})},
      {"Tan", unary(tangent)},
      {"Tanh", unary(Function::tanh)},
      {"ThresholdedRelu", unary(thresholded_relu, {"alpha"})},
      {"Where", {where, 3}},
      {"Xor", binary(not_equal)},
  };
}

} // namespace pinncheck::io
