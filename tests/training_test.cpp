#include "fixtures.h"
#include "forms/built_in_conditions.h"
#include "io/networks/network_file.h"
#include "io/networks/onnx_writer.h"
#include "network/reverse.h"
#include "numerics/dense.h"
#include "program.h"
#include "training/objective.h"
#include "training/trainer.h"

#include <hwy/targets.h>
#include <onnx/checker.h>

// The objective, the optimisers and the command `train`.

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(training_test)

/// A problem, and the network and loss whose derivatives are checked on it.
struct GradientCase {
  std::string problem_text;
  Cells cells;
  std::string activation;
  int sobolev_order = 0;
};

/// Compares the objective with the loss as `mean_squares` evaluates it, without reverse mode.
void check_derivatives(const GradientCase& test_case) {
  // Central differences with this step err by about 1e-10 times the third derivative, and 1e-11 by rounding.
  constexpr double step = 1e-5;
  // Both relative to the loss. The second is rounding alone, between two orders of summation.
  constexpr double difference_tolerance = 1e-6;
  constexpr double rounding_tolerance = 1e-11;

  const forms::Formulation formulation = problem_of(test_case.problem_text, box_mesh(test_case.cells, 4));
  const loss::Loss loss(formulation, test_case.sobolev_order);
  loss::Random random(1);
  const auto points = loss.draw(loss::Design::random, random);
  problem::Ansatz ansatz =
      training::untrained(formulation, {.widths = {7, 9}, .activation = test_case.activation});
  training::Objective objective(loss.terms, points, ansatz);
  // The biases start at zero, which could hide a fault.
  std::vector<double> parameters = network::parameters_of(*ansatz.graph);
  for (double& parameter : parameters)
    parameter += 0.2 * loss::uniform_number(random);
  const auto loss_with_shift = [&](int k, double shift) {
    std::vector<double> shifted = parameters;
    shifted.at(k) += shift;
    ansatz.graph = std::make_shared<const network::Graph>(network::with_parameters(*ansatz.graph, shifted));
    return loss::weighted_sum(loss, loss::mean_squares(loss, ansatz, points));
  };

  std::vector<double> gradient;
  const double value = objective.value_and_gradient(parameters, gradient);
  BOOST_TEST(std::abs(value / loss_with_shift(0, 0) - 1) < rounding_tolerance);
  Table jacobian;
  const std::vector<double> residuals = objective.residuals(parameters, jacobian);
  const std::vector<double> half_gradient = times(jacobian, residuals, Transpose::yes);
  // Every third parameter reaches the weights and biases of each layer, in a third of the time.
  for (int k = 0; k < count(parameters); k += 3) {
    const double difference = (loss_with_shift(k, step) - loss_with_shift(k, -step)) / (2 * step);
    BOOST_TEST(std::abs(gradient.at(k) - difference) < difference_tolerance * value,
               test_case.activation << " parameter " << k);
    BOOST_TEST(std::abs(gradient.at(k) - 2 * half_gradient.at(k)) < rounding_tolerance * value);
  }
}

BOOST_AUTO_TEST_CASE(gradient_and_jacobian_match_finite_differences) {
  TemporaryFolder folder;
  // Odd numbers of points leave a batch partly filled.
  const std::string loss_table =
      "[loss]\nresidual = { weight = 2, points = 21 }\nboundary = { weight = 3, points = 13 }\n";
  const std::string robin =
      scalar_problem("-laplacian(u) + u*u_x = 1", {{"left", "u = y"}, {"right", "u_x + u^2 = 1"}});
  const std::string data = folder.store("data.csv", "0.2,0.3,1\n0.9,0.5,-1\n").string();
  const std::vector<GradientCase> cases{
      {robin + loss_table + "data = { weight = 5, file = '" + data + "' }", Cells::triangles, "tanh"},
      {robin + loss_table + "[network]\ninputs = ['x*y', 'sin(y)', '2']\noutputs = { u = 'x*out[0]*out[1]' }",
       Cells::mixed, "silu", 1},
      {robin + loss_table, Cells::triangles, "sin", 2},
      {"periodic = [['left', 'right']]\n" + scalar_problem("-laplacian(u) + u = x", {}) + loss_table,
       Cells::quadrilaterals, "gelu"},
      {"fields = { v = 'vector' }\nequations = { v = 'div(sym(grad(v))) = [1, 0, x]' }\n" +
           boundaries({{"left", "v = 0"}}) + loss_table,
       Cells::hexahedra, "softplus"}};
  // Each instruction set has its kernels.
  const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  BOOST_TEST(!targets.empty());
  for (const int64_t target : targets) {
    hwy::SetSupportedTargetsForTest(target);
    std::ranges::for_each(cases, check_derivatives);
  }
  hwy::SetSupportedTargetsForTest(0);
}

