#include "expression/calculus.h"
#include "expression/printer.h"
#include "expression/steps.h"
#include "fixtures.h"
#include "problem/enclose.h"

#include <atomic>
#include <thread>

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(expression_test)

/// A scalar expression in 2D, with a field u, a definition `width`, and two that form a cycle.
Expr parsed(const std::string& text) {
  Scope scope({.variables = {.space = 2},
               .fields = {{"u"}},
               .definitions = {{"a", {"b + 1", "f:1"}}, {"b", {"2*a", "f:2"}}, {"width", {"3", "f:3"}}}});
  return scope.expression({text, "f:9"}).entries.at(0);
}

double value_at(Expr expression, double x, double y) {
  return values_at(Tape({expression}), Point(x, y, 0)).at(0);
}

/// A random formula in x and y that is smooth and finite everywhere.
std::string random_expression(std::mt19937& random, int depth) {
  const std::vector<std::string> atoms{"x", "y", "0.7", "(x*y)"};
  const std::vector<std::string> patterns{"({} + {})",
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
    return atoms[random() % atoms.size()];
  const std::string left = random_expression(random, depth - 1);
  const std::string right = random_expression(random, depth - 1);
  return fmt::format(fmt::runtime(patterns[random() % patterns.size()]), left, right);
}

BOOST_AUTO_TEST_CASE(texts_have_their_usual_values) {
  // At x = 2 and y = 3. No step rounds but the last one of 3 pi, so the values must be equal.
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
    BOOST_TEST(value_at(parsed(text), 2, 3) == value, text);
}

BOOST_AUTO_TEST_CASE(further_functions_and_subscripts_have_their_values) {
  Scope scope({.variables = {.space = 2},
               .definitions = {{"k", {"x^2*y", "f:1"}}, {"m", {"[[x, 1], [y, 4]]", "f:2"}}},
               .ranges = {{0, 5}, {0, 5}}});
  // At x = 2 and y = 3.
  const std::vector<std::pair<std::string, double>> cases{{"k_x + k_xxy", 14},
                                                          {"m[1, 0]_y + (x*k)_x", 37},
                                                          {"inner(m, m)", 30},
                                                          {"outer([x, 1], [1, y])[0, 1]", 6},
                                                          {"norm([x + 2, y])", 5},
                                                          {"det(m)", 5},
                                                          {"inv(m)[1, 0]", -0.6},
                                                          {"pow(x, y)", 8},
                                                          {"sign(x - y) + 2*sign(y)", 1},
                                                          {"floor(x - y/2) + floor(-y/2)", -2},
                                                          {"mod(-x, 0.75)", 0.25},
                                                          {"erf(x/4)", 0.5204998778130465},
                                                          {"asin(x/4)", pi / 6},
                                                          {"acos(-x/4)", 2 * pi / 3},
                                                          {"asin(x/4)_x", 1 / std::sqrt(12)}};
  for (const auto& [text, value] : cases)
    BOOST_TEST(std::abs(value_at(scope.expression({text, "f:9"}).entries.at(0), 2, 3) - value) < 1e-14, text);
}

BOOST_AUTO_TEST_CASE(what_is_out_of_scope_is_named) {
  for (const std::string text : {"integral(u)", "caputo(u, 0.5)"})
    check_mentions(message_of([&] { parsed(text); }), {"out of scope"});
}

BOOST_AUTO_TEST_CASE(derivatives_match_differences) {
  // A central difference is off by h^2 f''' / 6 + epsilon f / h. This h makes both terms about 1e-11, and the
  // tolerance leaves room for the third derivatives of nested functions.
  constexpr double h = 1e-5;
  constexpr double tolerance = 1e-7;
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const std::string text = random_expression(random, 3);
    const Expr f = parsed(text);
    const double difference = (value_at(f, 0.3 + h, 0.6) - value_at(f, 0.3 - h, 0.6)) / (2 * h);
    const double derivative = value_at(spatial_derivative(f, 0), 0.3, 0.6);
    BOOST_TEST(std::abs(derivative - difference) < tolerance * (1 + std::abs(difference)), text);
  }
}

BOOST_AUTO_TEST_CASE(intervals_hold_every_value) {
  std::mt19937 random(2);
  std::uniform_real_distribution<double> distribution(-2, 2);
  for (int trial = 0; trial < 500; ++trial) {
    const std::string text = "if(x < y, 1, abs(x))*" + random_expression(random, 3);
    const Expr f = parsed(text);
    const double x = distribution(random);
    const double y = distribution(random);
    const double width = std::pow(10, distribution(random) - 2);
    const Interval range =
        problem::enclose(Tape({f}), {Interval(x, x + width), Interval(y, y + width)}, {}, {}).at(0);
    // The whole real line would hold every value too.
    BOOST_TEST(range.is_finite(), text);
    for (const double t : {0.0, 0.3, 1.0})
      BOOST_TEST(range.contains(value_at(f, x + t * width, y + (1 - t) * width)), text);
  }
}

BOOST_AUTO_TEST_CASE(an_interval_is_unbounded_where_a_value_may_be_undefined) {
  BOOST_TEST(!sqrt(Interval(-1e-300, 1)).is_finite());
  BOOST_TEST(!tanh(1.0 / Interval(-1, 1)).is_finite());
}

