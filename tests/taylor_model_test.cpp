#include "enclosure/enclosed_network.h"
#include "enclosure/enclosed_polynomial.h"
#include "expression/calculus.h"
#include "expression/taylor_arithmetic.h"
#include "fixtures.h"

#include <boost/multiprecision/cpp_bin_float.hpp>

using namespace pinncheck;
using namespace pinncheck::testing;

/// 50 digits, against which the rounding of doubles shows.
using Exact =
    boost::multiprecision::number<boost::multiprecision::cpp_bin_float<50>, boost::multiprecision::et_off>;

/// A table has no values of so many digits, and no formula here holds one.
template <>
void expression::apply_given<Exact>(const Expr& /*node*/, int /*n*/,
                                    const std::array<const Exact*, 3>& /*arguments*/, Exact* /*out*/) {
  BOOST_FAIL("a given function cannot be evaluated with 50 digits");
}

BOOST_AUTO_TEST_SUITE(taylor_model_test)

Exact polynomial_at(const TaylorModel& model, const Exact& s, const Exact& t) {
  Exact sum = model.coefficients[0];
  for (int i = 1; i < model.size(); ++i)
    sum += model.coefficients[i] * pow(s, model.monomials->exponents[i][0]) *
           pow(t, model.monomials->exponents[i][1]);
  return sum;
}

/// f(s, t) must lie within the remainder of the polynomial, and within the range, at corners and inside. An
/// infinite remainder holds anything, so each caller also checks that its models are narrow.
void check_holds(const TaylorModel& model, const std::function<Exact(const Exact&, const Exact&)>& f,
                 const std::string& what) {
  // For the error of `f` itself. It is far below any rounding of a double of size 1.
  const Exact tolerance = 1e-28;
  for (const auto& [s, t] : {std::pair<double, double>{-1, -1}, {1, 1}, {1, -1}, {0, 0}, {0.37, -0.81}}) {
    const Exact value = f(s, t);
    const bool holds = std::isinf(model.remainder) ||
                       (abs(value - polynomial_at(model, s, t)) <= model.remainder + tolerance &&
                        value >= model.range().lower - tolerance && value <= model.range().upper + tolerance);
    BOOST_TEST(holds, what << " is " << static_cast<double>(value) << ", outside [" << model.range().lower
                           << ", " << model.range().upper << "]");
  }
}

/// f''(x). The step of 6e-17 makes the truncation error 3e-34 f'''', and leaves 17 of the 50 digits.
Exact second_difference(const std::function<Exact(const Exact&)>& f, const Exact& x) {
  const Exact h = pow(Exact(2), -54);
  return round((f(x + h) - 2 * f(x) + f(x - h)) / (h * h) * 1e40) / 1e40;
}

BOOST_AUTO_TEST_CASE(every_operation_holds_its_exact_result) {
  const std::vector<std::string> texts{"x + y",
                                       "x - y",
                                       "x*y",
                                       "x/y",
                                       "x^3",
                                       "y^-2",
                                       "y^0.7",
                                       "y^x",
                                       "sin(9*x)",
                                       "cos(9*x)",
                                       "tan(x)",
                                       "exp(x)",
                                       "log(y)",
                                       "sqrt(y)",
                                       "abs(x)",
                                       "tanh(x)",
                                       "sinh(x)",
                                       "cosh(x)",
                                       "atan(x)",
                                       "atan2(x, y - 1)",
                                       "min(x, y)",
                                       "max(x, y)",
                                       "if(x < y - 1, x, y)"};
  std::mt19937 random(5);
  std::uniform_real_distribution<double> uniform(-1, 1);
  // The widths fall from 0.5 to 1e-10. Every fourth trial lies across x = 0, where some formulas have a kink.
  for (int trial = 0; trial < 40; ++trial) {
    const Monomials& monomials = Monomials::of(2, 2 + trial % 5);
    const double width = std::pow(10, -0.3 - 0.25 * trial);
    const std::array<double, 2> centre{trial % 4 == 0 ? width / 3 : 2 * uniform(random),
                                       1.6 + uniform(random)};
    const TaylorModel s = TaylorModel::variable(monomials, 0);
    const TaylorModel t = TaylorModel::variable(monomials, 1);
    const std::array<TaylorModel, 2> models{centre[0] + width * s, centre[1] + width * (s * t)};
    for (const std::string& text : texts) {
      const Tape tape(Scope({.variables = {.space = 2}}).expression({text, ""}).entries);
      const TaylorModel model = tape.run<TaylorModel>(
          1, [&](const Symbol& symbol, TaylorModel* row) { *row = models[symbol.index]; })[0][0];
      check_holds(
          model,
          [&](const Exact& a, const Exact& b) {
            return tape.run<Exact>(1, [&](const Symbol& symbol, Exact* row) {
              *row = centre[symbol.index] + width * (symbol.index == 0 ? a : a * b);
            })[0][0];
          },
          text);
      // From trial 16 on the width is at most 5e-5, and the order at least 2. So the remainder is some 1e-13
      // times a third derivative.
      if (trial > 15 && trial % 4 != 0)
        BOOST_TEST(model.remainder < 1e-8 * (1 + model.absolute_sum()), text);
    }
  }
}

