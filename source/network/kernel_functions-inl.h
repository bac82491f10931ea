// The activation functions and their derivatives, on vectors. Highway includes this once for each instruction
// set, so the guard toggles.
#if defined(PINNCHECK_KERNEL_FUNCTIONS) == defined(HWY_TARGET_TOGGLE)
#ifdef PINNCHECK_KERNEL_FUNCTIONS
#undef PINNCHECK_KERNEL_FUNCTIONS
#else
#define PINNCHECK_KERNEL_FUNCTIONS
#endif

#include "network/builder.h"
#include "network/derivative_set.h"
#include "numerics/inverse_derivative.h"

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace pinncheck::network::kernel::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<double>;
using Vector = hn::Vec<Tag>;
constexpr Tag tag;
constexpr int width = static_cast<int>(hn::MaxLanes(tag));

/// Numbers are worked on in chunks that stay in the first cache.
constexpr int chunk = 128;

/// Row k holds derivative k of a function on one chunk.
struct alignas(64) Derivatives {
  std::array<std::array<double, chunk>, highest_order + 2> rows;

  [[nodiscard]] Vector get(int k, int i) const { return hn::Load(tag, &rows[k][i]); }
  void set(int k, int i, Vector value) { hn::Store(value, tag, &rows[k][i]); }
};

HWY_INLINE Vector all(double value) {
  return hn::Set(tag, value);
}

/// Fills a row with `f(x)`. `fast` serves within its range, and the C library outside it and for NaN.
template <class Fast>
HWY_INLINE void seed(Function f, double range, const Fast& fast, int n, const double* x, double* row) {
  for (int i = 0; i < n; i += width) {
    const Vector v = hn::Load(tag, x + i);
    if (HWY_LIKELY(hn::AllTrue(tag, hn::Lt(hn::Abs(v), all(range)))))
      hn::Store(fast(v), tag, row + i);
    else
      for (int k = i; k < i + width; ++k)
        row[k] = value_of(f, x[k], 0);
  }
}

/// Fills row 0 with tanh(x), as e / (e + 2) with e = exp(2|x|) - 1, to a few units in the last place. In
/// three short passes it is several times faster than Highway's own.
inline void seed_tanh(int n, const double* x, Derivatives& d) {
  // Adding this rounds to a whole number k, and leaves k plus the bias of an exponent in the lowest bits.
  const Vector shifter = all(0x1.8p52 + 1023);
  for (int i = 0; i < n; i += width) {
    const Vector size = hn::Abs(hn::Load(tag, x + i));
    const Vector t = hn::IfThenElse(hn::Gt(size, all(20)), all(40), size + size);
    const Vector shifted = hn::MulAdd(t, all(std::numbers::log2e), shifter);
    const Vector k = shifted - shifter;
    d.set(0, i, hn::NegMulAdd(k, all(0x1.a39ef35793c76p-33), hn::NegMulAdd(k, all(0x1.62e42feep-1), t)));
    d.set(1, i, hn::BitCast(tag, hn::ShiftLeft<52>(hn::BitCast(hn::RebindToUnsigned<Tag>(), shifted))));
  }
  for (int i = 0; i < n; i += width) {
    // Taylor's series of exp(r) - 1, for |r| <= log(2) / 2.
    const Vector r = d.get(0, i);
    const Vector r2 = r * r;
    const Vector r4 = r2 * r2;
    const auto pair = [&](double first, double next)
                          HWY_ATTR { return hn::MulAdd(r, all(1 / (first * next)), all(1 / first)); };
    const Vector low = hn::MulAdd(r2, pair(24, 5), pair(2, 3));
    const Vector middle = hn::MulAdd(r2, pair(40320, 9), pair(720, 7));
    const Vector high = hn::MulAdd(r2, pair(479001600, 13), pair(3628800, 11));
    d.set(0, i, hn::MulAdd(r2, hn::MulAdd(r4, hn::MulAdd(r4, high, middle), low), r));
  }
  for (int i = 0; i < n; i += width) {
    const Vector e = hn::MulAdd(d.get(1, i), d.get(0, i), d.get(1, i) - all(1));
    d.set(0, i, hn::CopySignToAbs(e, hn::Load(tag, x + i)) / (e + all(2)));
  }
}

struct FastSigmoid {
  Vector operator()(Vector x) const { return all(1) / (all(1) + hn::Exp(tag, hn::Neg(x))); }
};
struct FastSoftplus {
  Vector operator()(Vector x) const {
    return hn::Max(x, all(0)) + hn::Log1p(tag, hn::Exp(tag, hn::Neg(hn::Abs(x))));
  }
};
struct FastExp {
  Vector operator()(Vector x) const { return hn::Exp(tag, x); }
};
struct FastSin {
  Vector operator()(Vector x) const { return hn::Sin(tag, x); }
};
struct FastCos {
  Vector operator()(Vector x) const { return hn::Cos(tag, x); }
};
constexpr double exp_range = 700;
constexpr double sine_range = 30000;

/// Rows after `first`, which holds an f with f' = a + b f - f^2: so it is for tanh and the sigmoid.
HWY_INLINE void riccati(double a, double b, int first, int order, int n, Derivatives& d) {
  for (int i = 0; i < n && first < order; i += width) {
    const Vector f = d.get(first, i);
    const Vector slope = hn::NegMulAdd(all(2), f, all(b));
    const Vector d1 = hn::MulAdd(all(b) - f, f, all(a));
    const Vector d2 = slope * d1;
    d.set(first + 1, i, d1);
    d.set(first + 2, i, d2);
    if (first + 2 >= order)
      continue;
    const Vector d3 = slope * d2 - all(2) * d1 * d1;
    const Vector d4 = slope * d3 - all(6) * d1 * d2;
    d.set(first + 3, i, d3);
    d.set(first + 4, i, d4);
    if (first + 4 < order)
      d.set(first + 5, i, slope * d4 - all(8) * d1 * d3 - all(6) * d2 * d2);
  }
}

