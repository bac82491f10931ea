#include "expression/calculus.h"
#include "fixtures.h"
#include "problem/enclose.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(expression_test)

Tensor parsed(const std::string& text) {
  Scope scope({2, {{"u"}}, {{"a", {"b + 1", "f:1"}}, {"b", {"2*a", "f:2"}}, {"width", {"3", "f:3"}}}});
  return scope.expression({text, "f:9"});
}

double value_at(Expr expression, double x, double y) {
  return Tape({expression}).run<double>(1, [&](const Symbol& s, double* row) {
    *row = s.index == 0 ? x : y;
  })[0][0];
}

std::string random_expression(std::mt19937& random, int depth) {
  const std::vector<std::string> leaves{"x", "y", "0.7", "(x*y)"};
  const std::vector<std::string> forms{"({} + {})",
                                       "({} - {})",
                                       "({}*{})",
                                       "({}/(2 + sin({})))",
                                       "(cos({})*tanh({}))",
                                       "atan2({}, 2 + cos({}))",
                                       "(sqrt(1 + {}^2) + atan({}))",
                                       "(2 + sin({}))^cos({})",
                                       "(log(cosh(sin({}))) + exp(cos({})))",
                                       "(tan(sin({})) - sinh(cos({})))"};
  if (depth == 0)
    return leaves[random() % leaves.size()];
  const std::string left = random_expression(random, depth - 1);
  const std::string right = random_expression(random, depth - 1);
  return fmt::format(fmt::runtime(forms[random() % forms.size()]), left, right);
}

BOOST_AUTO_TEST_CASE(texts_have_their_usual_values) {
  const std::vector<std::pair<std::string, double>> cases{{"-x^2", -4},
                                                          {"2^3^2", 512},
                                                          {"2**-1", 0.5},
                                                          {"1 - 2 - 3", -4},
                                                          {"12/2/3", 2},
                                                          {"1 < x < 3", 1},
                                                          {"not x > 1 or y == 3", 1},
                                                          {"if(x >= 2 and y != 3, 5, 7)", 7},
                                                          {"min(x, y) + max(x, y)*abs(-2)", 8},
                                                          {"1.5e1 + .5", 15.5},
                                                          {"dot([[1, 2], [3, 4]], [x, y])[1]", 18},
                                                          {"grad([x*y, x^2])[0][1]", 2},
                                                          {"div([[x^2, y^2], [0, x*y]])[0]", 10},
                                                          {"curl([-y, x])", 2},
                                                          {"curl(x*y^2)[1]", -9},
                                                          {"cross([1, 2], [x, y])", -1},
                                                          {"laplacian(x^3*y)", 36},
                                                          {"trace(sym([[1, 2], [4, 8]]) + I)", 11},
                                                          {"transpose([[1, 2], [4, 8]])[0][1]", 4},
                                                          {"width*pi", 3 * pi}};
  for (const auto& [text, value] : cases)
    BOOST_TEST(value_at(parsed(text).entries[0], 2, 3) == value, text);
}

BOOST_AUTO_TEST_CASE(derivatives_match_differences) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const Expr e = parsed(random_expression(random, 3)).entries[0];
    const double difference = (value_at(e, 0.3 + 1e-5, 0.6) - value_at(e, 0.3 - 1e-5, 0.6)) / 2e-5;
    BOOST_TEST(std::abs(value_at(spatial_derivative(e, 0), 0.3, 0.6) - difference) <
               1e-7 * (1 + std::abs(difference)));
  }
}

BOOST_AUTO_TEST_CASE(intervals_hold_every_value) {
  std::mt19937 random(2);
  std::uniform_real_distribution<double> uniform(-2, 2);
  for (int trial = 0; trial < 500; ++trial) {
    const Expr e = parsed("if(x < y, 1, abs(x))*" + random_expression(random, 3)).entries[0];
    const double x = uniform(random);
    const double y = uniform(random);
    const double width = std::pow(10, uniform(random) - 2);
    const Interval range =
        problem::enclose(Tape({e}), {Interval(x, x + width), Interval(y, y + width)}, {}, {})[0];
    for (const double t : {0.0, 0.3, 1.0})
      BOOST_TEST(range.contains(value_at(e, x + t * width, y + (1 - t) * width)));
  }
  BOOST_TEST(!sqrt(Interval(-1e-300, 1)).is_finite());
  BOOST_TEST(!tanh(1.0 / Interval(-1, 1)).is_finite());
}

BOOST_AUTO_TEST_CASE(mistakes_are_named) {
  const std::vector<std::pair<std::string, std::string>> cases{{"widht", "Did you mean 'width'"},
                                                               {"sine(x)", "Did you mean 'sin'"},
                                                               {"2 x", "    2 x\n      ^"},
                                                               {"a", "a -> b -> a"},
                                                               {"x + [1, 2]", "a scalar and a vector of 2"},
                                                               {"[1, 2]*[1, 2]", "dot(a, b)"},
                                                               {"z", "no z in this 2D"},
                                                               {"u_t", "time derivative is not supported"},
                                                               {"log(-1)", "NaN"},
                                                               {"[1, 2][2]", "from 0 to 1"},
                                                               {"(x", "')'"},
                                                               {std::string(1000, '(') + "x", "nested"}};
  for (const auto& entry : cases)
    check_mentions(message_of([&] { parsed(entry.first); }), {"f:", entry.second});
}

BOOST_AUTO_TEST_SUITE_END()