Exact exact_activation(network::Function function, const Exact& x) {
  switch (function) {
  case network::Function::tanh: return tanh(x);
  case network::Function::sin: return sin(x);
  case network::Function::erf: return erf(x);
  case network::Function::sigmoid: return 1 / (1 + exp(-x));
  default: BOOST_REQUIRE(function == network::Function::softplus); return log(1 + exp(x));
  }
}

/// The first output of a multilayer perceptron, in 50 digits.
Exact exact_output(const network::Graph& graph, const Exact& x, const Exact& y) {
  std::vector<std::vector<Exact>> results{{x, y}};
  for (auto step = graph.steps.begin() + 1; step != graph.steps.end(); ++step) {
    const std::vector<Exact> in = results[step->sources[0]];
    std::vector<Exact> out(step->width);
    for (int i = 0; i < step->width; ++i) {
      if (step->kind == network::Step::Kind::dense)
        out[i] = std::inner_product(in.begin(), in.end(), step->weights.begin() + i * count(in),
                                    Exact(step->bias[i]));
      else if (step->kind == network::Step::Kind::affine)
        out[i] = step->weights[i] * in[i] + step->bias[i];
      else if (step->kind == network::Step::Kind::multiply)
        out[i] = in[i] * results[step->sources[1]][i];
      else
        out[i] = exact_activation(step->function, in[i]);
    }
    results.push_back(out);
  }
  return results.back()[0];
}

BOOST_AUTO_TEST_CASE(random_networks_are_enclosed_with_their_derivatives) {
  const Monomials& monomials = Monomials::of(2, 4);
  unsigned seed = 0;
  for (const std::string activation : {"tanh", "sin", "silu", "softplus", "gelu"})
    for (const double width : {0.5, 0.03, 1e-9}) {
      const network::Network network = random_network({2, 6, 5, 1}, activation, ++seed, 2);
      const enclosure::EnclosedNetwork enclosed(network.graph, network::DerivativeSet::holding({{0, 0}}));
      // The channels are the value, and the first and second derivatives by x.
      const auto models = enclosed({0.3 + width * TaylorModel::variable(monomials, 0), 1.0, 0.0,
                                    width * TaylorModel::variable(monomials, 1), 0.0, 0.0});
      const auto value = [&](const Exact& x, const Exact& t) {
        return exact_output(*network.graph, x, width * t);
      };
      check_holds(
          models[0], [&](const Exact& s, const Exact& t) { return value(0.3 + width * s, t); }, activation);
      // The difference quotient is itself good to 1e-17 only.
      check_holds(
          models[2] + Interval(-1e-16, 1e-16),
          [&](const Exact& s, const Exact& t) {
            return second_difference([&](const Exact& x) { return value(x, t); }, 0.3 + width * s);
          },
          activation + "''");
      BOOST_TEST(std::isfinite(models[0].remainder + models[2].remainder), activation);
      // On so small a cube only the rounding margins are left.
      if (width < 1e-3)
        BOOST_TEST(models[2].remainder < 1e-11);
    }
}

