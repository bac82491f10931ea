#include "expression/calculus.h"
#include "fixtures.h"
#include "network/builder.h"
#include "program.h"
#include "proof/certificate.h"
#include "proof/taylor_arithmetic.h"

#include <boost/multiprecision/cpp_bin_float.hpp>

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(certify_test)

using Exact =
    boost::multiprecision::number<boost::multiprecision::cpp_bin_float<50>, boost::multiprecision::et_off>;
using Kind = Elementary::Kind;

Exact polynomial_at(const TaylorModel& model, const Exact& s, const Exact& t) {
  Exact sum = model.coefficients[0];
  for (int i = 1; i < model.size(); ++i)
    sum += model.coefficients[i] * pow(s, model.monomials->exponents[i][0]) *
           pow(t, model.monomials->exponents[i][1]);
  return sum;
}

/// The function must lie within the remainder of the polynomial, and within the range, at corners and inside.
void check_holds(const TaylorModel& model, const std::function<Exact(const Exact&, const Exact&)>& f,
                 const std::string& what) {
  for (const auto& [s, t] : {std::pair<double, double>{-1, -1}, {1, 1}, {1, -1}, {0, 0}, {0.37, -0.81}}) {
    const Exact value = f(s, t);
    const bool holds =
        std::isinf(model.remainder) ||
        (abs(value - polynomial_at(model, s, t)) <= model.remainder + Exact(1e-28) &&
         value >= model.range().lower - Exact(1e-28) && value <= model.range().upper + Exact(1e-28));
    BOOST_TEST(holds, what << " is " << static_cast<double>(value) << ", outside [" << model.range().lower
                           << ", " << model.range().upper << "]");
  }
}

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
  for (int trial = 0; trial < 40; ++trial) {
    const Monomials& monomials = Monomials::of(2, 2 + trial % 5);
    const double width = std::pow(10, -0.3 - 0.25 * trial);
    const std::array<double, 2> centre{trial % 4 == 0 ? width / 3 : 2 * uniform(random),
                                       1.6 + uniform(random)};
    const TaylorModel s = TaylorModel::variable(monomials, 0);
    const TaylorModel t = TaylorModel::variable(monomials, 1);
    const std::array<TaylorModel, 2> models{centre[0] + width * s, centre[1] + width * (s * t)};
    for (const std::string& text : texts) {
      const Tape tape(Scope({2}).expression({text, ""}).entries);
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
      if (trial > 15 && trial % 4 != 0)
        BOOST_TEST(model.remainder < 1e-8 * (1 + model.weight()), text);
    }
  }
}

