#include "numerics/taylor_series.h"

#include "numerics/inverse_derivative.h"
#include "support/assertions.h"

#include <cmath>

// For a function y, write y_k = y^(k)(x) / k!. Then (y')_k = (k + 1) y_(k+1), and (y z)_k is the sum of y_j
// z_(k-j) over j = 0, ..., k. Each recurrence below follows from these two rules and holds at every x. Run on
// intervals, it therefore encloses the coefficients at all x at once. Factors that are computed in doubles
// are small multiples of 1/4, and so exact.
namespace pinncheck::inline numerics {
namespace {

using Kind = Elementary::Kind;
using Series = std::vector<Interval>;

/// The series of y up to `order`, from its value and the series of y' up to `order` - 1.
Series antiderivative_series(const Interval& value, const Series& derivative, int order) {
  Series series{value};
  for (int k = 0; k < order; ++k)
    series.push_back(derivative[k] / (k + 1.0));
  return series;
}

/// Of the y with this value that obeys Riccati's equation y' = a + b y - y^2.
///
/// For k = 0, complete the square: y_1 = a + b^2 / 4 - (y_0 - b / 2)^2. As y_0 occurs once, intervals do not
/// overestimate it. For k >= 1, pair the equal terms j and k - j of (y^2)_k:
///   (k + 1) y_(k+1) = (b - 2 y_0) y_k - 2 sum over 1 <= j < k / 2 of y_j y_(k-j) - y_(k/2)^2,
/// where the last term is there for even k only.
Series riccati_series(const Interval& value, double a, double b, int order) {
  Series y{value, (a + b * b / 4) - square(value - b / 2)};
  for (int k = 1; k < order; ++k) {
    Interval sum = (b - 2.0 * y[0]) * y[k];
    for (int j = 1; 2 * j <= k; ++j)
      sum = sum - (2 * j == k ? square(y[j]) : 2.0 * y[j] * y[k - j]);
    y.push_back(sum / (k + 1.0));
  }
  y.resize(order + 1);
  return y;
}

/// The sigmoid y = (1 + tanh(x / 2)) / 2 obeys y' = y - y^2.
Series sigmoid_series(const Interval& x, int order) {
  return riccati_series(0.5 + 0.5 * tanh(0.5 * x), 0, 1, order);
}

/// It increases, so the ends give its range. In the form max(t, 0) + log(1 + exp(-|t|)) it cannot overflow.
Interval softplus(const Interval& x) {
  const auto value_at = [](double t) { return std::max(t, 0.0) + log(1.0 + exp(Interval(-std::abs(t)))); };
  return x.is_finite() ? hull(value_at(x.lower), value_at(x.upper)) : Interval::whole();
}

/// Of x^p: y_k = binomial(p, k) x^(p - k), with binomial(p, k + 1) = binomial(p, k) (p - k) / (k + 1).
///
/// For a p that is no integer, max(x, 0)^p has k continuous derivatives across zero if k < p, and they are
/// these, at max(x, 0). If k > p, then `pow` gives the whole line for a base that holds zero.
Series power_series(double p, Interval x, int order) {
  if (p != std::floor(p) && x.is_finite())
    x = x.upper < 0 ? Interval::whole() : max(x, 0.0);
  Series series;
  Interval binomial = 1.0;
  for (int k = 0; k <= order; ++k) {
    const Interval exponent = Interval(p) - static_cast<double>(k);
    // The higher derivatives of a polynomial vanish, even where x^(p - k) has a pole.
    series.push_back(binomial.magnitude() == 0 ? 0.0 : binomial * pow(x, exponent));
    binomial = binomial * exponent / (k + 1.0);
  }
  return series;
}

/// erf' = 2 g / sqrt(pi), and g = exp(-x^2) obeys g' = -2 x g. So k g_k = -2 (x g_(k-1) + g_(k-2)).
Series erf_series(const Interval& x, int order) {
  Series g{exp(-square(x))};
  for (int k = 1; k < order; ++k)
    g.push_back(-2.0 * (x * g[k - 1] + (k > 1 ? g[k - 2] : 0.0)) / static_cast<double>(k));
  const Interval root_of_pi = sqrt(pi_interval());
  for (Interval& coefficient : g)
    coefficient = coefficient * 2.0 / root_of_pi;
  return antiderivative_series(erf(x), g, order);
}

/// atan' = g obeys (1 + x^2) g = 1. So (1 + x^2) g_k + 2 x g_(k-1) + g_(k-2) = 0 for k >= 1.
Series atan_series(const Interval& x, int order) {
  Series g{1.0 / (1.0 + square(x))};
  for (int k = 1; k < order; ++k)
    g.push_back(-(2.0 * x * g[k - 1] + (k > 1 ? g[k - 2] : 0.0)) * g[0]);
  return antiderivative_series(atan(x), g, order);
}

/// Of a function whose value and derivatives are the entries of `cycle`, over and over.
Series cyclic_series(const Series& cycle, int order) {
  Series series;
  Interval factorial = 1.0;
  for (int k = 0; k <= order; ++k) {
    series.push_back(cycle[k % cycle.size()] / factorial);
    factorial = factorial * (k + 1.0);
  }
  return series;
}

/// The value of asin, acos, asinh, acosh or atanh at one point of its domain, from atan2 and log.
Interval inverse_value(Kind f, double point) {
  const Interval t = point;
  // Within the domain the exact radicand is not negative.
  const auto root = [](const Interval& x) { return sqrt(max(x, 0.0)); };
  // (sqrt(1 - t^2), t) lies on the right half of the unit circle, far from where atan2 jumps.
  if (f == Kind::asin)
    return atan2(t, root((1.0 - t) * (1.0 + t)));
  if (f == Kind::acos)
    return 0.5 * pi_interval() - inverse_value(Kind::asin, point);
  // asinh is odd. Taking |t| avoids a cancellation.
  if (f == Kind::asinh)
    return std::copysign(1.0, point) * log(abs(t) + root(square(t) + 1.0));
  if (f == Kind::acosh)
    return log(t + root((t - 1.0) * (t + 1.0)));
  PINNCHECK_ASSERT(f == Kind::atanh, "function {} is no inverse", static_cast<int>(f));
  return 0.5 * log((1.0 + t) / (1.0 - t));
}

/// Of asin, acos, asinh, acosh or atanh. Each is monotone on its domain, so the ends of x give its range.
///
/// Divide the recurrence of `InverseDerivative` by k!. For the first derivative g, that gives
///   q (k + 1) g_(k+1) = b (2 (p - k) x g_k + (2 p - k + 1) g_(k-1)).
/// At an end of the domain q holds zero, and all derivatives are the whole line.
Series inverse_series(Kind f, const Interval& x, int order) {
  const bool is_in_domain = f == Kind::asinh || (f == Kind::acosh ? x.lower >= 1 : x.magnitude() <= 1);
  if (!x.is_finite() || !is_in_domain) {
    Series undefined(order + 1, Interval::whole());
    return undefined;
  }
  const auto [sign, a, b, p] = inverse_derivative(f);
  const Interval q = a + b * square(x);
  Series g{sign / (p == -1 ? q : sqrt(q))};
  for (int k = 0; k + 1 < order; ++k) {
    const Interval previous = k > 0 ? g[k - 1] : 0.0;
    g.push_back(b * (2 * (p - k) * x * g[k] + (2 * p - k + 1) * previous) / (q * (k + 1.0)));
  }
  return antiderivative_series(hull(inverse_value(f, x.lower), inverse_value(f, x.upper)), g, order);
}

} // namespace

Series taylor_series(const Elementary& f, const Interval& at, int order) {
  PINNCHECK_DEBUG_ASSERT(order >= 0, "a series of order {}", order);
  switch (f.kind) {
  case Kind::exp: return cyclic_series({exp(at)}, order);
  case Kind::sin:
  case Kind::cos: {
    const Interval sine = sin(at);
    const Interval cosine = cos(at);
    if (f.kind == Kind::sin)
      return cyclic_series({sine, cosine, -sine, -cosine}, order);
    return cyclic_series({cosine, -sine, -cosine, sine}, order);
  }
  case Kind::sinh: return cyclic_series({sinh(at), cosh(at)}, order);
  case Kind::cosh: return cyclic_series({cosh(at), sinh(at)}, order);
  case Kind::asin:
  case Kind::acos:
  case Kind::asinh:
  case Kind::acosh:
  case Kind::atanh: return inverse_series(f.kind, at, order);
  // tanh' = 1 - tanh^2, softplus' = sigmoid, and log' = 1 / x.
  case Kind::tanh: return riccati_series(tanh(at), 1, 0, order);
  case Kind::sigmoid: return sigmoid_series(at, order);
  case Kind::softplus: return antiderivative_series(softplus(at), sigmoid_series(at, order), order);
  case Kind::log: return antiderivative_series(log(at), power_series(-1, at, order), order);
  case Kind::atan: return atan_series(at, order);
  case Kind::erf: return erf_series(at, order);
  case Kind::power: break;
  }
  return power_series(f.exponent, at, order);
}

} // namespace pinncheck::inline numerics
