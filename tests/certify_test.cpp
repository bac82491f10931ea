#include "enclosure/continuity.h"
#include "expression/calculus.h"
#include "fixtures.h"
#include "forms/built_in_conditions.h"
#include "network/builder.h"
#include "program.h"
#include "proof/barrier.h"
#include "proof/certificate.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(certify_test)

forms::Formulation poisson(const std::string& load, Cells cells = Cells::triangles) {
  return problem_of(scalar_problem("-laplacian(u) = " + load, {{"all", "u = 0"}}), box_mesh(cells, 2));
}

void check_encloses(const enclosure::Enclosure& found, double truth, double ratio = 1.05) {
  BOOST_TEST((found.lower <= truth * (1 + 1e-9) && truth * (1 - 1e-9) <= found.upper &&
              found.upper <= ratio * found.lower),
             "[" << found.lower << ", " << found.upper << "] for " << truth);
}

BOOST_AUTO_TEST_CASE(a_bump_too_narrow_for_sampling_is_caught) {
  // exp(-r^2 / w^2), whose Laplacian is largest at its centre: 4 / w^2. It covers 3e-10 of the square.
  network::GraphBuilder builder(2);
  const network::Operands offset =
      builder.add(builder.input(), {network::constant_operand(-0.6137), network::constant_operand(-0.2719)});
  const network::Operands bump =
      builder.apply(network::Function::exp, builder.dense(builder.multiply(offset, offset), {-1e10, -1e10}));
  const forms::Formulation formulation = poisson("0");
  const proof::Certificate found = proof::certify_network(
      formulation,
      forms::checked_ansatz(formulation,
                            {"bump", std::make_shared<const network::Graph>(builder.finish(bump))}),
      1.05, 600);
  check_encloses(found.residual, 4e10);
  BOOST_TEST(found.uniform_error.upper >= 1);
}

BOOST_AUTO_TEST_CASE(a_deep_network_with_a_steep_front) {
  const forms::Formulation formulation =
      problem_of(scalar_problem("-laplacian(u) = 1", {{"all", "u = 0"}}) +
                     "[network]\ninputs = ['tanh(30*(x - 0.4 - y/5))', 'y']",
                 box_mesh(Cells::quadrilaterals, 4));
  const problem::Ansatz ansatz =
      forms::checked_ansatz(formulation, random_network({2, 20, 20, 20, 20, 20, 20, 20, 20, 1}, "tanh", 9));
  const measure::Residuals sampled =
      measure::measure_residuals(formulation, {}, ansatz, mesh::all_coarse_cells(formulation.coarse_mesh()));
  const enclosure::EnclosedFormula formula(ansatz, formulation.problem.residuals());
  check_encloses(enclosure::enclose_supremum(formulation.coarse_mesh(),
                                             mesh::all_coarse_cells(formulation.coarse_mesh()), formula,
                                             {1.05}),
                 sampled.interior.max.value());
}

BOOST_AUTO_TEST_CASE(circles_are_exact) {
  const forms::Formulation formulation = forms::load_formulation(
      io::parse_problem_file(scalar_problem("-laplacian(u) = 4", {{"all", "u = 0"}}) +
                                 "checks = ['dot(grad(u), n) = -2']\n[geometry]\na = 'disk([0, 0], 1)'",
                             "disk.toml"));
  // The error is 0.001 (1 - r^2).
  const proof::Certificate found =
      proof::certify_network(formulation, formulas(formulation, {"1.001*(1 - x^2 - y^2)"}), 1.01, 600);
  check_encloses(found.boundary, 0.002, 1.01);
  check_encloses(found.uniform_error, 0.001, 1.03);
  check_encloses(found.energy_error, 0.001 * std::sqrt(2 * pi));
}

proof::Certificate certified(const std::string& text, mesh::Mesh mesh, const std::string& network,
                             double gap = 1.02) {
  const forms::Formulation formulation = problem_of(text, std::move(mesh));
  return proof::certify_network(formulation, formulas(formulation, {network}), gap, 600);
}

BOOST_AUTO_TEST_CASE(errors_are_enclosed_in_every_dimension) {
  // The error is x / 100 in each.
  for (const auto& [cells, n] : {std::pair{Cells::lines, 2}, {Cells::mixed, 4}, {Cells::hexahedra, 2}}) {
    const proof::Certificate found =
        certified(scalar_problem("-laplacian(u) + 3*u = 2*exp(x)", {{"all", "u = exp(x)"}}),
                  box_mesh(cells, n, cells == Cells::mixed ? 0.2 : 0), "exp(x) + x/100");
    check_encloses(found.energy_error, std::sqrt(2e-4));
    check_encloses(found.uniform_error, 0.01, 1.1);
  }
}