/// The evaluator's program for a perceptron, in 50 digits.
Exact exact_output(const Program& program, const Exact& x, const Exact& y) {
  std::vector<std::vector<Exact>> results{{x, y}};
  for (auto step = program.steps.begin() + 1; step != program.steps.end(); ++step) {
    const std::vector<Exact> in = results[step->sources[0]];
    std::vector<Exact> out(step->width);
    for (int i = 0; i < step->width; ++i) {
      if (step->kind == Step::Kind::dense)
        out[i] = std::inner_product(in.begin(), in.end(), step->weights.begin() + i * count(in),
                                    Exact(step->bias[i]));
      else if (step->kind == Step::Kind::affine)
        out[i] = step->weights[i] * in[i] + step->bias[i];
      else if (step->kind == Step::Kind::multiply)
        out[i] = in[i] * results[step->sources[1]][i];
      else if (step->function == Function::tanh || step->function == Function::sin)
        out[i] = step->function == Function::tanh ? tanh(in[i]) : sin(in[i]);
      else if (step->function == Function::erf)
        out[i] = erf(in[i]);
      else
        out[i] = step->function == Function::sigmoid ? 1 / (1 + exp(-in[i])) : log(1 + exp(in[i]));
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
      const Network network = random_network({2, 6, 5, 1}, activation, ++seed, 2);
      const EnclosedNetwork enclosed(network.program, Channels::holding({{0, 0}}));
      const auto models = enclosed({0.3 + width * TaylorModel::variable(monomials, 0), 1.0, 0.0,
                                    width * TaylorModel::variable(monomials, 1), 0.0, 0.0});
      const auto value = [&](const Exact& x, const Exact& t) {
        return exact_output(*network.program, x, width * t);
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
      if (width < 1e-3)
        BOOST_TEST(models[2].remainder < 1e-11);
    }
}

Problem poisson(const std::string& load, Cells cells = Cells::triangles) {
  return problem_of(scalar_problem("-laplacian(u) = " + load, {{"all", "u = 0"}}), box_mesh(cells, 2));
}

void check_encloses(const Enclosure& found, double truth, double ratio = 1.05) {
  BOOST_TEST((found.lower <= truth * (1 + 1e-9) && truth * (1 - 1e-9) <= found.upper &&
              found.upper <= ratio * found.lower),
             "[" << found.lower << ", " << found.upper << "] for " << truth);
}

BOOST_AUTO_TEST_CASE(a_bump_too_narrow_for_sampling_is_caught) {
  // exp(-r^2 / w^2), whose Laplacian is largest at its centre: 4 / w^2. It covers 3e-10 of the square.
  Builder builder(2);
  const Picks offset = builder.add(builder.input(), {constant_pick(-0.6137), constant_pick(-0.2719)});
  const Picks bump =
      builder.apply(Function::exp, builder.dense(builder.multiply(offset, offset), {-1e10, -1e10}));
  const Problem problem = poisson("0");
  const Certificate found = certify_network(
      problem, network_ansatz(problem, {"bump", std::make_shared<const Program>(builder.finish(bump))}), 1.05,
      600);
  check_encloses(found.residual, 4e10);
  BOOST_TEST(found.uniform_error.upper >= 1);
}

BOOST_AUTO_TEST_CASE(a_deep_network_with_a_steep_front) {
  const Problem problem = problem_of(scalar_problem("-laplacian(u) = 1", {{"all", "u = 0"}}) +
                                         "[network]\ninputs = ['tanh(30*(x - 0.4 - y/5))', 'y']",
                                     box_mesh(Cells::quadrilaterals, 4));
  const Ansatz ansatz =
      network_ansatz(problem, random_network({2, 20, 20, 20, 20, 20, 20, 20, 20, 1}, "tanh", 9));
  const Residuals sampled = measure_residuals(problem, {}, ansatz, all_boxes(problem.domain));
  const EnclosedFormula formula(ansatz, problem.residuals());
  check_encloses(enclose_supremum(problem.domain, all_boxes(problem.domain), formula, {1.05}),
                 sampled.interior.max.value());
}

BOOST_AUTO_TEST_CASE(circles_are_exact) {
  const Problem problem = make_problem(
      parse_problem_file(scalar_problem("-laplacian(u) = 4", {{"all", "u = 0"}}) +
                             "checks = ['dot(grad(u), n) = -2']\n[geometry]\na = 'disk([0, 0], 1)'",
                         "disk.toml"));
  // The error is 0.001 (1 - r^2), for which the bound is sharp.
  const Certificate found = certify_network(problem, formulas(problem, {"1.001*(1 - x^2 - y^2)"}), 1.01, 600);
  check_encloses(found.boundary, 0.002, 1.01);
  BOOST_TEST((found.uniform_error.upper >= 0.001 && found.uniform_error.upper < 0.00103),
             found.uniform_error.upper);
}

BOOST_AUTO_TEST_CASE(the_uniform_bound_is_sharp_on_the_interval) {
  const Problem problem = poisson("1", Cells::lines);
  const Certificate found = certify_network(problem, formulas(problem, {"-0.01"}), 1.01, 600);
  check_encloses(found.uniform_error, 0.135, 14);
  BOOST_CHECK_CLOSE(found.uniform_error.upper, 0.135, 1e-6);
}

BOOST_AUTO_TEST_CASE(what_the_residual_cannot_see_is_not_certified) {
  const std::vector<std::array<std::string, 3>> cases{
      {"div(if(x < 0.5, 1, 10)*grad(u)) = 0", "x", "may jump"},
      {"u_xx = 0", "max(0, 2*x - 1)", "branches"},
      {"-u_xx - 9*u = -9*x", "x", "may be negative"},
      {"-u_xx + 40*(x - 0.5)*(u_x - 1) = 0", "x", "may be negative"}};
  for (const auto& [equation, network, reason] : cases) {
    const Problem problem =
        problem_of(scalar_problem(equation, {{"all", "u = x"}}), box_mesh(Cells::lines, 2));
    const Certificate found = certify_network(problem, formulas(problem, {network}), 1.02, 600);
    BOOST_TEST(found.residual.upper < 1e-9);
    BOOST_TEST(std::isinf(found.uniform_error.upper));
    check_mentions(joined(found.warnings), {reason});
  }
}

BOOST_AUTO_TEST_CASE(jumps_are_taken_apart_and_poles_have_no_bound) {
  const Problem jumping =
      problem_of(scalar_problem("div(k*grad(u)) = 2*k", {{"all", "u = 0"}}, "k = 'if(x + y < 0.7, 1, 10)'"),
                 box_mesh(Cells::triangles, 2));
  check_encloses(certify_network(jumping, formulas(jumping, {"1.01*x^2"}), 1.02, 600).residual, 0.2);
  const Problem pole = poisson("1/(x^2 + y^2)^0.25");
  BOOST_TEST(std::isinf(certify_network(pole, formulas(pole, {"0"}), 1.02, 600).residual.upper));
}

BOOST_AUTO_TEST_CASE(the_examples_are_enclosed) {
  const auto known = nlohmann::json::parse(read_file(PROJECT_FOLDER "/examples/true_errors.json", ""));
  for (const auto& [name, ranks] : {std::pair{"poisson1d", 1}, {"overfit", 2}, {"maxwell", 1}}) {
    const auto found = run_program("certify --json " + example(name), ranks).json();
    for (const std::string group : {"residual", "boundary"})
      check_encloses({found[group + "_sup"]["lower"].get<double>() * (1 - 1e-6),
                      found[group + "_sup"]["upper"].get<double>() * (1 + 1e-6)},
                     known[name][group]["max"]);
    if (known[name]["errors"].contains("u"))
      check_encloses({found["c0_error"]["lower"].get<double>() * (1 - 1e-6), found["c0_error"]["upper"]},
                     known[name]["errors"]["u"]["c0"], 100);
  }
  for (const auto& [requirement, status] :
       {std::pair{"c0_error=1", 0}, {"residual_sup=1e-9", 1}, {"energy_error=1", 3}, {"l2=1", 2}})
    BOOST_TEST(
        run_program(fmt::format("certify {} --require {}", example("poisson1d"), requirement)).status ==
        status);
}

BOOST_AUTO_TEST_SUITE_END()
