#pragma once

#include "support/assertions.h"

/// One recurrence for the derivatives of all inverse trigonometric and hyperbolic functions. The network's
/// evaluator runs it on doubles, and `taylor_series` on intervals.
namespace pinncheck::inline numerics {

/// The first derivative of such a function, g = sign q^p with q = a + b x^2.
///
/// It obeys q g' = p q' g. Differentiate that k times by Leibniz's rule, with q' = 2 b x, q'' = 2 b,
/// q''' = 0:
///   q g^(k+1) + 2 b k x g^(k) + b k (k - 1) g^(k-1) = 2 b p (x g^(k) + k g^(k-1)).
/// So
///   q g^(k+1) = b (2 (p - k) x g^(k) + k (2 p - k + 1) g^(k-1)).
struct InverseDerivative {
  double sign;
  double a;
  double b;
  /// -1/2 or -1.
  double p;
};

/// `Function` is any enum that has the six names below among its values. `function` must be one of those.
template <class Function>
constexpr InverseDerivative inverse_derivative(Function function) {
  switch (function) {
  case Function::asin: return {.sign = 1, .a = 1, .b = -1, .p = -0.5};
  case Function::acos: return {.sign = -1, .a = 1, .b = -1, .p = -0.5};
  case Function::atan: return {.sign = 1, .a = 1, .b = 1, .p = -1};
  case Function::asinh: return {.sign = 1, .a = 1, .b = 1, .p = -0.5};
  case Function::acosh: return {.sign = 1, .a = -1, .b = 1, .p = -0.5};
  default:
    PINNCHECK_ASSERT(function == Function::atanh, "function {} is no inverse", static_cast<int>(function));
    return {.sign = 1, .a = 1, .b = -1, .p = -1};
  }
}

} // namespace pinncheck::inline numerics
