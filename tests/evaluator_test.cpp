// The graph builder and the evaluator. Derivatives are compared with those that the expression language takes
// symbolically, which shares no code with them, and with finite differences.

#include "expression/calculus.h"
#include "fixtures.h"
#include "forms/built_in_conditions.h"
#include "network/builder.h"
#include "network/dense_layers.h"

#include <boost/algorithm/string/replace.hpp>
#include <hwy/targets.h>

using namespace pinncheck;
using namespace pinncheck::testing;
using network::Activation, network::Function, network::GraphBuilder, network::Operands;

BOOST_AUTO_TEST_SUITE(evaluator_test)

/// Absolute, for two ways to compute a number of size 1 in some hundred operations.
constexpr double rounding = 1e-13;

std::shared_ptr<const network::Graph> shared(network::Graph graph) {
  return std::make_shared<const network::Graph>(std::move(graph));
}

using Layer = std::function<Operands(GraphBuilder&, const Operands&)>;

/// Compares `layer` of s = 0.7 x y + 0.3 x + 0.1, to order 4 in x and y, with the symbolic derivatives of
/// `formula` in s. At the points used, s lies between 0.1 and 2.1.
void compare_with_symbols(const Layer& layer, const std::string& formula) {
  // Relative, or absolute below 1. A fourth derivative sums terms that are far larger than itself.
  constexpr double tolerance = 1e-11;
  // More than the largest batch, and no multiple of a SIMD vector, so that padding is tested too.
  constexpr int n_points = 37;
  GraphBuilder builder(2);
  const Operands input = builder.input();
  const Operands s =
      builder.affine(builder.multiply({input[0]}, builder.affine({input[1]}, 0.7, 0.3)), 1, 0.1);
  const auto graph = shared(builder.finish(layer(builder, s)));
  Table points(2, n_points);
  for (int q = 0; q < n_points; ++q) {
    points[0][q] = 0.1 * q + 0.05;
    points[1][q] = std::cos(q) / 3;
  }
  const Table found = network::evaluate_at(graph, {partials_up_to(2, 4)}, points);
  Scope scope({.variables = {.space = 2}, .definitions = {{"s", {"0.7*x*y + 0.3*x + 0.1", ""}}}});
  const Table wanted = Tape(with_partials(scope.expression({formula, ""}).entries, 2, 4))
                           .run<double>(n_points, [&](const Symbol& symbol, double* row) {
                             std::copy_n(points[symbol.index], n_points, row);
                           });
  int n_close = 0;
  for (int row = 0; row < count_partials(2, 4); ++row)
    for (int q = 0; q < n_points; ++q)
      if (std::abs(found[row][q] - wanted[row][q]) / (1 + std::abs(wanted[row][q])) < tolerance)
        ++n_close;
  BOOST_TEST(n_close == count_partials(2, 4) * n_points,
             formula << " agrees in only " << n_close << " numbers");
}

/// Compares f(scale * s + shift) with `formula`, which calls that argument "@".
void compare_function(Function f, double scale, double shift, const std::string& formula,
                      double exponent = 0) {
  compare_with_symbols(
      [&](GraphBuilder& builder, const Operands& s) {
        return builder.apply(f, builder.affine(s, scale, shift), exponent);
      },
      boost::replace_all_copy(formula, "@", fmt::format("({}*s + ({}))", scale, shift)));
}

BOOST_AUTO_TEST_CASE(functions_match_symbolic_derivatives_on_every_instruction_set) {
  const std::map<Activation, std::string> activations{{Activation::tanh, "tanh(@)"},
                                                      {Activation::sin, "sin(@)"},
                                                      {Activation::sigmoid, "1/(1 + exp(-@))"},
                                                      {Activation::softplus, "log(1 + exp(@))"},
                                                      {Activation::silu, "@/(1 + exp(-@))"},
                                                      {Activation::elu, "if(@ > 0, @, exp(@) - 1)"},
                                                      {Activation::relu, "max(@, 0)"}};
  const auto targets = hwy::SupportedAndGeneratedTargets();
  BOOST_TEST_REQUIRE(!targets.empty());
  for (const auto target : targets) {
    hwy::SetSupportedTargetsForTest(target);
    // The shift gives the argument both signs.
    for (const auto& entry : activations)
      compare_with_symbols(
          [&](GraphBuilder& builder, const Operands& s) {
            return builder.activate(entry.first, builder.affine(s, 1, -0.5));
          },
          boost::replace_all_copy(entry.second, "@", "(s - 0.5)"));
    compare_function(Function::cos, 1, 0, "cos(@)");
    compare_function(Function::log, 1, 0, "log(@)");
    compare_function(Function::power, 1, 0, "@^-1.5", -1.5);
    compare_with_symbols([](GraphBuilder& builder,
                            const Operands& s) { return builder.divide(builder.apply(Function::exp, s), s); },
                         "exp(s)/s");
  }
  hwy::SetSupportedTargetsForTest(0);
}

