// The functions of apply steps with their derivatives f, f', f'', ..., at many numbers at once; the first
// half of the chain rule. Part of kernel.cpp. Highway includes it once for each instruction set, so its guard
// toggles.
//
// Throughout, `x` points to `n` arguments, where n is a multiple of `n_lanes` and at most `chunk_size`. Rows
// 0 to `order` of `derivatives` receive the derivatives, and later rows may be overwritten.
#if defined(PINNCHECK_KERNEL_FUNCTIONS) == defined(HWY_TARGET_TOGGLE)
#ifdef PINNCHECK_KERNEL_FUNCTIONS
#undef PINNCHECK_KERNEL_FUNCTIONS
#else
#define PINNCHECK_KERNEL_FUNCTIONS
#endif

#include "network/derivative_set.h"
#include "network/graph.h"
#include "numerics/inverse_derivative.h"

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <cmath>
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace pinncheck::network::kernel::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
/// Highway's operations take the tag to know the type and the number of lanes of their vectors.
using Tag = hn::ScalableTag<double>;
using Vector = hn::Vec<Tag>;
constexpr Tag tag;
constexpr int n_lanes = static_cast<int>(hn::MaxLanes(tag));

/// A channel is worked on in chunks of this many numbers, a multiple of every `n_lanes`. A row is then 1 KiB,
/// so the derivatives of f and the ten channels of a Hessian in 3D, in and out, fit an L1 cache of 32 KiB
/// together.
constexpr int chunk_size = 128;

/// Row k holds derivative k of a function on one chunk. Reverse mode needs one order more than
/// `highest_order`. It is aligned for the widest SIMD vector.
struct alignas(64) DerivativeRows {
  std::array<std::array<double, chunk_size>, highest_order + 2> rows;

  [[nodiscard]] Vector get(int k, int i) const { return hn::Load(tag, &rows[k][i]); }
  void set(int k, int i, Vector value) { hn::Store(value, tag, &rows[k][i]); }
};

/// `value` in every lane.
HWY_INLINE Vector splat(double value) {
  return hn::Set(tag, value);
}

/// Fills a row with f(x). The SIMD version `fast` serves where |x| < range in all lanes, and the C library
/// elsewhere, which includes NaN.
template <class Fast>
HWY_INLINE void fill_values(Function f, double range, const Fast& fast, int n, const double* x, double* row) {
  for (int i = 0; i < n; i += n_lanes) {
    const Vector v = hn::Load(tag, x + i);
    if (HWY_LIKELY(hn::AllTrue(tag, hn::Lt(hn::Abs(v), splat(range)))))
      hn::Store(fast(v), tag, row + i);
    else
      for (int k = i; k < i + n_lanes; ++k)
        row[k] = value_of(f, x[k], 0);
  }
}

