#include "proof/taylor_model.h"

#include "support/partial.h"
#include "support/text.h"

#include <numeric>

namespace pinncheck {
namespace {

constexpr int highest_model_order = 8;
/// Twice the unit roundoff.
constexpr double epsilon = 0x1p-52;

Monomials make_monomials(int variables, int order) {
  Monomials result{variables, order};
  const std::vector<Partial> all = partials_up_to(variables, order);
  for (const Partial& monomial : all) {
    std::array<int, 3>& exponents = result.exponents.emplace_back();
    for (const int variable : monomial)
      ++exponents[variable];
    result.degrees.push_back(count(monomial));
    std::vector<int>& products = result.products.emplace_back();
    for (int j = 0; j < count_partials(variables, order - count(monomial)); ++j)
      products.push_back(partial_position(
          variables, std::accumulate(all[j].begin(), all[j].end(), monomial, with_variable)));
  }
  return result;
}

bool is_even(const std::array<int, 3>& exponents) {
  return (exponents[0] | exponents[1] | exponents[2]) % 2 == 0;
}

/// Overflow and NaN end in an infinite remainder.
TaylorModel checked(TaylorModel model) {
  return std::isfinite(model.remainder) ? std::move(model) : Interval::whole();
}

/// The sum of coefficient * factor(monomial), for exact factors of size at most 1.
template <class Factor>
Interval weighted_sum(const TaylorModel& model, const Factor& factor) {
  double sum = model.coefficients[0];
  for (int i = 1; i < model.size(); ++i)
    sum += factor(i);
  const double slack = model.size() == 1
                           ? model.remainder
                           : rounded_up(model.remainder + (model.size() + 2) * epsilon * model.weight());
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

double TaylorModel::weight() const {
  double sum = 0;
  for (const double coefficient : coefficients)
    sum += std::abs(coefficient);
  return rounded_up(sum);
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
  const double rounding = rounded_up((size() * size() + 3) * epsilon * weight() * weight());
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
  TaylorModel sum = a;
  double size = 0;
  for (int i = 0; i < b.size(); ++i)
    size += std::abs(sum.coefficients[i] += b.coefficients[i]);
  sum.remainder = rounded_up(a.remainder + b.remainder + epsilon * size);
  return checked(std::move(sum));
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
  TaylorModel product = b;
  double dropped = 0;
  if (a.size() == 1) {
    for (double& coefficient : product.coefficients)
      coefficient *= a.coefficients[0];
  } else {
    const Monomials& monomials = *b.monomials;
    // tails[k] is the weight of b's terms of degree k and above.
    std::array<double, highest_model_order + 2> tails{};
    for (int j = 0; j < b.size(); ++j)
      tails[monomials.degrees[j]] += std::abs(b.coefficients[j]);
    std::partial_sum(tails.rbegin(), tails.rend(), tails.rbegin());
    product.coefficients.assign(monomials.size(), 0.0);
    for (int i = 0; i < a.size(); ++i) {
      const std::vector<int>& places = monomials.products[i];
      const double factor = a.coefficients[i];
      for (int j = 0, end = std::min(b.size(), count(places)); j < end; ++j)
        product.coefficients[places[j]] += factor * b.coefficients[j];
      dropped += std::abs(factor) * tails[monomials.order + 1 - monomials.degrees[i]];
    }
  }
  const double a_weight = a.weight();
  const double b_weight = b.weight();
  product.remainder = rounded_up(dropped + a_weight * b.remainder + a.remainder * (b_weight + b.remainder) +
                                     (a.size() + 1) * epsilon * a_weight * b_weight,
                                 500);
  return checked(std::move(product));
}

std::vector<TaylorModel> compose(const Elementary& f, const TaylorModel& x, int derivatives) {
  const int order = x.size() == 1 ? 0 : x.monomials->order;
  const Interval range = hull(x.range(), x.coefficients[0]);
  const std::vector<Interval> over = taylor_series(f, range, order + derivatives + 1);
  const std::vector<Interval> centre =
      order == 0 ? over : taylor_series(f, x.coefficients[0], order + derivatives);
  std::vector<TaylorModel> powers{1.0, x};
  powers[1].coefficients[0] = 0;
  for (int k = 2; k <= order; ++k)
    powers.push_back(powers[k / 2] * powers[k - k / 2]);
  const Interval reach = pow(Interval(powers[1].range().magnitude()), order + 1.0);

  std::vector<TaylorModel> models;
  for (int j = 0; j <= derivatives; ++j) {
    TaylorModel sum =
        Interval(-1, 1) * reach * shifted(over, j, order + 1).magnitude(); // Lagrange's remainder
    for (int k = order; k >= 0 && order > 0; --k)
      sum = sum + TaylorModel(shifted(centre, j, k)) * powers[k];
    // On a wide range, or near a singularity, the plain interval is the better model.
    const TaylorModel plain = shifted(over, j, 0);
    models.push_back(order > 0 && sum.remainder < plain.remainder ? sum : plain);
  }
  return models;
}

TaylorModel hull(const TaylorModel& a, const TaylorModel& b) {
  return b + hull((a - b).range(), 0.0);
}

} // namespace pinncheck
