#include "expression/calculus.h"
#include "fixtures.h"
#include "forms/built_in_conditions.h"
#include "network/builder.h"

#include <hwy/targets.h>

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(evaluator_test)

using Layer = std::function<network::Operands(network::GraphBuilder&, const network::Operands&)>;

/// Compares f(0.7 x y + 0.3 x + 0.1), to order 4, with the symbolic derivatives of `text` in s.
void compare_with_symbols(const Layer& layer, const std::string& text) {
  network::GraphBuilder builder(2);
  const network::Operands in = builder.input();
  const network::Operands s = builder.multiply({in[0]}, builder.affine({in[1]}, 0.7, 0.3));
  const auto graph =
      std::make_shared<const network::Graph>(builder.finish(layer(builder, builder.affine(s, 1, 0.1))));
  Table points(2, 37);
  for (int q = 0; q < 37; ++q) {
    points[0][q] = 0.1 * q + 0.05;
    points[1][q] = std::cos(q) / 3;
  }
  const Table found = network::evaluate_at(graph, {partials_up_to(2, 4)}, points);
  Scope scope({2, {}, {{"s", {"0.7*x*y + 0.3*x + 0.1", ""}}}});
  const Table wanted = Tape(with_partials(scope.expression({text, ""}).entries, 2, 4))
                           .run<double>(37, [&](const Symbol& symbol, double* row) {
                             std::copy_n(points[symbol.index], 37, row);
                           });
  double worst = 0;
  for (int i = 0; i < 15 * 37; ++i)
    worst = std::max(worst, std::abs(found[0][i] - wanted[0][i]) / (1 + std::abs(wanted[0][i])));
  BOOST_TEST(worst < 1e-11, text << " is off by " << worst);
}

BOOST_AUTO_TEST_CASE(functions_match_symbolic_derivatives_on_every_instruction_set) {
  const std::map<std::string, std::string> activations{{"tanh", "tanh(t)"},
                                                       {"sin", "sin(t)"},
                                                       {"sigmoid", "1/(1 + exp(-t))"},
                                                       {"softplus", "log(1 + exp(t))"},
                                                       {"silu", "t/(1 + exp(-t))"},
                                                       {"elu", "if(t > 0, t, exp(t) - 1)"},
                                                       {"relu", "max(t, 0)"}};
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const auto& entry : activations) {
      std::string text = entry.second;
      for (auto at = text.size(); at-- > 0;)
        if (text[at] == 't' && text.compare(at, 4, "tanh") != 0)
          text.replace(at, 1, "(s - 0.5)");
      compare_with_symbols(
          [&](network::GraphBuilder& b, const network::Operands& s) {
            return b.activate(entry.first, b.affine(s, 1, -0.5));
          },
          text);
    }
    compare_with_symbols([](network::GraphBuilder& b,
                            const network::Operands& s) { return b.apply(network::Function::cos, s); },
                         "cos(s)");
    compare_with_symbols([](network::GraphBuilder& b,
                            const network::Operands& s) { return b.apply(network::Function::log, s); },
                         "log(s)");
    compare_with_symbols(
        [](network::GraphBuilder& b, const network::Operands& s) {
          return b.apply(network::Function::power, s, -1.5);
        },
        "s^-1.5");
    compare_with_symbols(
        [](network::GraphBuilder& b, const network::Operands& s) {
          return b.divide(b.apply(network::Function::exp, s), s);
        },
        "exp(s)/s");
  }
  hwy::SetSupportedTargetsForTest(0);
}

BOOST_AUTO_TEST_CASE(inverse_and_hyperbolic_functions_match_their_formulas) {
  // Each is applied to 0.5 s + shift, which its formula calls "@".
  const std::vector<std::tuple<network::Function, double, std::string>> cases{
      {network::Function::sinh, -0.5, "(exp(@) - exp(-@))/2"},
      {network::Function::cosh, -0.5, "(exp(@) + exp(-@))/2"},
      {network::Function::atan, -0.5, "atan(@)"},
      {network::Function::asin, -0.5, "atan(@/sqrt(1 - @^2))"},
      {network::Function::acos, -0.5, "pi/2 - atan(@/sqrt(1 - @^2))"},
      {network::Function::asinh, -0.5, "log(@ + sqrt(@^2 + 1))"},
      {network::Function::acosh, 1.5, "log(@ + sqrt(@^2 - 1))"},
      {network::Function::atanh, -0.5, "log((1 + @)/(1 - @))/2"}};
  for (const auto& entry : cases) {
    const double shift = std::get<1>(entry);
    std::string text;
    for (const char c : std::get<2>(entry))
      text += c == '@' ? fmt::format("(0.5*s + ({}))", shift) : std::string(1, c);
    compare_with_symbols(
        [&](network::GraphBuilder& b, const network::Operands& s) {
          return b.apply(std::get<0>(entry), b.affine(s, 0.5, shift));
        },
        text);
  }
}