BOOST_AUTO_TEST_CASE(each_side_may_have_its_own_formula) {
  const proof::Certificate found =
      certified(scalar_problem("laplacian(u) = 0", {{"left", "u = 0"},
                                                    {"right", "u = sin(1)*exp(y)"},
                                                    {"bottom", "u = sin(x)"},
                                                    {"top", "u = sin(x)*exp(1)"}}),
                box_mesh(Cells::triangles, 2), "sin(x)*exp(y) + sin(pi*x)*sin(pi*y)/1000");
  check_encloses(found.energy_error, pi / std::sqrt(2) / 1000);
  check_encloses(found.uniform_error, 0.001, 1.1);
}

BOOST_AUTO_TEST_CASE(natural_conditions_and_advection_enter_the_energy) {
  // The error is x / 100. Its square has the weight 2 + dot(b, n) / 2 at x = 1.
  const proof::Certificate found = certified(
      scalar_problem("-laplacian(u) + u_x = 0", {{"left", "u = 1"}, {"right", "u_x + 2*u = 3*exp(1)"}}),
      box_mesh(Cells::quadrilaterals, 4), "exp(x) + x/100");
  check_encloses(found.energy_error, std::sqrt(1 + 2.5) / 100);
  BOOST_TEST((found.uniform_error.lower <= 0.01 && found.uniform_error.upper >= 0.01 &&
              std::isfinite(found.uniform_error.upper)));
}

BOOST_AUTO_TEST_CASE(a_barrier_covers_natural_parts) {

  const forms::Formulation formulation =
      problem_of(scalar_problem("-laplacian(u) = 1", {{"left", "u = 0"}}), box_mesh(Cells::triangles, 2));
  const proof::Barrier barrier = proof::find_barrier(formulation, proof::scalar_model(formulation), {});
  // A unit load alone gives x - x^2 / 2, and a unit flux at x = 1 alone gives x.
  BOOST_TEST((barrier.from_residual >= 0.5 && barrier.from_residual < 3));
  BOOST_TEST((barrier.from_flux >= 1 && barrier.from_flux < 8));
}

BOOST_AUTO_TEST_CASE(a_wrong_flux_is_not_certified_as_accurate) {
  for (const Cells cells : {Cells::lines, Cells::triangles}) {
    const proof::Certificate found =
        certified(scalar_problem("div(k*grad(u)) = 0", {{"all", "u = min(20*x, 9 + 2*x)/11"}},
                                 "k = '1 + 9*region(\"hard\")'"),
                  box_mesh(cells, 2), "x");
    BOOST_TEST(found.residual.upper < 1e-9);
    check_encloses(found.uniform_error, 9.0 / 22, 1.1);
    check_encloses(found.energy_error, 9.0 / 11 * std::sqrt(5.5));
  }
}

BOOST_AUTO_TEST_CASE(a_small_residual_may_hide_a_large_error) {
  const proof::Certificate kinked =
      certified(scalar_problem("u_xx = 0", {{"all", "u = x"}}), box_mesh(Cells::lines, 2), "max(0, 2*x - 1)");
  check_encloses(kinked.uniform_error, 0.5);
  check_encloses(kinked.energy_error, 1);
  // There is no maximum principle here.
  const proof::Certificate resonant = certified(scalar_problem("-u_xx - 9*u = 0", {{"all", "u = 0"}}),
                                                box_mesh(Cells::lines, 2), "cos(3*x - 1.5)/cos(1.5)");
  check_encloses(resonant.uniform_error, 1 / std::cos(1.5));
}

BOOST_AUTO_TEST_CASE(a_rising_nonlinear_term_is_allowed) {
  const proof::Certificate found = certified(scalar_problem("-u_xx + u^3 = x^3", {{"all", "u = x"}}),
                                             box_mesh(Cells::lines, 2), "x + x*(1 - x)/10");
  check_encloses(found.uniform_error, 0.025);
  check_encloses(found.energy_error, 0.1 / std::sqrt(3));
}