BOOST_AUTO_TEST_CASE(inverse_and_hyperbolic_functions_match_their_formulas) {
  // The scale and the shift keep each argument within the function's domain.
  compare_function(Function::sinh, 0.5, -0.5, "(exp(@) - exp(-@))/2");
  compare_function(Function::cosh, 0.5, -0.5, "(exp(@) + exp(-@))/2");
  compare_function(Function::atan, 0.5, -0.5, "atan(@)");
  compare_function(Function::asin, 0.5, -0.5, "atan(@/sqrt(1 - @^2))");
  compare_function(Function::acos, 0.5, -0.5, "pi/2 - atan(@/sqrt(1 - @^2))");
  compare_function(Function::asinh, 0.5, -0.5, "log(@ + sqrt(@^2 + 1))");
  compare_function(Function::acosh, 0.5, 1.5, "log(@ + sqrt(@^2 - 1))");
  compare_function(Function::atanh, 0.5, -0.5, "log((1 + @)/(1 - @))/2");
}

BOOST_AUTO_TEST_CASE(each_order_is_the_difference_of_the_one_below) {
  // A central difference errs by h^2 / 6 times a derivative two orders higher, and by 1e-16 / h from
  // rounding. The tolerance leaves room for sixth derivatives of size 1e4.
  constexpr double h = 1e-5;
  constexpr double tolerance = 1e-6;
  const std::vector<Partial> partials = partials_up_to(3, 4);
  unsigned seed = 0;
  for (const std::string activation : {"tanh", "gelu", "gelu_tanh", "silu", "sin"}) {
    const network::Network network = random_network({3, 13, 7, 50, 2}, activation, ++seed);
    // The centre, then a step forward along each axis, then a step back.
    Table points(3, 7);
    for (int axis = 0; axis < 3; ++axis) {
      std::fill_n(points[axis], 7, 0.2 * axis - 0.1);
      points[axis][1 + axis] += h;
      points[axis][4 + axis] -= h;
    }
    const Table jets = network::evaluate_at(network.graph, {partials}, points);
    for (int k = 0; k < count_partials(3, 3); ++k)
      for (int axis = 0; axis < 3; ++axis) {
        const double difference = (jets[k][1 + axis] - jets[k][4 + axis]) / (2 * h);
        const double derivative = jets[partial_position(3, with_variable(partials[k], axis))][0];
        BOOST_TEST(std::abs(derivative - difference) < tolerance * (1 + std::abs(difference)));
      }
  }
}

BOOST_AUTO_TEST_CASE(a_combined_channel_is_the_weighted_sum) {
  const network::Network network = random_network({2, 9, 9, 1}, "silu", 5);
  Table point(2, 1);
  point[0][0] = 0.4;
  const Table full = network::evaluate_at(network.graph, {partials_up_to(2, 2)}, point);
  const double wanted = 2 * full[3][0] - full[4][0] + 3 * full[5][0];
  const auto channels = network::DerivativeSet::holding({}, {{{0, 0}, 2}, {{0, 1}, -1}, {{1, 1}, 3}});
  BOOST_TEST(channels.size() == 4);
  BOOST_TEST(std::abs(network::evaluate_at(network.graph, channels, point)[3][0] - wanted) < rounding);
}

