#include "numerics/taylor_model.h"

#include "numerics/partial.h"
#include "support/containers.h"

#include <numeric>

namespace pinncheck::inline numerics {
namespace {

constexpr int highest_model_order = 8;
/// Twice the unit roundoff.
constexpr double epsilon = 0x1p-52;

Monomials make_monomials(int variables, int order) {
  Monomials result{variables, order};
  for (int degree = -1; degree <= order; ++degree)
    result.degree_starts.push_back(count_partials(variables, degree));
  for (const Partial& monomial : partials_up_to(variables, order)) {
    std::array<int, 3>& exponents = result.exponents.emplace_back();
    for (const int variable : monomial)
      ++exponents[variable];
  }
  for (const std::array<int, 3>& product : result.exponents) {
    for (int i = 0; i < result.size(); ++i) {
      const std::array<int, 3>& e = result.exponents[i];
      const auto rest = std::find(result.exponents.begin(), result.exponents.end(),
                                  std::array{product[0] - e[0], product[1] - e[1], product[2] - e[2]});
      if (rest != result.exponents.end())
        result.pairs.push_back(
            {static_cast<unsigned char>(i), static_cast<unsigned char>(rest - result.exponents.begin())});
    }
    result.starts.push_back(count(result.pairs));
  }
  return result;
}

bool is_even(const std::array<int, 3>& exponents) {
  return (exponents[0] | exponents[1] | exponents[2]) % 2 == 0;
}

/// Of the terms from `first` to before `end`. Several sums hide the latency of an addition.
double sum_of_sizes(const double* first, const double* end) {
  std::array<double, 4> sums{};
  for (; end - first >= 4; first += 4)
    for (int k = 0; k < 4; ++k)
      sums[k] += std::abs(first[k]);
  for (; first < end; ++first)
    sums[0] += std::abs(*first);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// All coefficients of a model, and for each degree the weight of its terms.
struct Unpacked {
  std::array<double, count_partials(3, highest_model_order)> terms;
  std::array<double, highest_model_order + 1> weights = {};

  Unpacked(const TaylorModel& model, const Monomials& monomials) {
    std::fill(std::copy(model.coefficients.begin(), model.coefficients.end(), terms.begin()),
              terms.begin() + monomials.size(), 0.0);
    for (int k = 0; k <= monomials.order; ++k)
      weights[k] = sum_of_sizes(terms.data() + monomials.degree_starts[k],
                                terms.data() + monomials.degree_starts[k + 1]);
  }
};

/// Sets the terms of a * b within the order, and returns the weight of the others.
double multiply_terms(const TaylorModel& a, const TaylorModel& b, TaylorModel& product) {
  const Monomials& monomials = *b.monomials;
  const Unpacked left(a, monomials);
  const Unpacked right(b, monomials);
  product.coefficients.resize(monomials.size(), boost::container::default_init);
  double* out = product.coefficients.data();
  const auto* pair = monomials.pairs.data();
  const auto term = [&](const auto& own) { return left.terms[own[0]] * right.terms[own[1]]; };
  for (int k = 0; k < monomials.size(); ++k) {
    const auto* end = monomials.pairs.data() + monomials.starts[k + 1];
    double even = 0;
    double odd = 0;
    for (; end - pair >= 2; pair += 2) {
      even += term(pair[0]);
      odd += term(pair[1]);
    }
    out[k] = even + odd + (pair < end ? term(*pair++) : 0);
  }
  double dropped = 0;
  double tail = 0;
  for (int k = 1; k <= monomials.order; ++k)
    dropped += left.weights[k] * (tail += right.weights[monomials.order + 1 - k]);
  return dropped;
}

/// Overflow and NaN end in an infinite remainder.
void check(TaylorModel& model) {
  if (!std::isfinite(model.remainder))
    model = Interval::whole();
}

TaylorModel sum_of(const TaylorModel& longer, const TaylorModel& shorter) {
  TaylorModel sum = longer;
  double* first = sum.coefficients.data();
  std::transform(first, first + shorter.size(), shorter.coefficients.data(), first, std::plus());
  sum.remainder = rounded_up(longer.remainder + shorter.remainder +
                             epsilon * sum_of_sizes(first, first + shorter.size()));
  check(sum);
  return sum;
}

TaylorModel product_of(const TaylorModel& shorter, const TaylorModel& longer) {
  TaylorModel product;
  product.monomials = longer.monomials;
  double dropped = 0;
  if (shorter.size() > 1) {
    dropped = multiply_terms(shorter, longer, product);
  } else {
    product.coefficients.resize(longer.size(), boost::container::default_init);
    std::transform(longer.coefficients.begin(), longer.coefficients.end(), product.coefficients.data(),
                   [factor = shorter.coefficients[0]](double c) { return factor * c; });
  }
  const double a = shorter.absolute_sum();
  const double b = longer.absolute_sum();
  product.remainder = rounded_up(dropped + a * longer.remainder + shorter.remainder * (b + longer.remainder) +
                                     (shorter.size() + 1) * epsilon * a * b,
                                 500);
  check(product);
  return product;
}

/// sum += factor * term. The remainder may end as NaN.
void add_multiple(const Interval& factor, const TaylorModel& term, TaylorModel& sum) {
  if (sum.size() < term.size()) {
    sum.monomials = term.monomials;
    sum.coefficients.resize(term.size(), 0.0);
  }
  const double middle = factor.middle();
  double* first = sum.coefficients.data();
  std::transform(first, first + term.size(), term.coefficients.data(), first,
                 [=](double a, double b) { return a + middle * b; });
  const double size = factor.magnitude();
  const double weight = term.absolute_sum();
  sum.remainder = rounded_up(sum.remainder + size * term.remainder + factor.radius() * weight +
                             epsilon * (size * weight + sum.absolute_sum()));
}

/// The sum of coefficient * factor(monomial), for exact factors of size at most 1.
template <class Factor>
Interval weighted_sum(const TaylorModel& model, const Factor& factor) {
  double sum = model.coefficients[0];
  for (int i = 1; i < model.size(); ++i)
    sum += factor(i);
  const double slack =
      model.size() == 1 ? model.remainder
                        : rounded_up(model.remainder + (model.size() + 2) * epsilon * model.absolute_sum());
  return sum + Interval(-slack, slack);
}

/// The k-th Taylor coefficient of the `derivative`-th derivative, from the series of the function.
Interval shifted(const std::vector<Interval>& series, int derivative, int k) {
  double factor = 1;
  for (int j = 1; j <= derivative; ++j)
    factor *= k + j;
  return series[k + derivative] * factor;
}

} // namespace

const Monomials& Monomials::of(int variables, int order) {
  static const std::vector<Monomials> all = [] {
    std::vector<Monomials> list;
    for (int k = 0; k < 3 * (highest_model_order + 1); ++k)
      list.push_back(make_monomials(1 + k % 3, k / 3));
    return list;
  }();
  return all.at(3 * order + variables - 1);
}

TaylorModel::TaylorModel(const Interval& values)
    : coefficients{values.is_finite() ? values.middle() : 0.0},
      remainder(values.is_finite() ? values.radius() : HUGE_VAL) {}

TaylorModel TaylorModel::variable(const Monomials& monomials, int index) {
  TaylorModel model;
  model.monomials = &monomials;
  model.coefficients.resize(2 + index);
  model.coefficients.back() = 1;
  return model;
}

double TaylorModel::absolute_sum() const {
  return rounded_up(sum_of_sizes(coefficients.data(), coefficients.data() + size()));
}

Interval TaylorModel::range() const {
  const auto extreme = [&](double sign) {
    return weighted_sum(*this, [&](int i) {
      return is_even(monomials->exponents[i]) && sign * coefficients[i] < 0
                 ? 0
                 : sign * std::abs(coefficients[i]);
    });
  };
  return hull(extreme(-1), extreme(1));
}

Interval TaylorModel::at(const Point& corner) const {
  return weighted_sum(*this, [&](int i) {
    double term = coefficients[i];
    for (int axis = 0; axis < 3; ++axis)
      for (int k = 0; k < monomials->exponents[i][axis]; ++k)
        term *= corner[axis];
    return term;
  });
}

Interval TaylorModel::mean() const {
  return weighted_sum(*this, [&](int i) {
    const std::array<int, 3>& e = monomials->exponents[i];
    return is_even(e) ? coefficients[i] / ((e[0] + 1) * (e[1] + 1) * (e[2] + 1)) : 0;
  });
}

Interval TaylorModel::rms() const {
  if (!std::isfinite(remainder))
    return {0, HUGE_VAL};
  double sum = coefficients[0] * coefficients[0];
  for (int i = 1; i < size(); ++i)
    for (int j = 0; j <= i; ++j) {
      const std::array<int, 3>& a = monomials->exponents[i];
      const std::array<int, 3>& b = monomials->exponents[j];
      if (const std::array e{a[0] + b[0], a[1] + b[1], a[2] + b[2]}; is_even(e))
        sum += (i == j ? 1 : 2) * coefficients[i] * coefficients[j] / ((e[0] + 1) * (e[1] + 1) * (e[2] + 1));
    }
  const double rounding = rounded_up((size() * size() + 3) * epsilon * absolute_sum() * absolute_sum());
  const Interval root = sqrt(max(sum + Interval(-rounding, rounding), 0.0)) + Interval(-remainder, remainder);
  return root.is_finite() ? max(root, 0.0) : Interval(0, HUGE_VAL);
}

TaylorModel operator+(const TaylorModel& a, const TaylorModel& b) {
  if (a.size() < b.size())
    return b + a;
  if (a.is(0) || b.is(0))
    return a.is(0) ? b : a;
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
  if (b.size() == 1)
    return a.range() * b.range();
  if (a.is(0) || a.is(1))
    return a.is(0) && std::isfinite(b.remainder) ? a : b;
  return product_of(a, b);
}

std::vector<TaylorModel> compose(const Elementary& f, const TaylorModel& x, int derivatives) {
  const int order = x.size() == 1 ? 0 : x.monomials->order;
  const Interval range = hull(x.range(), x.coefficients[0]);
  const std::vector<Interval> over = taylor_series(f, range, order + derivatives + 1);
  const std::vector<Interval> centre =
      order == 0 ? over : taylor_series(f, x.coefficients[0], order + derivatives);
  std::vector<TaylorModel> powers(std::max(order, 1) + 1);
  powers[1] = x;
  powers[1].coefficients[0] = 0;
  for (int k = 2; k <= order; ++k)
    powers[k] = powers[k / 2] * powers[k - k / 2];
  const Interval reach = pow(Interval(powers[1].range().magnitude()), order + 1.0);
  std::vector<TaylorModel> models(derivatives + 1);
  for (int j = 0; j <= derivatives; ++j) {
    TaylorModel& sum = models[j];
    if (order > 0) {
      sum = shifted(centre, j, 0) +
            Interval(-1, 1) * reach * shifted(over, j, order + 1).magnitude(); // Lagrange's remainder
      for (int k = order; k > 0; --k)
        add_multiple(shifted(centre, j, k), powers[k], sum);
    }
    // On a wide range, or near a singularity, the plain interval is the better model.
    if (const Interval plain = shifted(over, j, 0); order == 0 || !(sum.remainder < plain.radius()))
      sum = plain;
  }
  return models;
}

TaylorModel hull(const TaylorModel& a, const TaylorModel& b) {
  return b + hull((a - b).range(), 0.0);
}

} // namespace pinncheck::inline numerics