BOOST_AUTO_TEST_CASE(mistakes_are_named) {
  struct Mistake {
    std::string text;
    std::string part_of_message;
  };
  const std::vector<Mistake> mistakes{{"widht", "Did you mean 'width'"},
                                      {"sine(x)", "Did you mean 'sin'"},
                                      {"2 x", "    2 x\n      ^"},
                                      {"a", "a -> b -> a"},
                                      {"x + [1, 2]", "a scalar and a vector of 2"},
                                      {"[1, 2]*[1, 2]", "dot(a, b)"},
                                      {"z", "no z in this 2D"},
                                      {"u_t", "needs a time interval"},
                                      {"log(-1)", "NaN"},
                                      {"[1, 2][2]", "from 0 to 1"},
                                      {"(x", "')'"},
                                      {std::string(1000, '(') + "x", "nested"}};
  for (const Mistake& mistake : mistakes)
    check_mentions(message_of([&] { parsed(mistake.text); }), {"f:", mistake.part_of_message});
}

BOOST_AUTO_TEST_CASE(nested_chains_of_comparisons_cannot_exhaust_the_memory) {
  // Each level has twice the terms of the one within it, and five more: 6 * 2^n - 5 at depth n.
  const auto nested_chain = [](int depth) {
    SourceText source{"x", "f:9"};
    for (int level = 0; level < depth; ++level)
      source.text = "0 < (" + source.text + ") < 1";
    return source;
  };
  BOOST_TEST(parse_expression(nested_chain(10)).size() == 6 * 1024 - 5);
  check_mentions(message_of([&] { parse_expression(nested_chain(18)); }), {"f:9", "too long"});
}

BOOST_AUTO_TEST_CASE(time_is_the_variable_after_space) {
  const Vocabulary vocabulary{.variables = {.space = 1, .has_time = true}, .fields = {{"u"}}};
  const auto in_x_and_t = [&](const std::string& text) {
    return expanded(Scope(vocabulary).expression({text, "f:9"}).entries.at(0));
  };
  BOOST_CHECK(in_x_and_t("u_tx") == field(0, {0, 1}));
  BOOST_CHECK(in_x_and_t("laplacian(u)") == field(0, {0, 0}));
  BOOST_TEST(to_text(total_derivative(in_x_and_t("t*u_x"), {1}), vocabulary) == "u_x + t*u_xt");
  BOOST_TEST(to_text(-(-0.1 * field(0)), vocabulary) == "0.1*u");
  BOOST_TEST(!is_step(in_x_and_t("x < t")));
  check_mentions(message_of([&] { in_x_and_t("u_y"); }), {"no y in this 1D"});
  check_mentions(message_of([&] { parsed("t"); }), {"unknown name 't'"});
}

BOOST_AUTO_TEST_CASE(an_interval_is_unbounded_for_a_symbol_that_has_no_range) {
  for (const Symbol::Kind kind : {Symbol::Kind::time, Symbol::Kind::parameter, Symbol::Kind::test_function})
    BOOST_TEST(!problem::enclose(Tape({Expr(Symbol{kind})}), {}, {}, {}).at(0).is_finite());
}

BOOST_AUTO_TEST_CASE(nodes_are_freed_with_their_last_use) {
  const std::size_t n_before = count_living_nodes();
  {
    const Tape tape(with_partials({parsed("sin(1.2345*x)*exp(y/6.789)")}, 2, 3));
    BOOST_TEST(count_living_nodes() > n_before);
    BOOST_TEST(values_at(tape, Point()).at(1) == 1.2345);
  }
  BOOST_TEST(count_living_nodes() == n_before);
}

BOOST_AUTO_TEST_CASE(freeing_a_long_sum_does_not_overflow_the_stack) {
  const std::size_t n_before = count_living_nodes();
  {
    const Expr x = coordinate(0);
    Expr sum;
    for (int k = 0; k < 300'000; ++k)
      sum = sum + x;
  }
  BOOST_TEST(count_living_nodes() == n_before);
}

BOOST_AUTO_TEST_CASE(a_key_is_found_by_an_expression_that_is_made_again) {
  const ExprMap<Expr> replacements{{parsed("x < 0.4321"), 7.0}};
  BOOST_TEST(replaced(parsed("2*(x < 0.4321)"), replacements).is(14));
}

BOOST_AUTO_TEST_CASE(threads_share_nodes_while_they_make_and_free_them) {
  const std::size_t n_before = count_living_nodes();
  std::atomic<int> n_wrong = 0;
  // All threads use the same few expressions, so that one often asks for a node that another is freeing.
  const auto make_and_free = [&] {
    for (int trial = 0; trial < 2000; ++trial) {
      const double factor = 2.5 + trial % 3;
      const auto wave = [&] { return call(Op::sin, factor * coordinate(0)); };
      const Expr first = wave();
      if (first != wave() || value_at(spatial_derivative(first, 0), 0, 0) != factor)
        ++n_wrong;
    }
  };
  std::vector<std::thread> threads;
  for (int k = 0; k < 4; ++k)
    threads.emplace_back(make_and_free);
  for (std::thread& thread : threads)
    thread.join();
  BOOST_TEST(n_wrong.load() == 0);
  BOOST_TEST(count_living_nodes() == n_before);
}

BOOST_AUTO_TEST_SUITE_END()