BOOST_AUTO_TEST_CASE(a_failed_hypothesis_gives_no_figure) {
  const std::vector<std::array<std::string, 4>> cases{
      {"u_xx + exp(u) = 0", "0", "0", "several solutions"},
      {"-u_xx - 12*u = 1", "0", "0", "coercive"},
      {"-u_xx + if(x < 0.5, -20, 20)*u_x = 1", "0", "0", "advection may jump"},
      {"u_xx = 0", "x", "x + if(x < 0.3, 0, 1)", "may jump"},
      {"u_xx = 0", "x", "x + if(x <= 0.3, 0, if(x > 0.3, 1, 0))", "may jump"},
      {"u_xx = 0", "x", "x + if(x <= 0.25, 0, if(4*x > 1, 1, 0))", "may jump"},
      {"u_xx = 0", "x", "x + region(\"hard\")", "jumps between regions"}};
  for (const auto& [equation, value, network, reason] : cases) {
    const proof::Certificate found =
        certified(scalar_problem(equation, {{"all", "u = " + value}}), box_mesh(Cells::lines, 2), network);
    BOOST_TEST(std::isinf(found.energy_error.upper));
    check_mentions(joined(found.warnings), {reason});
  }
  const proof::Certificate lid =
      certified(scalar_problem("laplacian(u) = 0", {{"top", "u = 1"}, {"left", "u = 0"}}),
                box_mesh(Cells::triangles, 2), "0");
  check_mentions(joined(lid.warnings), {"no finite energy"});
}

BOOST_AUTO_TEST_CASE(no_proof_rests_on_sampling) {
  const std::vector<std::array<std::string, 3>> cases{
      {"-if(abs(x - 0.3) < 1e-4, 0.01, 1)*laplacian(u) = 0", "u = 0", "outside div"},
      {"laplacian(u) = 0", "if(abs(y - 0.52) < 0.02, u_x, u) = 0", "change its kind"},
      {"-laplacian(u) + 100*tan(u) = 0", "u = 0", "continuous term"},
      {"-laplacian(u) + 8*(u_xx < 0) = 16", "u = 0", "no weak form"},
      {"laplacian(u) = 0", "u_x + 50*max(0, 1 - ((y - 0.52)/0.001)^2)*u_y = 1", "tangential"}};
  for (const auto& [equation, condition, reason] : cases) {
    const proof::Certificate found =
        certified(scalar_problem(equation, {{"left", "u = 0"}, {"right", condition}}),
                  box_mesh(Cells::quadrilaterals, 2), "0");
    BOOST_TEST((std::isinf(found.energy_error.upper) && std::isinf(found.uniform_error.upper)));
    check_mentions(joined(found.warnings), {reason});
  }
}

BOOST_AUTO_TEST_CASE(branches_that_meet_are_continuous) {
  for (const std::string hat :
       {"if(x < 0.25, x, if(x < 0.5, 0.25, 0.75 - x))", "if(x <= 0.5, x, 0) + if(x > 0.5, 1 - x, 0)"})
    BOOST_TEST(enclosure::is_continuous(formulas(poisson("0"), {hat})), hat);
}

BOOST_AUTO_TEST_CASE(a_test_of_an_undefined_root_is_false) {
  const forms::Formulation formulation = poisson("if(sqrt(x - 1e-6) < 5, 0, 100)", Cells::lines);
  BOOST_TEST(proof::certify_network(formulation, formulas(formulation, {"0"}), 2, 1).residual.upper >= 100);
}

BOOST_AUTO_TEST_CASE(a_period_counts_as_boundary) {
  const proof::Certificate found =
      certified("periodic = [['left', 'right']]\n" + scalar_problem("-laplacian(u) + u = 0", {}),
                box_mesh(Cells::quadrilaterals, 4), "x^2");
  // The values differ by 1 and the fluxes by 2.
  check_encloses(found.boundary, std::sqrt(5));
}

BOOST_AUTO_TEST_CASE(jumps_are_taken_apart_and_poles_have_no_bound) {
  const forms::Formulation jumping =
      problem_of(scalar_problem("div(k*grad(u)) = 2*k", {{"all", "u = 0"}}, "k = 'if(x + y < 0.7, 1, 10)'"),
                 box_mesh(Cells::triangles, 2));
  check_encloses(proof::certify_network(jumping, formulas(jumping, {"1.01*x^2"}), 1.02, 600).residual, 0.2);
  const forms::Formulation pole = poisson("1/(x^2 + y^2)^0.25");
  BOOST_TEST(std::isinf(proof::certify_network(pole, formulas(pole, {"0"}), 1.02, 600).residual.upper));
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
                     known[name]["errors"]["u"]["c0"], 1.1);
  }
  for (const auto& [requirement, status] :
       {std::pair{"c0_error=1", 0}, {"residual_sup=1e-9", 1}, {"c0_error=6.775e-5", 3}, {"l2=1", 2}})
    BOOST_TEST(
        run_program(fmt::format("certify {} --require {}", example("poisson1d"), requirement)).status ==
        status);
}

BOOST_AUTO_TEST_SUITE_END()