BOOST_AUTO_TEST_CASE(the_boundary_term_takes_limits_from_inside) {
  // The factor is 0/0 at x = 0. It tends to 1 there, and is sin(1) at x = 1, so the data are met.
  const forms::Formulation formulation =
      problem_of(scalar_problem("u_xx = 0", {{"left", "u = 1"}, {"right", "u = sin(1)"}}) +
                     "[network]\noutputs = { u = 'sin(x)/x + x*(1 - x)*out[0]' }\n"
                     "[loss]\nresidual = { weight = 0, points = 2 }",
                 box_mesh(Cells::lines, 2));
  const loss::Loss loss(formulation);
  loss::Random random(1);
  const auto points = loss.draw(loss::Design::random, random);
  const problem::Ansatz ansatz = training::untrained(formulation, {.widths = {3}});
  training::Objective objective(loss.terms, points, ansatz);
  BOOST_TEST(objective.n_residuals() == 200);
  // The limit is right to 1e-10, where the plain value would be NaN.
  BOOST_TEST(loss::mean_squares(loss, ansatz, points).at(loss::TermKind::boundary) < 1e-20);
  std::vector<double> gradient;
  BOOST_TEST(objective.value_and_gradient(network::parameters_of(*ansatz.graph), gradient) < 1e-20);
}

BOOST_AUTO_TEST_CASE(only_a_condition_that_is_built_in_stops_the_training) {
  const auto refusal_with = [](const std::string& output) {
    const forms::Formulation formulation =
        problem_of(scalar_problem("-laplacian(u) = 1", {{"left", "u = 0"}}) + "[network]\noutputs = { u = '" +
                       output + "' }",
                   box_mesh(Cells::triangles, 2));
    return message_of([&] { training::untrained(formulation, {.widths = {5}}); });
  };
  BOOST_TEST(refusal_with("x*(y + out[1])") == "(nothing was thrown)");
  check_mentions(refusal_with("x*y*out[1]"), {"no condition on u is given on bottom,"});
}

BOOST_AUTO_TEST_CASE(each_optimizer_nears_the_solution) {
  const forms::Formulation formulation = problem_of(
      scalar_problem("u_xx = -pi^2*sin(pi*x)", {{"all", "u = 0"}}) +
          "[exact]\nu = 'sin(pi*x)'\n[loss]\nresidual = { points = 60 }\nboundary = { points = 2 }",
      box_mesh(Cells::lines, 2));
  const auto error_of = [&](const training::Recipe& recipe) {
    const problem::Ansatz ansatz = training::train_network(formulation, recipe).ansatz;
    const Expected<NormError> error = error_in(verification_of_ansatz(formulation, ansatz), Norm::c0);
    return error.value().value;
  };
  // The solution has the size 1. The bounds are empirical, and tell the three methods apart: Adam alone,
  // L-BFGS and Gauss-Newton.
  BOOST_TEST(error_of({.widths = {12, 12}, .adam_steps = 4000, .steps = 0}) < 1e-2);
  BOOST_TEST(error_of({.widths = {12, 12}, .optimizer = training::Optimizer::lbfgs, .steps = 500}) < 1e-3);
  BOOST_TEST(error_of({.widths = {12, 12}, .steps = 100}) < 1e-6);
}

BOOST_AUTO_TEST_CASE(the_file_is_valid_onnx_and_the_same_function) {
  const forms::Formulation formulation =
      problem_of(scalar_problem("laplacian(u) = 0", {{"all", "u = 0"}}), box_mesh(Cells::triangles, 2));
  TemporaryFolder folder;
  BOOST_TEST(training::smooth_activations().size() == 6);
  for (const std::string& activation : training::smooth_activations()) {
    const problem::Ansatz ansatz =
        training::untrained(formulation, {.widths = {5, 4}, .activation = activation});
    const std::string path = folder.store("a.onnx", io::to_onnx(*ansatz.graph)).string();
    BOOST_CHECK_NO_THROW(onnx::checker::check_model(path));
    const problem::Ansatz read_back = forms::checked_ansatz(formulation, io::read_network(path));
    const mesh::MappedPoints point = mesh::mapped_quadrature(formulation.coarse_mesh(), {}, gauss(1));
    // In per cent. The weights are stored exactly, so only the order of operations may differ.
    BOOST_CHECK_CLOSE(problem::Formula(read_back, {field(0)})(point)[0][0],
                      problem::Formula(ansatz, {field(0)})(point)[0][0], 1e-11);
  }
}