inline void sine_derivatives(bool is_cosine, int order, int n, const double* x, Derivatives& d) {
  if (order > 0 || !is_cosine)
    seed(Function::sin, sine_range, FastSin(), n, x, d.rows[is_cosine ? 1 : 0].data());
  if (order > 0 || is_cosine)
    seed(Function::cos, sine_range, FastCos(), n, x, d.rows[is_cosine ? 0 : 1].data());
  for (int k = is_cosine ? 1 : 2; k <= order; ++k)
    for (int i = 0; i < n; i += width)
      d.set(k, i, hn::Neg(d.get(k == 1 ? 1 : k - 2, i)));
}

inline void erf_derivatives(int order, int n, const double* x, Derivatives& d) {
  for (int i = 0; i < n; ++i) {
    d.rows[0][i] = std::erf(x[i]);
    d.rows[1][i] = 2 * std::numbers::inv_sqrtpi * std::exp(-x[i] * x[i]);
  }
  for (int k = 1; k < order; ++k)
    for (int i = 0; i < n; ++i)
      d.rows[k + 1][i] = -2 * (x[i] * d.rows[k][i] + (k - 1) * d.rows[k - 1][i]);
}

/// Rows from `first`, which holds x^p. Each power is taken anew, so that a zero base gives no 0/0.
inline void power_derivatives(double p, int first, int order, int n, const double* x, Derivatives& d) {
  double factor = 1;
  for (int k = first; k <= order; ++k) {
    for (int i = 0; i < n; ++i) {
      // A division is several times as fast as a power, but cannot recover from an underflow or an overflow.
      if (k > first && std::isnormal(d.rows[k - 1][i]) && std::isnormal(x[i]))
        d.rows[k][i] = (p + 1) * d.rows[k - 1][i] / x[i];
      else
        d.rows[k][i] = factor == 0 ? 0 : factor * value_of(Function::power, x[i], p);
    }
    factor *= p--;
  }
}

inline void hyperbolic_derivatives(bool is_cosh, int order, int n, const double* x, Derivatives& d) {
  for (int i = 0; i < n; ++i) {
    d.rows[is_cosh ? 1 : 0][i] = std::sinh(x[i]);
    d.rows[is_cosh ? 0 : 1][i] = std::cosh(x[i]);
  }
  for (int k = 2; k <= order; ++k)
    d.rows[k] = d.rows[k - 2];
}

/// The rows of an inverse trigonometric or hyperbolic function f, by the recurrence of `InverseSlope`.
inline void inverse_derivatives(Function f, int order, int n, const double* x, Derivatives& d) {
  const auto [sign, a, b, p] = inverse_derivative(f);
  for (int i = 0; i < n; ++i) {
    d.rows[0][i] = value_of(f, x[i], 0);
    // As a product, x^2 - 1 keeps its digits near 1.
    const double q = a == b ? 1 + x[i] * x[i] : b * (x[i] - 1) * (x[i] + 1);
    d.rows[1][i] = std::isnan(d.rows[0][i]) ? NAN : sign / (p == -1 ? q : std::sqrt(q));
    for (int k = 0; k + 2 <= order; ++k) {
      const double before = k == 0 ? 0 : k * (2 * p - k + 1) * d.rows[k][i];
      d.rows[k + 2][i] = b * (2 * (p - k) * x[i] * d.rows[k + 1][i] + before) / q;
    }
  }
}

/// Derivatives 0 to `order` of the step's function at `n` numbers.
inline void differentiate(const Step& step, int order, int n, const double* x, Derivatives& d) {
  const Function f = step.function;
  switch (f) {
  case Function::tanh: seed_tanh(n, x, d); return riccati(1, 0, 0, order, n, d);
  case Function::sigmoid:
    seed(f, exp_range, FastSigmoid(), n, x, d.rows[0].data());
    return riccati(0, 1, 0, order, n, d);
  case Function::softplus:
    seed(f, exp_range, FastSoftplus(), n, x, d.rows[0].data());
    seed(Function::sigmoid, exp_range, FastSigmoid(), n, x, d.rows[1].data());
    return riccati(0, 1, 1, order, n, d);
  case Function::sin:
  case Function::cos: return sine_derivatives(f == Function::cos, order, n, x, d);
  case Function::sinh:
  case Function::cosh: return hyperbolic_derivatives(f == Function::cosh, order, n, x, d);
  case Function::asin:
  case Function::acos:
  case Function::atan:
  case Function::asinh:
  case Function::acosh:
  case Function::atanh: return inverse_derivatives(f, order, n, x, d);
  case Function::exp:
    seed(f, exp_range, FastExp(), n, x, d.rows[0].data());
    std::fill_n(d.rows.begin() + 1, order, d.rows[0]);
    return;
  case Function::erf: return erf_derivatives(order, n, x, d);
  case Function::power: return power_derivatives(step.exponent, 0, order, n, x, d);
  case Function::log:
  case Function::positive:
  case Function::not_negative:
  case Function::is_nan:
  case Function::floor:
  case Function::round: break;
  }
  for (int i = 0; i < n; ++i)
    d.rows[0][i] = value_of(f, x[i], 0);
  if (f == Function::log)
    power_derivatives(-1, 1, order, n, x, d);
  else
    std::fill_n(d.rows.begin() + 1, order, std::array<double, chunk>{});
}

} // namespace pinncheck::network::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
