#pragma once

#include <stdexcept>

namespace pinncheck::inline numerics {

/// The derivative g = sign q^p, with q = a + b x^2, of an inverse trigonometric or hyperbolic function.
///
/// It obeys q g' = p q' g. Differentiating that k times by Leibniz's rule, with q' = 2 b x and q'' = 2 b,
/// gives
///   q g^(k+1) = b (2 (p - k) x g^(k) + k (2 p - k + 1) g^(k-1)).
struct InverseDerivative {
  double sign;
  double a;
  double b;
  double p;
};

/// `Function` is an enum with the names of these six functions among its values.
template <class Function>
constexpr InverseDerivative inverse_derivative(Function function) {
  switch (function) {
  case Function::asin: return {1, 1, -1, -0.5};
  case Function::acos: return {-1, 1, -1, -0.5};
  case Function::atan: return {1, 1, 1, -1};
  case Function::asinh: return {1, 1, 1, -0.5};
  case Function::acosh: return {1, -1, 1, -0.5};
  case Function::atanh: return {1, 1, -1, -1};
  default: throw std::logic_error("this function is no inverse");
  }
}

} // namespace pinncheck::inline numerics
