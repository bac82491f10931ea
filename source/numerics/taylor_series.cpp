#include "numerics/taylor_series.h"

#include "numerics/inverse_derivative.h"

#include <cmath>

namespace pinncheck::inline numerics {
namespace {

using Kind = Elementary::Kind;
using Series = std::vector<Interval>;

/// Appends the coefficients of an antiderivative, given those of the function.
Series integrated(const Interval& value, const Series& slope, int order) {
  Series series{value};
  for (int k = 0; k < order; ++k)
    series.push_back(slope[k] / (k + 1.0));
  return series;
}

/// Of the y with y' = a + b y - y^2.
Series riccati(const Interval& value, double a, double b, int order) {
  // The first derivative as a square about its peak, which an interval does not overestimate.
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

Interval sigmoid(const Interval& x) {
  return 0.5 + 0.5 * tanh(0.5 * x);
}

Interval softplus(const Interval& x) {
  const auto at = [](double t) { return std::max(t, 0.0) + log(1.0 + exp(Interval(-std::abs(t)))); };
  return x.is_finite() ? hull(at(x.lower), at(x.upper)) : Interval::whole();
}

Series power_series(double p, Interval x, int order) {
  if (p != std::floor(p) && x.is_finite())
    x = x.upper < 0 ? Interval::whole() : max(x, 0.0);
  Series series;
  Interval binomial = 1.0;
  for (int k = 0; k <= order; ++k) {
    const Interval exponent = Interval(p) - static_cast<double>(k);
    series.push_back(binomial.magnitude() == 0 ? 0.0 : binomial * pow(x, exponent));
    binomial = binomial * exponent / (k + 1.0);
  }
  return series;
}

/// Of exp(-x^2), and of 1 / (1 + x^2). Each obeys a recurrence of two terms.
Series bell_series(bool is_gaussian, const Interval& x, int order) {
  Series g{is_gaussian ? exp(-square(x)) : 1.0 / (1.0 + square(x))};
  for (int k = 1; k < order; ++k) {
    const Interval before = k > 1 ? g[k - 2] : 0.0;
    g.push_back(is_gaussian ? -2.0 * (x * g[k - 1] + before) / static_cast<double>(k)
                            : -(2.0 * x * g[k - 1] + before) * g[0]);
  }
  return g;
}

/// Of a function whose derivatives repeat in a cycle.
Series cyclic(const Series& cycle, int order) {
  Series series;
  Interval factorial = 1.0;
  for (int k = 0; k <= order; ++k) {
    series.push_back(cycle[k % cycle.size()] / factorial);
    factorial = factorial * (k + 1.0);
  }
  return series;
}

/// The value of an inverse function at one point of its domain, from atan2 and log. For asin and acos, the
/// point (sqrt(1 - t^2), t) lies on the right half of the unit circle, far from the cut of atan2.
Interval inverse_at(Kind f, double point) {
  const Interval t = point;
  const auto root = [](const Interval& x) { return sqrt(max(x, 0.0)); };
  switch (f) {
  case Kind::asin: return atan2(t, root((1.0 - t) * (1.0 + t)));
  case Kind::acos: return 0.5 * pi_interval() - inverse_at(Kind::asin, point);
  case Kind::asinh: return std::copysign(1.0, point) * log(abs(t) + root(square(t) + 1.0));
  case Kind::acosh: return log(t + root((t - 1.0) * (t + 1.0)));
  default: return 0.5 * log((1.0 + t) / (1.0 - t));
  }
}

/// Of asin, acos, asinh, acosh or atanh. Each is monotone on its domain, so its ends give its range. At an
/// end of the domain q holds zero, and the derivatives are the whole line.
Series inverse_series(Kind f, const Interval& x, int order) {
  const auto [sign, a, b, p] = inverse_derivative(f);
  const bool is_inside = f == Kind::asinh || (f == Kind::acosh ? x.lower >= 1 : x.magnitude() <= 1);
  if (!x.is_finite() || !is_inside) {
    Series undefined(order + 1, Interval::whole());
    return undefined;
  }
  const Interval q = a + b * square(x);
  // For the coefficients c_k = g^(k) / k!, the recurrence of InverseSlope reads
  //   q (k + 1) c_(k+1) = b (2 (p - k) x c_k + (2 p - k + 1) c_(k-1)).
  // Its factors 2 (p - k) and 2 p - k + 1 are small whole numbers, and so exact.
  Series slope{sign / (p == -1 ? q : sqrt(q))};
  for (int k = 0; k + 1 < order; ++k) {
    const Interval before = k > 0 ? slope[k - 1] : 0.0;
    slope.push_back(b * (2 * (p - k) * x * slope[k] + (2 * p - k + 1) * before) / (q * (k + 1.0)));
  }
  return integrated(hull(inverse_at(f, x.lower), inverse_at(f, x.upper)), slope, order);
}

} // namespace

Series taylor_series(const Elementary& f, const Interval& at, int order) {
  switch (f.kind) {
  case Kind::exp: return cyclic({exp(at)}, order);
  case Kind::sin:
  case Kind::cos: {
    const Interval s = sin(at);
    const Interval c = cos(at);
    return cyclic(f.kind == Kind::sin ? Series{s, c, -s, -c} : Series{c, -s, -c, s}, order);
  }
  case Kind::sinh: return cyclic({sinh(at), cosh(at)}, order);
  case Kind::cosh: return cyclic({cosh(at), sinh(at)}, order);
  case Kind::asin: return inverse_series(Kind::asin, at, order);
  case Kind::acos: return inverse_series(Kind::acos, at, order);
  case Kind::asinh: return inverse_series(Kind::asinh, at, order);
  case Kind::acosh: return inverse_series(Kind::acosh, at, order);
  case Kind::atanh: return inverse_series(Kind::atanh, at, order);
  case Kind::tanh: return riccati(tanh(at), 1, 0, order);
  case Kind::sigmoid: return riccati(sigmoid(at), 0, 1, order);
  case Kind::softplus: return integrated(softplus(at), riccati(sigmoid(at), 0, 1, order), order);
  case Kind::log: return integrated(log(at), power_series(-1, at, order), order);
  case Kind::atan: return integrated(atan(at), bell_series(false, at, order), order);
  case Kind::erf: {
    Series slope = bell_series(true, at, order);
    for (Interval& term : slope)
      term = term * 2.0 / sqrt(pi_interval());
    return integrated(erf(at), slope, order);
  }
  case Kind::power: break;
  }
  return power_series(f.exponent, at, order);
}

} // namespace pinncheck::inline numerics