Exact exact_legendre(int degree, const Exact& t) {
  std::array<Exact, 2> last{1, 2 * t - 1};
  for (int k = 1; k <= degree; ++k)
    last = {last[1], ((2 * k + 1) * (2 * t - 1) * last[1] - k * last[0]) / (k + 1)};
  return last[0];
}

BOOST_AUTO_TEST_CASE(polynomials_are_enclosed_on_any_frame) {
  std::mt19937 random(3);
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (int trial = 0; trial < 24; ++trial) {
    const int n = 2 + trial % 6;
    Polynomial polynomial{2, n - 1, Table(1, n * n)};
    std::generate_n(polynomial.coefficients[0], n * n, [&] { return uniform(random); });
    const double half = std::ldexp(1, -1 - trial);
    const enclosure::Frame frame{{half, 1 - half, 0}, {half, half, 0}};
    const auto exact = [&](const Exact& s, const Exact& t) {
      Exact sum;
      for (int k = 0; k < n * n; ++k)
        sum += polynomial.coefficients[0][k] * exact_legendre(k % n, half + half * s) *
               exact_legendre(k / n, 1 - half + half * t);
      return sum;
    };
    const enclosure::PolynomialEncloser enclose(frame, 2, n - 1, 2 + trial % 5);
    check_holds(enclose(polynomial, 0), exact, "value");
    // On the last frames the terms that are cut off are below 1e-11, and rounding is some 1e-13 times 49
    // terms.
    const double max_remainder = trial < 20 ? HUGE_VAL : 1e-9;
    BOOST_TEST(enclose(polynomial, 0).remainder < max_remainder);
    BOOST_TEST(enclose(polynomial, 0, 1).remainder < max_remainder);
    const Exact h = pow(Exact(2), -60);
    check_holds(
        enclose(polynomial, 0, 1),
        [&](const Exact& s, const Exact& t) { return (exact(s, t + h) - exact(s, t - h)) / (2 * h * half); },
        "derivative");
  }
}

BOOST_AUTO_TEST_CASE(the_root_mean_square_is_enclosed) {
  const Monomials& monomials = Monomials::of(2, 8);
  // The root of the mean of exp(s + t/2) over the square.
  const double exact = std::sqrt(std::sinh(1.0) * std::sinh(0.5) / 0.5);
  const Interval found =
      exp(0.5 * TaylorModel::variable(monomials, 0) + 0.25 * TaylorModel::variable(monomials, 1)).rms();
  // Lagrange's remainder is exp(0.75) 0.75^9 / 9! = 4.4e-7.
  BOOST_TEST((found.contains(exact) && found.radius() < 1e-6));
}

BOOST_AUTO_TEST_CASE(monomials_keep_within_their_limits) {
  // There are binomial(11, 3) of them. Their pairs are the monomials in six variables: binomial(14, 6).
  const Monomials& largest = Monomials::of(Monomials::max_variables, Monomials::max_order);
  BOOST_TEST(largest.size() == 165);
  BOOST_TEST(largest.factor_pairs.size() == 3003);
  BOOST_CHECK_THROW(Monomials::of(Monomials::max_variables + 1, 2), std::logic_error);
  BOOST_CHECK_THROW(Monomials::of(1, Monomials::max_order + 1), std::logic_error);
}

BOOST_AUTO_TEST_CASE(the_cosine_keeps_its_peak_at_large_arguments) {
  // Intervals that start a few doubles above a peak. Their largest value is at that end.
  int misses = 0;
  for (int k = 0; k < 20000; ++k) {
    double x = 2 * pi * (1e10 + 4999999.0 * k) * (k % 2 == 0 ? 1 : -1);
    for (int step = 0; step < 4; ++step) {
      misses += cos(Interval(x, x + 1)).upper < std::cos(static_cast<long double>(x)) ? 1 : 0;
      x = std::nextafter(x, HUGE_VAL);
    }
  }
  BOOST_TEST(misses == 0);
}

BOOST_AUTO_TEST_SUITE_END()
