#include "numerics/taylor_model.h"

#include "support/assertions.h"
#include "support/containers.h"

#include <numeric>

// The derivations in this file use these facts.
//  (1) No monomial exceeds 1 in size on the cube. So |P(t)| <= |P|, the sum of the absolute values of the
//      coefficients, and errors in coefficients enter the remainder by the sum of their sizes.
//  (2) With u = 2^-53, one rounding errs by at most u times the exact result, and also by at most u times the
//      rounded one.
//  (3) If at most n roundings act on each term of a sum, in whatever order it is added, then it errs by at
//      most gamma_n = n u / (1 - n u) <= n epsilon times the sum of the terms' sizes (Higham, Accuracy and
//      Stability of Numerical Algorithms, lemma 3.1).
//  (4) Remainders are computed in plain doubles and passed through `rounded_up`, which also covers every
//      underflow in the coefficients. Each use states its count of roundings.
namespace pinncheck::inline numerics {
namespace {

/// 2 u. A product with it is exact, but for underflow.
constexpr double epsilon = 0x1p-52;

static_assert(Monomials::max_size <= 165, "count the roundings in this file again");

/// Whether a monomial is a square. It then lies in [0, 1]. Any other is odd in some variable.
bool is_even(const Monomials::Exponents& exponents) {
  return (exponents[0] | exponents[1] | exponents[2]) % 2 == 0;
}

/// The reciprocal of an even monomial's mean over the cube: the mean of t^e over [-1, 1] is 1 / (e + 1).
int reciprocal_mean(const Monomials::Exponents& exponents) {
  return (exponents[0] + 1) * (exponents[1] + 1) * (exponents[2] + 1);
}

/// The sum of the absolute values from `first` to before `end`: at most 164 roundings for a model's
/// coefficients. Four partial sums hide the latency of an addition.
double sum_of_magnitudes(const double* first, const double* end) {
  std::array<double, 4> sums{};
  for (; end - first >= 4; first += 4)
    for (int k = 0; k < 4; ++k)
      sums[k] += std::abs(first[k]);
  for (; first < end; ++first)
    sums[0] += std::abs(*first);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// A model's polynomial with a coefficient for every monomial, so that a product needs no test of an index.
struct PaddedPolynomial {
  std::array<double, Monomials::max_size> coefficients;
  /// Entry d is |P_d|, where P_d is the part of degree d.
  std::array<double, Monomials::max_order + 1> degree_norms = {};

  PaddedPolynomial(const TaylorModel& model, const Monomials& monomials) {
    const auto padding =
        std::copy(model.coefficients.begin(), model.coefficients.end(), coefficients.begin());
    std::fill(padding, coefficients.begin() + monomials.size(), 0.0);
    for (int degree = 0; degree <= monomials.order; ++degree)
      degree_norms[degree] = sum_of_magnitudes(coefficients.data() + monomials.degree_starts[degree],
                                               coefficients.data() + monomials.degree_starts[degree + 1]);
  }
};

/// Sets the coefficients of `product` to those of A B up to the order n. Returns the bound
///   sum over i + j > n of |A_i| |B_j|
/// on the terms that are cut off. It takes at most 2 * 164 roundings in the norms, 1 in their product, and
/// 2 * 8 in the sums over i and j: 345 in all.
double multiply_polynomials(const TaylorModel& a, const TaylorModel& b, TaylorModel& product) {
  const Monomials& monomials = *b.monomials;
  const PaddedPolynomial left(a, monomials);
  const PaddedPolynomial right(b, monomials);
  const auto term = [&](const Monomials::FactorPair& factors) {
    return left.coefficients[factors.left] * right.coefficients[factors.right];
  };
  product.coefficients.resize(monomials.size(), boost::container::default_init);
  double* coefficients = product.coefficients.data();
  const Monomials::FactorPair* pair = monomials.factor_pairs.data();
  for (int k = 0; k < monomials.size(); ++k) {
    const Monomials::FactorPair* end = monomials.factor_pairs.data() + monomials.pair_starts[k + 1];
    // Two partial sums, again for the latency. This is the innermost loop of every proof.
    double even_terms = 0;
    double odd_terms = 0;
    for (; end - pair >= 2; pair += 2) {
      even_terms += term(pair[0]);
      odd_terms += term(pair[1]);
    }
    coefficients[k] = even_terms + odd_terms + (pair < end ? term(*pair) : 0);
    pair = end;
  }
  double truncation = 0;
  double right_tail = 0;
  for (int i = 1; i <= monomials.order; ++i) {
    right_tail += right.degree_norms[monomials.order + 1 - i];
    truncation += left.degree_norms[i] * right_tail;
  }
  return truncation;
}

/// After an overflow or a NaN, makes the model the whole line.
void give_up_unless_finite(TaylorModel& model) {
  if (!std::isfinite(model.remainder))
    model = Interval::whole();
}

/// The remainders add. By (2), each coefficient that is a sum errs by at most u times its computed size.
TaylorModel sum_of(const TaylorModel& longer, const TaylorModel& shorter) {
  TaylorModel sum = longer;
  double* first = sum.coefficients.data();
  std::transform(first, first + shorter.size(), shorter.coefficients.data(), first, std::plus());
  const double rounding = epsilon * sum_of_magnitudes(first, first + shorter.size());
  // 164 + 1 roundings.
  sum.remainder = rounded_up(longer.remainder + shorter.remainder + rounding);
  give_up_unless_finite(sum);
  return sum;
}

/// With f = A + e and g = B + e', where |e| <= r and |e'| <= r',
///   |f g - A B| = |A e' + e (B + e')| <= |A| r' + r (|B| + r').
/// If A has m coefficients, each one of A B is a sum of at most m products that are not zero. By (3) their
/// errors add up to at most m epsilon |A| |B|.
TaylorModel product_of(const TaylorModel& shorter, const TaylorModel& longer) {
  TaylorModel product;
  product.monomials = longer.monomials;
  double truncation = 0;
  if (shorter.size() > 1) {
    truncation = multiply_polynomials(shorter, longer, product);
  } else {
    product.coefficients.resize(longer.size(), boost::container::default_init);
    std::transform(longer.coefficients.begin(), longer.coefficients.end(), product.coefficients.data(),
                   [factor = shorter.coefficients[0]](double coefficient) { return factor * coefficient; });
  }
  const double a = shorter.absolute_sum();
  const double b = longer.absolute_sum();
  const double rounding = (shorter.size() + 1) * epsilon * a * b;
  // The truncation has the most: 345, and 3 here.
  constexpr int roundings = 500;
  product.remainder = rounded_up(
      truncation + a * longer.remainder + shorter.remainder * (b + longer.remainder) + rounding, roundings);
  give_up_unless_finite(product);
  return product;
}

/// sum += c * term, for an unknown constant c in `factor`. If that is not finite, the remainder becomes NaN.
///
/// With m the midpoint of `factor`, and the term T + e where |e| <= r,
///   |c (T + e) - m T| <= |c| r + |c - m| |T|.
/// By (2), a new coefficient s + m t errs by at most u |m t| plus u times its computed size.
void add_multiple(const Interval& factor, const TaylorModel& term, TaylorModel& sum) {
  if (sum.size() < term.size()) {
    sum.monomials = term.monomials;
    sum.coefficients.resize(term.size(), 0.0);
  }
  const double middle = factor.middle();
  double* first = sum.coefficients.data();
  std::transform(first, first + term.size(), term.coefficients.data(), first,
                 [=](double s, double t) { return s + middle * t; });
  const double magnitude = factor.magnitude();
  const double term_norm = term.absolute_sum();
  const double rounding = epsilon * (magnitude * term_norm + sum.absolute_sum());
  // 4 roundings.
  sum.remainder =
      rounded_up(sum.remainder + magnitude * term.remainder + factor.radius() * term_norm + rounding);
}

/// Holds the constant coefficient plus the sum of term(i) over the others, give or take the remainder.
///
/// term(i) must be coefficient i times a factor of size at most 1, with at most one rounding. With n
/// coefficients at most n roundings act on a term, so by (3) the sum errs by at most n epsilon |P|.
template <class Term>
Interval enclose_sum(const TaylorModel& model, const Term& term) {
  double sum = model.coefficients[0];
  for (int i = 1; i < model.size(); ++i)
    sum += term(i);
  double radius = model.remainder;
  if (model.size() > 1) // 2 roundings.
    radius = rounded_up(radius + (model.size() + 2) * epsilon * model.absolute_sum());
  return sum + Interval(-radius, radius);
}

/// Taylor coefficient k of the j-th derivative of f, from the series f_0, f_1, ... of f itself:
///   f^(j+k) / k! = (k + 1) (k + 2) ... (k + j) f_(j+k).
/// For k <= 9 and j <= 4 the factor is at most 17160, and so exact.
Interval derivative_coefficient(const std::vector<Interval>& series, int j, int k) {
  double factor = 1;
  for (int i = 1; i <= j; ++i)
    factor *= k + i;
  return series[k + j] * factor;
}

} // namespace

TaylorModel::TaylorModel(const Interval& values)
    : coefficients{values.is_finite() ? values.middle() : 0.0},
      remainder(values.is_finite() ? values.radius() : HUGE_VAL) {}

TaylorModel TaylorModel::variable(const Monomials& monomials, int index) {
  PINNCHECK_ASSERT(index >= 0 && index < monomials.variables && monomials.order >= 1,
                   "variable {} of {}, at order {}", index, monomials.variables, monomials.order);
  TaylorModel model;
  model.monomials = &monomials;
  model.coefficients.resize(2 + index);
  model.coefficients.back() = 1;
  return model;
}

double TaylorModel::absolute_sum() const {
  // 164 roundings.
  return rounded_up(sum_of_magnitudes(coefficients.data(), coefficients.data() + size()));
}

// Each term is bounded on its own. With the coefficient c it lies between -|c| and |c|, and if its monomial
// is even, between 0 and c.
Interval TaylorModel::range() const {
  const auto extreme = [&](double sign) {
    return enclose_sum(*this, [&](int i) {
      const bool has_other_sign = is_even(monomials->exponents[i]) && sign * coefficients[i] < 0;
      return has_other_sign ? 0 : sign * std::abs(coefficients[i]);
    });
  };
  return hull(extreme(-1), extreme(1));
}

Interval TaylorModel::at(const Point& point) const {
  PINNCHECK_DEBUG_ASSERT(std::ranges::all_of(point, [](double t) { return t == 0 || std::abs(t) == 1; }),
                         "products with other coordinates than -1, 0 and 1 would be rounded");
  return enclose_sum(*this, [&](int i) {
    double term = coefficients[i];
    for (int variable = 0; variable < Monomials::max_variables; ++variable)
      for (int k = 0; k < monomials->exponents[i][variable]; ++k)
        term *= point[variable];
    return term;
  });
}

Interval TaylorModel::mean() const {
  return enclose_sum(*this, [&](int i) {
    const Monomials::Exponents& exponents = monomials->exponents[i];
    return is_even(exponents) ? coefficients[i] / reciprocal_mean(exponents) : 0;
  });
}

// The root mean square is a norm, so those of f and P differ by at most the remainder. The mean of P^2 is the
// sum of c_i c_j mean(monomial i * monomial j) over all pairs; nothing is cut off. For n coefficients the
// loop adds at most n (n + 1) / 2 terms, with 2 roundings each of their own, whose sizes add up to at most
// |P|^2. So by (3) the sum errs by at most (n^2 + 3) epsilon |P|^2.
Interval TaylorModel::rms() const {
  if (!std::isfinite(remainder))
    return {0, HUGE_VAL};
  double mean_square = coefficients[0] * coefficients[0];
  for (int i = 1; i < size(); ++i)
    for (int j = 0; j <= i; ++j) {
      const Monomials::Exponents& a = monomials->exponents[i];
      const Monomials::Exponents& b = monomials->exponents[j];
      const Monomials::Exponents product{a[0] + b[0], a[1] + b[1], a[2] + b[2]};
      if (is_even(product))
        mean_square += (i == j ? 1 : 2) * coefficients[i] * coefficients[j] / reciprocal_mean(product);
    }
  // 2 roundings.
  const double rounding = rounded_up((size() * size() + 3) * epsilon * absolute_sum() * absolute_sum());
  const Interval of_polynomial = sqrt(max(mean_square + Interval(-rounding, rounding), 0.0));
  const Interval of_function = of_polynomial + Interval(-remainder, remainder);
  return of_function.is_finite() ? max(of_function, 0.0) : Interval(0, HUGE_VAL);
}

// Constants go through interval arithmetic, here and in products. That keeps exact ones exact, such as the 0
// and 1 of a comparison.
TaylorModel operator+(const TaylorModel& a, const TaylorModel& b) {
  if (a.size() < b.size())
    return b + a;
  PINNCHECK_DEBUG_ASSERT(b.size() == 1 || a.monomials == b.monomials, "the models' monomials differ");
  if (a.is(0))
    return b;
  if (b.is(0))
    return a;
  if (a.size() == 1)
    return a.range() + b.range();
  return sum_of(a, b);
}

TaylorModel operator-(TaylorModel a) {
  for (double& coefficient : a.coefficients)
    coefficient = -coefficient;
  return a;
}

TaylorModel operator*(const TaylorModel& a, const TaylorModel& b) {
  if (a.size() > b.size())
    return b * a;
  PINNCHECK_DEBUG_ASSERT(a.size() == 1 || a.monomials == b.monomials, "the models' monomials differ");
  if (b.size() == 1)
    return a.range() * b.range();
  // Zero times what may be undefined may be undefined.
  if (a.is(0))
    return std::isfinite(b.remainder) ? a : b;
  if (a.is(1))
    return b;
  return product_of(a, b);
}

// Let c be the constant coefficient of x, h = x - c, and n the order. For g = f^(j), Taylor's theorem with
// Lagrange's remainder says that
//   g(x) = sum over k <= n of g^(k)(c) / k! h^k  +  g^(n+1)(xi) / (n + 1)! h^(n+1),
// for some xi between c and x. The sum is computed on models. In the last term, the coefficient is enclosed
// over the hull of c and the range of x, and |h| is at most the magnitude of its range. If g lacks n + 1
// bounded derivatives there, that enclosure is the whole line, and so the theorem is not used.
std::vector<TaylorModel> compose(const Elementary& f, const TaylorModel& x, int derivatives) {
  PINNCHECK_DEBUG_ASSERT(derivatives >= 0 && derivatives <= 4, "{} derivatives", derivatives);
  const int order = x.size() == 1 ? 0 : x.monomials->order;
  const double centre = x.coefficients[0];
  const std::vector<Interval> over_range = taylor_series(f, hull(x.range(), centre), order + derivatives + 1);
  std::vector<TaylorModel> models(derivatives + 1);
  if (order == 0) {
    for (int j = 0; j <= derivatives; ++j)
      models[j] = derivative_coefficient(over_range, j, 0);
    return models;
  }

  const std::vector<Interval> at_centre = taylor_series(f, centre, order + derivatives);
  // Entry k is h^k.
  std::vector<TaylorModel> powers(order + 1);
  powers[1] = x;
  powers[1].coefficients[0] = 0;
  for (int k = 2; k <= order; ++k)
    powers[k] = powers[k / 2] * powers[k - k / 2];
  const Interval next_power = Interval(-1, 1) * pow(Interval(powers[1].range().magnitude()), order + 1.0);
  for (int j = 0; j <= derivatives; ++j) {
    const Interval lagrange_remainder =
        next_power * derivative_coefficient(over_range, j, order + 1).magnitude();
    TaylorModel& model = models[j];
    model = derivative_coefficient(at_centre, j, 0) + lagrange_remainder;
    for (int k = order; k > 0; --k)
      add_multiple(derivative_coefficient(at_centre, j, k), powers[k], model);
    // The range of g is a model too. On a wide range, or near a singularity, it is the narrower one. The test
    // is written so that it also replaces a remainder of NaN.
    const Interval range = derivative_coefficient(over_range, j, 0);
    if (!(model.remainder < range.radius()))
      model = range;
  }
  return models;
}

// At a point where the function lies within a, it differs from the polynomial of b by a value in the range of
// a - b. Where it lies within b, it differs by at most the remainder of b, which the sum keeps.
TaylorModel hull(const TaylorModel& a, const TaylorModel& b) {
  return b + hull((a - b).range(), 0.0);
}

} // namespace pinncheck::inline numerics