/// `start_tanh` and `finish_tanh` give tanh(x), to a few units in the last place. With t = 2 |x|,
///   tanh(x) = sign(x) e / (e + 2),   where e = exp(t) - 1 is computed without cancellation near t = 0:
/// 1. Reduce the range: t = k log(2) + r, with an integer k and |r| <= log(2) / 2.
/// 2. Sum Taylor's series of exp(r) - 1 up to r^13. The next term is at most 1.2e-17 |r|, below the rounding.
/// 3. Undo the reduction: e = 2^k (exp(r) - 1) + (2^k - 1).
/// The first two stages are short loops of their own, so that the processor can overlap many iterations. They
/// leave exp(r) - 1 in row 0, and 2^k in row 1. This is several times faster than Highway's tanh.
inline void start_tanh(int n, const double* x, DerivativeRows& derivatives) {
  // From here on tanh rounds to 1, as 1 - tanh(20) < 1e-17. Clamping keeps k <= 58. NaN passes through.
  constexpr double saturation = 20;
  // log(2) in two parts, after Cody and Waite. The first has 32 significant bits, so k times it is exact.
  constexpr double log2_high = 0x1.62e42feep-1;
  constexpr double log2_low = 0x1.a39ef35793c76p-33;
  // Doubles near 1.5 * 2^52 are 1 apart. So adding this rounds to the integer k, and leaves k + exponent_bias
  // in the lowest bits. Shifted into the exponent's place, those bits are the number 2^k.
  constexpr int mantissa_bits = 52;
  constexpr int exponent_bias = 1023;
  static constexpr std::array<double, 14> factorials{
      1, 1, 2, 6, 24, 120, 720, 5040, 40320, 362880, 3628800, 39916800, 479001600, 6227020800};
  const Vector rounding_shift = splat(0x1.8p52 + exponent_bias);
  for (int i = 0; i < n; i += n_lanes) {
    const Vector magnitude = hn::Abs(hn::Load(tag, x + i));
    const Vector t =
        hn::IfThenElse(hn::Gt(magnitude, splat(saturation)), splat(2 * saturation), magnitude + magnitude);
    const Vector shifted = hn::MulAdd(t, splat(std::numbers::log2e), rounding_shift);
    const Vector k = shifted - rounding_shift;
    derivatives.set(0, i, hn::NegMulAdd(k, splat(log2_low), hn::NegMulAdd(k, splat(log2_high), t)));
    derivatives.set(
        1, i,
        hn::BitCast(tag, hn::ShiftLeft<mantissa_bits>(hn::BitCast(hn::RebindToUnsigned<Tag>(), shifted))));
  }
  for (int i = 0; i < n; i += n_lanes) {
    // By Estrin's scheme, whose terms wait less for each other than Horner's.
    const Vector r = derivatives.get(0, i);
    const Vector r2 = r * r;
    const Vector r4 = r2 * r2;
    // 1 / j! + r / (j + 1)!
    const auto two_terms = [&](int j) HWY_ATTR {
      return hn::MulAdd(r, splat(1 / factorials[j + 1]), splat(1 / factorials[j]));
    };
    const Vector low = hn::MulAdd(r2, two_terms(4), two_terms(2));
    const Vector middle = hn::MulAdd(r2, two_terms(8), two_terms(6));
    const Vector high = hn::MulAdd(r2, two_terms(12), two_terms(10));
    derivatives.set(0, i, hn::MulAdd(r2, hn::MulAdd(r4, hn::MulAdd(r4, high, middle), low), r));
  }
}

/// The last stage, for the vector `x` at position i. Its division is slow, so the caller has other work to do
/// meanwhile.
HWY_INLINE Vector finish_tanh(const DerivativeRows& started, int i, Vector x) {
  const Vector e = hn::MulAdd(started.get(1, i), started.get(0, i), started.get(1, i) - splat(1));
  return hn::CopySignToAbs(e, x) / (e + splat(2));
}

