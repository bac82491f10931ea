#include "expression/complex.h"

#include "expression/calculus.h"
#include "support/containers.h"

#include <array>
#include <cmath>
#include <map>

namespace pinncheck::inline expression {
namespace {

using Names = std::initializer_list<std::string_view>;

bool is_among(std::string_view name, Names names) {
  return contains(names, name);
}

/// Part 0 is the real one.
Tensor part_of(const Tensor& tensor, int part) {
  if (!tensor.is_complex)
    return part == 0 ? tensor : Tensor{tensor.shape, Exprs(tensor.entries.size())};
  const int size = count(tensor.entries) / 2;
  const auto first = tensor.entries.begin() + static_cast<long>(part) * size;
  return {{tensor.shape.begin() + 1, tensor.shape.end()}, {first, first + size}};
}

struct ComplexScalar {
  Expr re;
  Expr im = 0.0;
};

ComplexScalar complex_scalar(const Tensor& tensor) {
  if (real_part(tensor).rank() > 0)
    throw OperandError("needs a scalar. Pick a component, as in v[0].");
  return {real_part(tensor).entries[0], imaginary_part(tensor).entries[0]};
}

Tensor as_tensor(const ComplexScalar& z) {
  return complex_of(scalar(z.re), scalar(z.im));
}

ComplexScalar operator*(const ComplexScalar& a, const ComplexScalar& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

Expr squared_modulus(const ComplexScalar& z) {
  return z.re * z.re + z.im * z.im;
}

ComplexScalar reciprocal(const ComplexScalar& z) {
  return {z.re / squared_modulus(z), -z.im / squared_modulus(z)};
}

Expr argument_of(const ComplexScalar& z) {
  // Adding zero turns a constant -0 into 0, so that the negative axis has the argument pi.
  const Expr im = z.im.is_constant() ? Expr(z.im.value() + 0.0) : z.im;
  return apply_function("atan2", {scalar(im), scalar(z.re)}, 1).entries[0];
}

ComplexScalar polar(Expr modulus, Expr angle) {
  return {modulus * call(Op::cos, angle), modulus * call(Op::sin, angle)};
}

ComplexScalar exponential(const ComplexScalar& z) {
  return polar(call(Op::exp, z.re), z.im);
}

ComplexScalar logarithm(const ComplexScalar& z) {
  return {0.5 * call(Op::log, squared_modulus(z)), argument_of(z)};
}

ComplexScalar complex_power(const ComplexScalar& base, const ComplexScalar& exponent) {
  // Up to this whole exponent a power is a product, which is smooth at zero and on the negative axis.
  constexpr int max_factors = 64;
  if (!exponent.im.is(0))
    return exponential(exponent * logarithm(base));
  const double p = exponent.re.is_constant() ? exponent.re.value() : NAN;
  if (p != std::floor(p) || std::abs(p) > max_factors)
    return polar(power(squared_modulus(base), 0.5 * exponent.re), exponent.re * argument_of(base));
  ComplexScalar product{1.0};
  for (int factor = 0; factor < std::abs(p); ++factor)
    product = product * base;
  return p < 0 ? reciprocal(product) : product;
}

ComplexScalar square_root(const ComplexScalar& z) {
  return complex_power(z, {0.5});
}

ComplexScalar sine(const ComplexScalar& z) {
  return {call(Op::sin, z.re) * call(Op::cosh, z.im), call(Op::cos, z.re) * call(Op::sinh, z.im)};
}

ComplexScalar cosine(const ComplexScalar& z) {
  return {call(Op::cos, z.re) * call(Op::cosh, z.im), -call(Op::sin, z.re) * call(Op::sinh, z.im)};
}

ComplexScalar hyperbolic_sine(const ComplexScalar& z) {
  return {call(Op::sinh, z.re) * call(Op::cos, z.im), call(Op::cosh, z.re) * call(Op::sin, z.im)};
}

ComplexScalar hyperbolic_cosine(const ComplexScalar& z) {
  return {call(Op::cosh, z.re) * call(Op::cos, z.im), call(Op::sinh, z.re) * call(Op::sin, z.im)};
}

// tanh(a + i b) = (sinh a cosh a + i sin b cos b) / (sinh^2 a + cos^2 b). Dividing both by cosh^2 a avoids
// overflow.
ComplexScalar hyperbolic_tangent(const ComplexScalar& z) {
  const Expr tanh_a = call(Op::tanh, z.re);
  const Expr sech_squared = 1.0 - tanh_a * tanh_a;
  const Expr cos_b = call(Op::cos, z.im);
  const Expr divisor = tanh_a * tanh_a + sech_squared * cos_b * cos_b;
  return {tanh_a / divisor, sech_squared * call(Op::sin, z.im) * cos_b / divisor};
}

// tan z = -i tanh(i z)
ComplexScalar tangent(const ComplexScalar& z) {
  const ComplexScalar turned = hyperbolic_tangent({-z.im, z.re});
  return {turned.im, -turned.re};
}

const std::map<std::string, ComplexScalar (*)(const ComplexScalar&)>& scalar_functions() {
  static const std::map<std::string, ComplexScalar (*)(const ComplexScalar&)> table{
      {"exp", exponential},
      {"log", logarithm},
      {"sqrt", square_root},
      {"sin", sine},
      {"cos", cosine},
      {"tan", tangent},
      {"sinh", hyperbolic_sine},
      {"cosh", hyperbolic_cosine},
      {"tanh", hyperbolic_tangent}};
  return table;
}

Tensor bilinear(const std::string& name, const Tensor& a, const Tensor& b, int dim) {
  const auto product = [&](int of_a, int of_b) {
    return apply_function(name, {part_of(a, of_a), part_of(b, of_b)}, dim);
  };
  return complex_of(apply_function("-", {product(0, 0), product(1, 1)}, dim),
                    apply_function("+", {product(0, 1), product(1, 0)}, dim));
}

/// The position of the operand that must be real, in a function that is linear in its other ones.
std::optional<int> real_operand_of(const std::string& name) {
  if (name == "if")
    return 0;
  if (name == "[]" || name == "/")
    return 1;
  return std::nullopt;
}

Tensor of_one_operand(const std::string& name, const Tensor& operand) {
  if (name == "real")
    return real_part(operand);
  if (name == "imag")
    return imaginary_part(operand);
  if (name == "conj")
    return conjugate(operand);
  if (name == "arg")
    return scalar(argument_of(complex_scalar(operand)));
  if (name == "abs")
    return scalar(call(Op::sqrt, squared_modulus(complex_scalar(operand))));
  if (name == "norm")
    return scalar(call(Op::sqrt, dot(operand.entries, operand.entries)));
  if (scalar_functions().contains(name))
    return as_tensor(scalar_functions().at(name)(complex_scalar(operand)));
  throw OperandError("takes no complex number. Apply it to real(...), imag(...) or abs(...).");
}

} // namespace

Tensor real_part(const Tensor& tensor) {
  return part_of(tensor, 0);
}

Tensor imaginary_part(const Tensor& tensor) {
  return part_of(tensor, 1);
}

Tensor complex_of(const Tensor& real, const Tensor& imaginary) {
  if (std::ranges::all_of(imaginary.entries, [](Expr entry) { return entry.is(0); }))
    return real;
  Tensor both = stacked({real, imaginary});
  both.is_complex = true;
  return both;
}

Tensor conjugate(const Tensor& tensor) {
  return complex_of(real_part(tensor), apply_function("unary -", {imaginary_part(tensor)}, 1));
}

Tensor by_parts(const std::vector<Tensor>& operands,
                const std::function<Tensor(const std::vector<Tensor>&)>& linear_map) {
  if (std::ranges::none_of(operands, &Tensor::is_complex))
    return linear_map(operands);
  std::array<std::vector<Tensor>, 2> parts;
  for (const Tensor& operand : operands) {
    parts[0].push_back(real_part(operand));
    parts[1].push_back(imaginary_part(operand));
  }
  return complex_of(linear_map(parts[0]), linear_map(parts[1]));
}

bool needs_complex_arithmetic(const std::string& name, const std::vector<Tensor>& operands) {
  if (is_among(name, {"sqrt", "log", "^", "pow"}) && !operands.empty() && operands[0].has_complex_origin)
    return true;
  return is_among(name, {"real", "imag", "conj", "arg"}) ||
         std::ranges::any_of(operands, &Tensor::is_complex);
}

bool has_complex_origin(const Term& term, const std::vector<Tensor>& operands, const Tensor& value) {
  if (operands.empty())
    return term.kind == Term::Kind::imaginary_number || value.has_complex_origin;
  // What holds a field and is real, as u*conj(u) is, was meant to be real.
  if (any_has(value.entries, uses::field) || is_among(term.text, {"real", "imag", "abs", "arg", "norm"}))
    return false;
  return std::ranges::any_of(operands, &Tensor::has_complex_origin);
}

Tensor apply_complex_function(const std::string& name, const std::vector<Tensor>& operands, int dim) {
  check_call(name, count(operands));
  if (is_spatial_derivative(name) || is_among(name, {"+", "-", "=", "unary -", "transpose", "trace", "sym"}))
    return by_parts(operands,
                    [&](const std::vector<Tensor>& parts) { return apply_function(name, parts, dim); });
  if (is_among(name, {"*", "dot", "inner", "outer", "cross"}))
    return bilinear(name, operands[0], operands[1], dim);
  // In this order an overflow gives NaN, and not zero.
  if (name == "/" && operands[1].is_complex)
    return apply_complex_function("/",
                                  {bilinear("*", operands[0], conjugate(operands[1]), dim),
                                   scalar(squared_modulus(complex_scalar(operands[1])))},
                                  dim);
  if (const std::optional<int> fixed = real_operand_of(name); fixed && !operands[*fixed].is_complex)
    return by_parts(operands, [&](std::vector<Tensor> parts) {
      parts[*fixed] = operands[*fixed];
      return apply_function(name, parts, dim);
    });
  if (name == "^" || name == "pow")
    return as_tensor(complex_power(complex_scalar(operands[0]), complex_scalar(operands[1])));
  return of_one_operand(name, operands[0]);
}

} // namespace pinncheck::inline expression
