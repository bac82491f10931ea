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

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(training_test)

struct Setting {
  std::string text;
  Cells cells;
  std::string activation;
  int order = 0;
};

BOOST_AUTO_TEST_CASE(gradient_and_jacobian_match_finite_differences) {
  TemporaryFolder folder;
  const std::string points =
      "[loss]\nresidual = { weight = 2, points = 21 }\nboundary = { weight = 3, points = 13 }\n";
  const std::string robin =
      scalar_problem("-laplacian(u) + u*u_x = 1", {{"left", "u = y"}, {"right", "u_x + u^2 = 1"}});
  const std::string data = folder.store("data.csv", "0.2,0.3,1\n0.9,0.5,-1\n").string();
  const std::vector<Setting> settings{
      {robin + points + "data = { weight = 5, file = '" + data + "' }", Cells::triangles, "tanh"},
      {robin + points + "[network]\ninputs = ['x*y', 'sin(y)', '2']\noutputs = { u = 'x*out[0]*out[1]' }",
       Cells::mixed, "silu", 1},
      {robin + points, Cells::triangles, "sin", 2},
      {"periodic = [['left', 'right']]\n" + scalar_problem("-laplacian(u) + u = x", {}) + points,
       Cells::quadrilaterals, "gelu"},
      {"fields = { v = 'vector' }\nequations = { v = 'div(sym(grad(v))) = [1, 0, x]' }\n" +
           boundaries({{"left", "v = 0"}}) + points,
       Cells::hexahedra, "softplus"}};
  for (const int64_t target : hwy::SupportedAndGeneratedTargets())
    for (const auto& [text, cells, activation, order] : settings) {
      hwy::SetSupportedTargetsForTest(target);
      const forms::Formulation formulation = problem_of(text, box_mesh(cells, 4));
      const loss::Loss loss(formulation, order);
      loss::Random random(1);
      const auto drawn = loss.draw(loss::Design::random, random);
      problem::Ansatz ansatz = training::untrained(formulation, {{7, 9}, activation});
      training::Objective objective(loss.terms, drawn, ansatz);
      std::vector<double> x = network::parameters_of(*ansatz.graph);
      for (double& weight : x)
        weight += 0.2 * loss::uniform_number(random);
      const auto loss_at = [&](const std::vector<double>& at) {
        ansatz.graph = std::make_shared<const network::Graph>(network::with_parameters(*ansatz.graph, at));
        return loss::weighted_sum(loss, loss::mean_squares(loss, ansatz, drawn));
      };
      std::vector<double> slopes;
      const double value = objective.gradient(x, slopes);
      BOOST_CHECK_CLOSE(value, loss_at(x), 1e-9);
      Table jacobian;
      const std::vector<double> residuals = objective.residuals(x, jacobian);
      const std::vector<double> halves = times(jacobian, residuals, true);
      for (int k = 0; k < count(x); k += 3) {
        std::array<std::vector<double>, 2> moved{x, x};
        moved[0][k] += 1e-5;
        moved[1][k] -= 1e-5;
        BOOST_TEST(std::abs(slopes[k] - (loss_at(moved[0]) - loss_at(moved[1])) / 2e-5) < 1e-6 * value,
                   activation << " parameter " << k);
        BOOST_TEST(std::abs(slopes[k] - 2 * halves[k]) < 1e-11 * value);
      }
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
  const auto drawn = loss.draw(loss::Design::random, random);
  const problem::Ansatz ansatz = training::untrained(formulation, {{3}, "tanh"});
  BOOST_TEST(loss::mean_squares(loss, ansatz, drawn)[loss::Loss::boundary] < 1e-20);
  std::vector<double> slopes;
  BOOST_TEST(
      training::Objective(loss.terms, drawn, ansatz).gradient(network::parameters_of(*ansatz.graph), slopes) <
      1e-20);
}

BOOST_AUTO_TEST_CASE(only_a_condition_that_is_built_in_stops_the_training) {
  const auto refusal_with = [](const std::string& output) {
    const forms::Formulation formulation =
        problem_of(scalar_problem("-laplacian(u) = 1", {{"left", "u = 0"}}) + "[network]\noutputs = { u = '" +
                       output + "' }",
                   box_mesh(Cells::triangles, 2));
    return message_of([&] { training::untrained(formulation, {{5}, "tanh"}); });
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
    return error_in(
               reference::verify_networks(formulation, {training::train_network(formulation, recipe).ansatz})
                   .verifications[0],
               "c0")
        .value;
  };
  BOOST_TEST(error_of({.widths = {12, 12}, .adam_steps = 4000, .steps = 0}) < 1e-2);
  BOOST_TEST(error_of({.widths = {12, 12}, .optimizer = training::Optimizer::lbfgs, .steps = 500}) < 1e-3);
  BOOST_TEST(error_of({.widths = {12, 12}, .steps = 100}) < 1e-6);
}

BOOST_AUTO_TEST_CASE(the_file_is_valid_onnx_and_the_same_function) {
  const forms::Formulation formulation =
      problem_of(scalar_problem("laplacian(u) = 0", {{"all", "u = 0"}}), box_mesh(Cells::triangles, 2));
  TemporaryFolder folder;
  for (const std::string& activation : training::smooth_activations()) {
    const problem::Ansatz ansatz = training::untrained(formulation, {{5, 4}, activation});
    const std::string path = folder.store("a.onnx", io::to_onnx(*ansatz.graph)).string();
    BOOST_CHECK_NO_THROW(onnx::checker::check_model(path));
    const mesh::MappedPoints at = mesh::mapped_quadrature(formulation.coarse_mesh(), {}, gauss(1));
    BOOST_CHECK_CLOSE(
        problem::Formula(forms::checked_ansatz(formulation, io::read_network(path)), {field(0)})(at)[0][0],
        problem::Formula(ansatz, {field(0)})(at)[0][0], 1e-11);
  }
}

BOOST_AUTO_TEST_CASE(the_seed_alone_decides_and_transforms_apply_once) {
  TemporaryFolder folder;
  const std::string problem = folder
                                  .store("a.toml", scalar_problem("u_xx = 2", {{"all", "u = 0"}}) +
                                                       "[geometry]\na = 'interval(0, 1)'\n[network]\ninputs "
                                                       "= ['3*x']\noutputs = { u = 'x*(1 - x)*out[0]' }")
                                  .string();
  const auto trained = [&](const std::string& options) {
    BOOST_TEST(run_program(fmt::format("train {0} -o {0}.onnx --widths 8 --adam-steps 50 --steps 30 {1}",
                                       problem, options))
                   .status == 0);
    return read_file(problem + ".onnx", "");
  };
  const std::string first = trained("--seed 1 --threads 1");
  BOOST_TEST((trained("--seed 1 --threads 2") == first));
  BOOST_TEST((trained("--seed 2") != first));
  BOOST_TEST(run_program(fmt::format("verify {0} {0}.onnx --require c0.value=1e-4", problem)).status == 0);
}

BOOST_AUTO_TEST_CASE(a_loss_that_is_small_by_its_weights_gets_a_note) {
  TemporaryFolder folder;
  const std::string problem = folder
                                  .store("a.toml", scalar_problem("-u_xx = 8e-6", {{"all", "u = 0"}}) +
                                                       "[geometry]\na = 'interval(0, 1000)'")
                                  .string();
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
  BOOST_TEST((run.status == 0 && run.json()["interrupted"] == true && run.json()["steps"] >= 50));
  BOOST_TEST(io::read_network(folder.path() / "a.onnx").graph->inputs() == 1);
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
