#pragma once

#include "expression/expr.h"

#include <cmath>
#include <stdexcept>

namespace pinncheck::inline expression {

/// What an expression needs of a number type beyond + - * / and the functions of <cmath>, which are found
/// by argument-dependent lookup. Specialise it for a type that has no total order, such as an interval.
template <class Number>
struct Arithmetic {
  static Number less(const Number& a, const Number& b) { return Number(a < b ? 1.0 : 0.0); }
  static Number less_equal(const Number& a, const Number& b) { return Number(a <= b ? 1.0 : 0.0); }
  static Number equal(const Number& a, const Number& b) { return Number(a == b ? 1.0 : 0.0); }
  static Number select(const Number& test, const Number& yes, const Number& no) {
    return test != Number(0.0) ? yes : no;
  }
  // Written so that NaN in either argument is passed on.
  static Number min(const Number& a, const Number& b) { return a < b ? a : b <= a ? b : Number(a + b); }
  static Number max(const Number& a, const Number& b) { return a > b ? a : b >= a ? b : Number(a + b); }
  static Number power(const Number& base, const Number& exponent) {
    using std::pow;
    return exponent == Number(2.0) ? Number(base * base) : Number(pow(base, exponent));
  }
};

/// out[i] = op(a[i], b[i], c[i]) for i < n. Arguments that `op` does not take are not read.
template <class Number>
void apply(Op op, int n, const Number* a, const Number* b, const Number* c, Number* out) {
  using std::abs, std::atan, std::atan2, std::cos, std::cosh, std::exp, std::log, std::sin, std::sinh,
      std::sqrt, std::tan, std::tanh;
  using Rules = Arithmetic<Number>;
  const auto each = [&](auto formula) {
    for (int i = 0; i < n; ++i)
      out[i] = formula(i);
  };
  switch (op) {
  case Op::add: return each([&](int i) -> Number { return a[i] + b[i]; });
  case Op::subtract: return each([&](int i) -> Number { return a[i] - b[i]; });
  case Op::multiply: return each([&](int i) -> Number { return a[i] * b[i]; });
  case Op::divide: return each([&](int i) -> Number { return a[i] / b[i]; });
  case Op::negate: return each([&](int i) -> Number { return -a[i]; });
  case Op::power: return each([&](int i) -> Number { return Rules::power(a[i], b[i]); });
  case Op::sin: return each([&](int i) -> Number { return sin(a[i]); });
  case Op::cos: return each([&](int i) -> Number { return cos(a[i]); });
  case Op::tan: return each([&](int i) -> Number { return tan(a[i]); });
  case Op::exp: return each([&](int i) -> Number { return exp(a[i]); });
  case Op::log: return each([&](int i) -> Number { return log(a[i]); });
  case Op::sqrt: return each([&](int i) -> Number { return sqrt(a[i]); });
  case Op::abs: return each([&](int i) -> Number { return abs(a[i]); });
  case Op::tanh: return each([&](int i) -> Number { return tanh(a[i]); });
  case Op::sinh: return each([&](int i) -> Number { return sinh(a[i]); });
  case Op::cosh: return each([&](int i) -> Number { return cosh(a[i]); });
  case Op::atan: return each([&](int i) -> Number { return atan(a[i]); });
  case Op::atan2: return each([&](int i) -> Number { return atan2(a[i], b[i]); });
  case Op::min: return each([&](int i) { return Rules::min(a[i], b[i]); });
  case Op::max: return each([&](int i) { return Rules::max(a[i], b[i]); });
  case Op::less: return each([&](int i) { return Rules::less(a[i], b[i]); });
  case Op::less_equal: return each([&](int i) { return Rules::less_equal(a[i], b[i]); });
  case Op::equal: return each([&](int i) { return Rules::equal(a[i], b[i]); });
  case Op::select: return each([&](int i) { return Rules::select(a[i], b[i], c[i]); });
  case Op::constant:
  case Op::symbol:
  case Op::divergence_term: break;
  }
  throw std::logic_error("this operation has no numerical value of its own");
}

} // namespace pinncheck::inline expression