BOOST_AUTO_TEST_CASE(the_seed_alone_decides_and_transforms_apply_once) {
  TemporaryFolder folder;
  const std::string text = scalar_problem("u_xx = 2", {{"all", "u = 0"}}) +
                           "[geometry]\na = 'interval(0, 1)'\n" +
                           "[network]\ninputs = ['3*x']\noutputs = { u = 'x*(1 - x)*out[0]' }";
  const std::string problem = folder.store("a.toml", text).string();
  const auto trained_file = [&](const std::string& options) {
    const Run run = run_program(
        fmt::format("train {0} -o {0}.onnx --widths 8 --adam-steps 50 --steps 30 {1}", problem, options));
    BOOST_TEST(run.status == 0);
    return read_file(problem + ".onnx", "");
  };
  const std::string first = trained_file("--seed 1 --threads 1");
  BOOST_TEST((trained_file("--seed 1 --threads 2") == first));
  BOOST_TEST((trained_file("--seed 2") != first));
  // A transform that applied twice would make an error of the solution's size, 0.25.
  BOOST_TEST(run_program(fmt::format("verify {0} {0}.onnx --require c0.value=1e-4", problem)).status == 0);
}

BOOST_AUTO_TEST_CASE(a_loss_that_is_small_by_its_weights_gets_a_note) {
  TemporaryFolder folder;
  const std::string text =
      scalar_problem("-u_xx = 8e-6", {{"all", "u = 0"}}) + "[geometry]\na = 'interval(0, 1000)'";
  const std::string problem = folder.store("a.toml", text).string();
  check_mentions(
      run_program(fmt::format("train {0} -o {0}.onnx --widths 4 --adam-steps 100 --steps 0", problem)).err,
      {"hardly smaller", "--residual-weight 1e+12"});
}

BOOST_AUTO_TEST_CASE(an_interrupt_keeps_the_best_network) {
  const TemporaryFolder folder;
  const Run run = run_shell(fmt::format(
      "PINNCHECK_LOG=1 '{0}' train examples/poisson1d/problem.toml -o {1}/a.onnx --json --adam-steps 9999999 "
      "2>{1}/log & "
      "until grep -qs 'step 50,' {1}/log || ! kill -0 $!; do sleep 0.1; done; kill -TERM $!; wait $!",
      PROGRAM, folder.path().string()));
  BOOST_TEST(run.status == 0);
  BOOST_TEST(run.json().at("interrupted").get<bool>());
  BOOST_TEST(run.json().at("steps").get<int>() >= 50);
  BOOST_TEST(io::read_network(folder.path() / "a.onnx").graph->inputs() == 1);
}

BOOST_AUTO_TEST_CASE(gauss_newton_is_refused_beyond_its_memory) {
  // 1200 residuals and 2 * 600 + 601 * 600 + 601 parameters, in three matrices of doubles, are 10.4 GB.
  const forms::Formulation formulation =
      problem_of(scalar_problem("u_xx = 2", {{"all", "u = 0"}}), box_mesh(Cells::lines, 2));
  const training::Recipe recipe{.widths = {600, 600}, .optimizer = training::Optimizer::gauss_newton};
  check_mentions(message_of([&] { training::train_network(formulation, recipe); }),
                 {"10 GB", "1200 residuals", "362401 parameters", "lbfgs"});
}

BOOST_AUTO_TEST_CASE(bad_options_are_refused_before_any_work) {
  for (const auto& [options, words] : {std::pair{"-o a.toml", ".onnx"},
                                       {"-o README.md/a.onnx", "cannot write"},
                                       {"-o a.onnx --activation relu", "tanh"},
                                       {"-o a.onnx --widths 0", "--widths"},
                                       {"-o a.onnx --design sobel", "sobol"},
                                       {"-o a.onnx --points 1", "--points"},
                                       {"-o a.onnx --residual-weight 0 --boundary-weight 0", "zero"},
                                       {"-o a.onnx --learning-rate nan", "--learning-rate"}}) {
    const Run run = run_program(std::string("train examples/poisson1d/problem.toml ") + options);
    BOOST_TEST(run.status == 2, options);
    check_mentions(run.err, {words});
  }
  for (const auto& [table, words] : {std::pair{"residual = { point = 5 }", "points"},
                                     {"boundary = { weight = -1 }", "weight"},
                                     {"data = { weight = 1 }", "file"}})
    check_mentions(
        message_of([text = std::string("[loss]\n") + table] { io::parse_problem_file(text, "a.toml"); }),
        {"a.toml:2", words});
}

BOOST_AUTO_TEST_SUITE_END()