BOOST_AUTO_TEST_CASE(each_order_is_the_difference_of_the_one_below) {
  const std::vector<Partial> partials = partials_up_to(3, 4);
  unsigned seed = 0;
  for (const std::string activation : {"tanh", "gelu", "gelu_tanh", "silu", "sin"}) {
    const network::Network network = random_network({3, 13, 7, 50, 2}, activation, ++seed);
    Table points(3, 7);
    for (int axis = 0; axis < 3; ++axis) {
      std::fill_n(points[axis], 7, 0.2 * axis - 0.1);
      points[axis][1 + axis] += 1e-5;
      points[axis][4 + axis] -= 1e-5;
    }
    const Table jets = network::evaluate_at(network.graph, {partials}, points);
    for (int k = 0; k < count_partials(3, 3); ++k)
      for (int axis = 0; axis < 3; ++axis) {
        const double difference = (jets[k][1 + axis] - jets[k][4 + axis]) / 2e-5;
        BOOST_TEST(std::abs(jets[partial_position(3, with_variable(partials[k], axis))][0] - difference) <
                   1e-6 * (1 + std::abs(difference)));
      }
  }
}

BOOST_AUTO_TEST_CASE(a_combined_channel_is_the_weighted_sum) {
  const network::Network network = random_network({2, 9, 9, 1}, "silu", 5);
  Table point(2, 1);
  point[0][0] = 0.4;
  const Table full = network::evaluate_at(network.graph, {partials_up_to(2, 2)}, point);
  const network::DerivativeSet few =
      network::DerivativeSet::holding({}, {{{0, 0}, 2}, {{0, 1}, -1}, {{1, 1}, 3}});
  BOOST_TEST(few.size() == 4);
  BOOST_TEST(std::abs(network::evaluate_at(network.graph, few, point)[3][0] -
                      (2 * full[3][0] - full[4][0] + 3 * full[5][0])) < 1e-13);
}

BOOST_AUTO_TEST_CASE(huge_arguments_saturate) {
  network::GraphBuilder builder(1);
  const network::Operands x = builder.input();
  const network::Operands outputs{builder.activate("tanh", x)[0], builder.activate("softplus", x)[0],
                                  builder.activate("sin", x)[0]};
  Table points(1, 2);
  points[0][0] = 1e6;
  points[0][1] = -1e6;
  const Table jets = network::evaluate_at(std::make_shared<const network::Graph>(builder.finish(outputs)),
                                          {{{}, {0}}}, points);
  const std::vector<double> wanted{
      1, -1, 0, 0, 1e6, 0, 1, 0, std::sin(1e6), -std::sin(1e6), std::cos(1e6), std::cos(1e6)};
  BOOST_CHECK_EQUAL_COLLECTIONS(jets[0], jets[6], wanted.begin(), wanted.end());
}

BOOST_AUTO_TEST_CASE(derivatives_pass_through_the_transforms) {
  network::GraphBuilder builder(2);
  const network::Operands in = builder.input();
  const network::Network network{"net", std::make_shared<const network::Graph>(builder.finish(
                                            builder.multiply({in[0]}, builder.activate("sin", {in[1]}))))};
  const std::string text = scalar_problem("-laplacian(u) = 0", {{"all", "u = 0"}});
  const forms::Formulation formulation =
      problem_of(text + "[network]\ninputs = ['x^2', 'x*y']\noutputs = { u = 'y*grad(out[0])[1]' }",
                 box_mesh(Cells::triangles, 1));
  const mesh::MappedPoints at =
      mesh::mapped_quadrature(formulation.coarse_mesh(), mesh::Subcell{0}, gauss(2));
  const Table found =
      problem::Formula(forms::checked_ansatz(formulation, network), formulation.problem.residuals())(at);
  const Table wanted =
      problem::Formula(formulas(formulation, {"y*x^3*cos(x*y)"}), formulation.problem.residuals())(at);
  for (int q = 0; q < at.size(); ++q)
    BOOST_TEST(std::abs(found[0][q] - wanted[0][q]) < 1e-13);
  check_mentions(
      message_of([&] { forms::checked_ansatz(problem_of(text, box_mesh(Cells::lines, 2)), network); }),
      {"takes 2 inputs", "gives it 1"});
  check_mentions(
      message_of([&] {
        forms::checked_ansatz(problem_of(text, box_mesh(Cells::mixed, 2)), random_network({2, 3}, "", 1));
      }),
      {"3 outputs", "1 component"});
}

BOOST_AUTO_TEST_SUITE_END()