BOOST_AUTO_TEST_CASE(huge_arguments_saturate) {
  GraphBuilder builder(1);
  const Operands x = builder.input();
  const Operands outputs{builder.activate(Activation::tanh, x)[0],
                         builder.activate(Activation::softplus, x)[0],
                         builder.activate(Activation::sin, x)[0]};
  Table points(1, 2);
  points[0][0] = 1e6;
  points[0][1] = -1e6;
  const Table jets = network::evaluate_at(shared(builder.finish(outputs)), {{{}, {0}}}, points);
  // For each function: its value at both points, and then its derivative.
  const std::vector<double> wanted{
      1, -1, 0, 0, 1e6, 0, 1, 0, std::sin(1e6), -std::sin(1e6), std::cos(1e6), std::cos(1e6)};
  BOOST_CHECK_EQUAL_COLLECTIONS(jets[0], jets[jets.rows()], wanted.begin(), wanted.end());
}

BOOST_AUTO_TEST_CASE(each_activation_has_its_name) {
  using enum Activation;
  const std::map<std::string, Activation> named{
      {"tanh", tanh},           {"sin", sin},           {"sigmoid", sigmoid}, {"silu", silu}, {"gelu", gelu},
      {"gelu_tanh", gelu_tanh}, {"softplus", softplus}, {"elu", elu},         {"relu", relu}};
  BOOST_TEST(named.size() == network::activation_names().size());
  for (const auto& [name, activation] : named) {
    BOOST_CHECK(network::parse_activation(name) == activation);
    BOOST_CHECK(network::name_of(activation) == name);
  }
  BOOST_CHECK(network::parse_activation("Swish") == silu);
  BOOST_CHECK(!network::parse_activation(""));
}

BOOST_AUTO_TEST_CASE(dense_layers_are_checked_and_chained) {
  const DenseLayer hidden{.n_inputs = 2, .n_outputs = 3, .weights = {1, 2, 3, 4, 5, 6}, .bias = {1, 0, -1}};
  const DenseLayer last{.n_inputs = 3, .n_outputs = 1, .weights = {1, -2, 3}};
  Table point(2, 1);
  point[0][0] = 0.5;
  point[1][0] = -0.25;
  const Table found =
      network::evaluate_at(shared(network::chain_dense_layers({hidden, last}, Activation::sin)), {}, point);
  BOOST_TEST(std::abs(found[0][0] - (std::sin(1) - 2 * std::sin(0.5) + 3 * std::sin(0))) < rounding);

  const auto error_of = [](const std::vector<DenseLayer>& layers) {
    return message_of([&] { network::chain_dense_layers(layers, Activation::tanh); });
  };
  check_mentions(error_of({}), {"at least one dense layer"});
  check_mentions(error_of({{.n_inputs = 0, .n_outputs = 1}}), {"layer 1", "at least one"});
  check_mentions(error_of({last, hidden}), {"layer 2", "order"});
  check_mentions(error_of({hidden, {3, 1, {1, 2}}}), {"layer 2", "2 weights"});
  check_mentions(error_of({hidden, {3, 1, {1, 2, 3}, {1, 2}}}), {"layer 2", "2 biases"});
  check_mentions(error_of({hidden, {3, 1, {1, NAN, 3}}}), {"layer 2", "NaN"});
}

BOOST_AUTO_TEST_CASE(derivatives_pass_through_the_transforms) {
  // The network is a sin(b), so with these transforms u = y d/dy (x^2 sin(x y)).
  GraphBuilder builder(2);
  const Operands input = builder.input();
  const network::Network network{
      "net",
      shared(builder.finish(builder.multiply({input[0]}, builder.activate(Activation::sin, {input[1]}))))};
  const std::string text = scalar_problem("-laplacian(u) = 0", {{"all", "u = 0"}});
  const forms::Formulation formulation =
      problem_of(text + "[network]\ninputs = ['x^2', 'x*y']\noutputs = { u = 'y*grad(out[0])[1]' }",
                 box_mesh(Cells::triangles, 1));
  const mesh::MappedPoints points =
      mesh::mapped_quadrature(formulation.coarse_mesh(), mesh::Subcell{0}, gauss(2));
  const Table found =
      problem::Formula(forms::checked_ansatz(formulation, network), formulation.problem.residuals())(points);
  const Table wanted =
      problem::Formula(formulas(formulation, {"y*x^3*cos(x*y)"}), formulation.problem.residuals())(points);
  BOOST_TEST_REQUIRE(points.size() == 4);
  for (int q = 0; q < points.size(); ++q)
    BOOST_TEST(std::abs(found[0][q] - wanted[0][q]) < rounding);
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