// Highway documents errors of at most 1 unit in the last place for Exp, 2 for Log1p, and 3 for Sin and Cos.
struct FastSigmoid {
  Vector operator()(Vector x) const { return splat(1) / (splat(1) + hn::Exp(tag, hn::Neg(x))); }
};
struct FastSoftplus {
  Vector operator()(Vector x) const {
    return hn::Max(x, splat(0)) + hn::Log1p(tag, hn::Exp(tag, hn::Neg(hn::Abs(x))));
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
/// Within the ranges for which Highway gives those bounds: up to 706 for Exp, and 39000 for Sin and Cos.
constexpr double exp_range = 700;
constexpr double sine_range = 30000;

/// Fills the rows after `first`, which holds a solution of Riccati's equation f' = a + b f - f^2. So is tanh,
/// with (a, b) = (1, 0), and the sigmoid, with (0, 1). With g = b - 2 f, and dk for derivative k of f,
/// differentiating gives
///   d2 = g d1,   d3 = g d2 - 2 d1^2,   d4 = g d3 - 6 d1 d2,   d5 = g d4 - 8 d1 d3 - 6 d2^2.
HWY_INLINE void riccati_derivatives(double a, double b, int first, int order, int n,
                                    DerivativeRows& derivatives) {
  if (first >= order)
    return;
  for (int i = 0; i < n; i += n_lanes) {
    const Vector f = derivatives.get(first, i);
    const Vector g = hn::NegMulAdd(splat(2), f, splat(b));
    const Vector d1 = hn::MulAdd(splat(b) - f, f, splat(a));
    const Vector d2 = g * d1;
    derivatives.set(first + 1, i, d1);
    derivatives.set(first + 2, i, d2);
    if (first + 2 >= order)
      continue;
    const Vector d3 = g * d2 - splat(2) * d1 * d1;
    const Vector d4 = g * d3 - splat(6) * d1 * d2;
    derivatives.set(first + 3, i, d3);
    derivatives.set(first + 4, i, d4);
    if (first + 4 < order)
      derivatives.set(first + 5, i, g * d4 - splat(8) * d1 * d3 - splat(6) * d2 * d2);
  }
}

/// Of sin or cos. Both obey f'' = -f, and the derivative of cos is -sin.
inline void sine_derivatives(bool is_cosine, int order, int n, const double* x, DerivativeRows& derivatives) {
  if (order > 0 || !is_cosine)
    fill_values(Function::sin, sine_range, FastSin(), n, x, derivatives.rows[is_cosine ? 1 : 0].data());
  if (order > 0 || is_cosine)
    fill_values(Function::cos, sine_range, FastCos(), n, x, derivatives.rows[is_cosine ? 0 : 1].data());
  for (int k = is_cosine ? 1 : 2; k <= order; ++k)
    for (int i = 0; i < n; i += n_lanes)
      derivatives.set(k, i, hn::Neg(derivatives.get(k == 1 ? 1 : k - 2, i)));
}

/// erf' = 2 exp(-x^2) / sqrt(pi) gives f'' = -2 x f', and then f^(k+1) = -2 (x f^(k) + (k - 1) f^(k-1)).
inline void erf_derivatives(int order, int n, const double* x, DerivativeRows& derivatives) {
  for (int i = 0; i < n; ++i) {
    derivatives.rows[0][i] = std::erf(x[i]);
    derivatives.rows[1][i] = 2 * std::numbers::inv_sqrtpi * std::exp(-x[i] * x[i]);
  }
  for (int k = 1; k < order; ++k)
    for (int i = 0; i < n; ++i)
      derivatives.rows[k + 1][i] =
          -2 * (x[i] * derivatives.rows[k][i] + (k - 1) * derivatives.rows[k - 1][i]);
}

/// Fills row `first` with x^p, and the rows after it with its derivatives p (p - 1) ... x^(p - j). Within the
/// loop, `p` is the exponent of row k, and `factor` its coefficient. A zero coefficient gives 0 even at x =
/// 0.
inline void power_derivatives(double p, int first, int order, int n, const double* x,
                              DerivativeRows& derivatives) {
  double factor = 1;
  for (int k = first; k <= order; ++k) {
    for (int i = 0; i < n; ++i) {
      // Dividing the row before by x is several times as fast as a power, but would give 0 / 0 at x = 0, and
      // cannot recover from an underflow or an overflow.
      if (k > first && std::isnormal(derivatives.rows[k - 1][i]) && std::isnormal(x[i]))
        derivatives.rows[k][i] = (p + 1) * derivatives.rows[k - 1][i] / x[i];
      else
        derivatives.rows[k][i] = factor == 0 ? 0 : factor * value_of(Function::power, x[i], p);
    }
    factor *= p--;
  }
}

/// Of sinh or cosh, each of which is the derivative of the other.
inline void hyperbolic_derivatives(bool is_cosh, int order, int n, const double* x,
                                   DerivativeRows& derivatives) {
  for (int i = 0; i < n; ++i) {
    derivatives.rows[is_cosh ? 1 : 0][i] = std::sinh(x[i]);
    derivatives.rows[is_cosh ? 0 : 1][i] = std::cosh(x[i]);
  }
  for (int k = 2; k <= order; ++k)
    derivatives.rows[k] = derivatives.rows[k - 2];
}

/// Of an inverse trigonometric or hyperbolic function f. `InverseDerivative` has the recurrence and its
/// symbols. Outside the domain of f all rows are NaN, though the formula for f' may have a value there.
inline void inverse_derivatives(Function f, int order, int n, const double* x, DerivativeRows& derivatives) {
  const auto [sign, a, b, p] = inverse_derivative(f);
  for (int i = 0; i < n; ++i) {
    derivatives.rows[0][i] = value_of(f, x[i], 0);
    // q = a + b x^2, where a and b are 1 or -1. As a product, x^2 - 1 keeps its digits near 1.
    const double q = a == b ? 1 + x[i] * x[i] : b * (x[i] - 1) * (x[i] + 1);
    derivatives.rows[1][i] = std::isnan(derivatives.rows[0][i]) ? NAN : sign / (p == -1 ? q : std::sqrt(q));
    for (int k = 0; k + 2 <= order; ++k) {
      const double lower_term = k == 0 ? 0 : k * (2 * p - k + 1) * derivatives.rows[k][i];
      derivatives.rows[k + 2][i] = b * (2 * (p - k) * x[i] * derivatives.rows[k + 1][i] + lower_term) / q;
    }
  }
}

/// Fills rows 0 to `order` for the function of an apply step.
inline void differentiate(const Step& step, int order, int n, const double* x, DerivativeRows& derivatives) {
  const Function f = step.function;
  switch (f) {
  case Function::tanh:
    start_tanh(n, x, derivatives);
    for (int i = 0; i < n; i += n_lanes)
      derivatives.set(0, i, finish_tanh(derivatives, i, hn::Load(tag, x + i)));
    riccati_derivatives(/*a=*/1, /*b=*/0, 0, order, n, derivatives);
    return;
  case Function::sigmoid:
    fill_values(f, exp_range, FastSigmoid(), n, x, derivatives.rows[0].data());
    riccati_derivatives(/*a=*/0, /*b=*/1, 0, order, n, derivatives);
    return;
  case Function::softplus:
    fill_values(f, exp_range, FastSoftplus(), n, x, derivatives.rows[0].data());
    // Its derivative is the sigmoid.
    fill_values(Function::sigmoid, exp_range, FastSigmoid(), n, x, derivatives.rows[1].data());
    riccati_derivatives(/*a=*/0, /*b=*/1, 1, order, n, derivatives);
    return;
  case Function::sin:
  case Function::cos: sine_derivatives(f == Function::cos, order, n, x, derivatives); return;
  case Function::sinh:
  case Function::cosh: hyperbolic_derivatives(f == Function::cosh, order, n, x, derivatives); return;
  case Function::asin:
  case Function::acos:
  case Function::atan:
  case Function::asinh:
  case Function::acosh:
  case Function::atanh: inverse_derivatives(f, order, n, x, derivatives); return;
  case Function::exp:
    fill_values(f, exp_range, FastExp(), n, x, derivatives.rows[0].data());
    std::fill_n(derivatives.rows.begin() + 1, order, derivatives.rows[0]);
    return;
  case Function::erf: erf_derivatives(order, n, x, derivatives); return;
  case Function::power: power_derivatives(step.exponent, 0, order, n, x, derivatives); return;
  case Function::log:
  case Function::positive:
  case Function::not_negative:
  case Function::is_nan:
  case Function::floor:
  case Function::round: break;
  }
  for (int i = 0; i < n; ++i)
    derivatives.rows[0][i] = value_of(f, x[i], 0);
  // The derivative of log is x^-1. The other functions here are piecewise constant.
  if (f == Function::log)
    power_derivatives(-1, 1, order, n, x, derivatives);
  else
    std::fill_n(derivatives.rows.begin() + 1, order, std::array<double, chunk_size>{});
}

} // namespace pinncheck::network::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
