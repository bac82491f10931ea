#include "enclosure/continuity.h"
#include "enclosure/definite.h"
#include "expression/calculus.h"
#include "fixtures.h"
#include "forms/built_in_conditions.h"
#include "measure/residuals.h"
#include "network/builder.h"
#include "program.h"
#include "proof/certificate.h"
#include "proof/inequalities/barrier.h"
#include "proof/inequalities/coercivity_bound.h"
#include "proof/reconstruction/conforming_correction.h"
#include "proof/reconstruction/face_jumps.h"
#include "proof/reconstruction/lifting.h"
#include "proof/stationary/maximum_principle.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(certify_test)

forms::Formulation poisson(const std::string& load, Cells cells = Cells::triangles) {
  return problem_of(scalar_problem("-laplacian(u) = " + load, {{"all", "u = 0"}}), box_mesh(cells, 2));
}

/// In seconds. It is long enough that no search here ends by it, so results do not depend on the machine.
constexpr double no_time_limit = 600;

/// With the default gap of 1.02, an error is a distance to 1% plus or minus 1% more, which `ratio` leaves
/// room for. In 3D, and for a largest error, tests allow 1.1.
void check_encloses(const enclosure::Enclosure& found, double exact, double ratio = 1.05) {
  // `exact` is itself computed in floating point, in some tests by a search for a maximum.
  constexpr double tolerance = 1e-9;
  BOOST_TEST((found.lower <= exact * (1 + tolerance) && exact * (1 - tolerance) <= found.upper &&
              found.upper <= ratio * found.lower),
             "[" << found.lower << ", " << found.upper << "] for " << exact);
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
      1.05, no_time_limit);
  check_encloses(found.residual, 4e10);
  BOOST_TEST((found.uniform_error.upper >= 1 && std::isfinite(found.uniform_error.upper)));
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
  check_encloses(
      enclosure::enclose_supremum(formulation.coarse_mesh(),
                                  enclosure::prisms_over(mesh::all_coarse_cells(formulation.coarse_mesh())),
                                  formula, {1.05}),
      sampled.interior.max.value());
}

BOOST_AUTO_TEST_CASE(circles_are_exact) {
  const forms::Formulation formulation = forms::load_formulation(
      io::parse_problem_file(scalar_problem("-laplacian(u) = 4", {{"all", "u = 0"}}) +
                                 "checks = ['dot(grad(u), n) = -2']\n[geometry]\na = 'disk([0, 0], 1)'",
                             "disk.toml"));
  // The error is 0.001 (1 - r^2).
  const proof::Certificate found = proof::certify_network(
      formulation, formulas(formulation, {"1.001*(1 - x^2 - y^2)"}), 1.01, no_time_limit);
  check_encloses(found.boundary, 0.002, 1.01);
  check_encloses(found.uniform_error, 0.001, 1.03);
  check_encloses(found.energy_error, 0.001 * std::sqrt(2 * pi));
}

proof::Certificate certified(const std::string& text, mesh::Mesh mesh, const std::string& network,
                             double gap = 1.02) {
  const forms::Formulation formulation = problem_of(text, std::move(mesh));
  return proof::certify_network(formulation, formulas(formulation, {network}), gap, no_time_limit);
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

BOOST_AUTO_TEST_CASE(each_face_may_have_its_own_formula) {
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
  check_encloses(found.uniform_error, 0.01, 1.1);
}

BOOST_AUTO_TEST_CASE(a_barrier_covers_natural_parts) {
  const forms::Formulation formulation =
      problem_of(scalar_problem("-laplacian(u) = 1", {{"left", "u = 0"}}), box_mesh(Cells::triangles, 2));
  const proof::Barrier barrier = proof::find_barrier(formulation, proof::scalar_model(formulation), {});
  // A unit load alone gives x - x^2 / 2, and a unit flux at x = 1 alone gives x. No barrier can do
  // better; the upper limits only say that this one is of use.
  BOOST_TEST((barrier.from_residual >= 0.5 && barrier.from_residual < 3));
  BOOST_TEST((barrier.from_flux >= 1 && barrier.from_flux < 8));
}

BOOST_AUTO_TEST_CASE(a_wrong_flux_is_not_certified_as_accurate) {
  for (const Cells cells : {Cells::lines, Cells::triangles}) {
    const proof::Certificate found =
        certified(scalar_problem("div(k*grad(u)) = 0", {{"all", "u = min(20*x, 9 + 2*x)/11"}},
                                 "k = '1 + 9*region(\"hard\")'"),
                  box_mesh(cells, 2), "x");
    // The residual is zero in each material, up to rounding.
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
      {"u_xx + exp(u) = 0", "0", "0", "no energy norm"},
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
      {"laplacian(u) = 0", "if(abs(y - 0.52) < 0.02, u_x, u) = 0", "no weak form"},
      {"laplacian(u) = 0", "if(abs(y - 0.52) < 1e-4, u_x, u) = 0", "change its kind"},
      {"-laplacian(u) + 100*atan2(u, -1) = 0", "u = 0", "continuous term"},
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

BOOST_AUTO_TEST_CASE(a_term_that_jumps_at_one_value_is_not_continuous) {
  // Both x (1 - x) and 0 are solutions. The network is the first, and lies 1/4 from the second.
  for (const std::string term : {"2*(u == 0)", "if(u, 0, 2)"}) {
    const proof::Certificate found = certified(scalar_problem("-u_xx + " + term + " = 2", {{"all", "u = 0"}}),
                                               box_mesh(Cells::lines, 2), "x*(1 - x)");
    BOOST_TEST(found.uniform_error.upper >= 0.25);
    check_mentions(joined(found.warnings), {"continuous term"});
  }
}

BOOST_AUTO_TEST_CASE(a_flux_that_jumps_with_the_solution_is_not_linear) {
  // The solution is max(x - 1/2, 0), whose flux is 0. The expanded equation, -u_xx = 0, has x / 2 instead.
  const proof::Certificate found =
      certified(scalar_problem("-div(grad(u) - [if(u > 0, 1, 0)]) = 0", {{"all", "u = x/2"}}),
                box_mesh(Cells::lines, 2), "x/2");
  BOOST_TEST(found.uniform_error.upper >= 0.25);
  check_mentions(joined(found.warnings), {"nonlinear"});
}

BOOST_AUTO_TEST_CASE(a_condition_on_a_part_of_a_face_is_not_passed_over) {
  // The solution is 1 on a piece of the right side that is too narrow for sampling. With zero flux there
  // instead, it would be the network.
  const proof::Certificate found =
      certified(scalar_problem("laplacian(u) = 0",
                               {{"left", "u = 0"}, {"right", "max(0, 1e-4 - abs(y - 0.52))*(u - 1) = 0"}}),
                box_mesh(Cells::quadrilaterals, 2), "0");
  BOOST_TEST(found.uniform_error.upper >= 1);
  check_mentions(joined(found.warnings), {"a part of a face"});
}

BOOST_AUTO_TEST_CASE(a_derivative_within_a_test_is_not_taken_for_zero) {
  // Each network would be the solution if the tested derivative were zero, and is 1/8 from the true one.
  const std::vector<std::array<std::string, 3>> cases{{"-u_xx = if(div(u) > 0, 1, 0)", "u = x", "x"},
                                                      {"-u_xx = if(u_xx, 1, 2)", "u = 0", "x*(1 - x)"},
                                                      {"-u_xx = 1 + (u_xx == 0)", "u = 0", "x*(1 - x)"},
                                                      {"-u_xx = atan2(0, div(u))/pi", "u = -x", "-x"}};
  for (const auto& [equation, condition, network] : cases) {
    const proof::Certificate found =
        certified(scalar_problem(equation, {{"all", condition}}), box_mesh(Cells::lines, 2), network);
    BOOST_TEST(found.uniform_error.upper >= 0.125, equation);
  }
}

BOOST_AUTO_TEST_CASE(a_divergence_within_a_test_obeys_the_product_rule) {
  // div(x u) = 1 for u = 1.
  const proof::Certificate found = certified(
      scalar_problem("-u_xx = if(div(x*u) > 0.5, 1, 0)", {{"all", "u = 1"}}), box_mesh(Cells::lines, 2), "1");
  check_encloses(found.residual, 1);
}

BOOST_AUTO_TEST_CASE(an_equation_is_not_divided_by_zero) {
  // Where the coefficient vanishes the equation says nothing, so there are solutions at any distance.
  // Sampling finds the first zero. The second lies between its points.
  for (const std::string k : {"if(x < 0.5, 0, 1)", "if(x < 0.5, max(0, abs(x - 0.3) - 1e-5), 1)"}) {
    const proof::Certificate found =
        certified(scalar_problem(k + "*u_xx = 0", {{"all", "u = x"}}), box_mesh(Cells::lines, 2), "x");
    BOOST_TEST(std::isinf(found.uniform_error.upper), k);
  }
}

BOOST_AUTO_TEST_CASE(a_test_of_a_logarithm_changes_where_that_is_undefined) {
  // It is 1 up to x = 0.53, where both tests fail, and 0 beyond.
  const std::string step = "if(log(x - 0.53) < 0, 0, if(log(x - 0.53) > -1, 0, 1))";
  BOOST_TEST(!enclosure::is_continuous(formulas(poisson("0"), {step})));
}

BOOST_AUTO_TEST_CASE(zero_flux_is_not_demanded_where_a_condition_may_hold) {
  // The network has a flux only on the narrow piece where the condition holds. With the factor 1e-4 t there,
  // the residual is 1e-4 t (t - 1), which is largest at t = 1/2.
  const std::string factor = "max(0, 1e-4 - abs(y - 0.5))";
  const proof::Certificate found =
      certified(scalar_problem("laplacian(u) = 0", {{"left", "u = 0"}, {"right", factor + "*(u - 1) = 0"}}),
                box_mesh(Cells::quadrilaterals, 2), "1e4*x*" + factor);
  BOOST_TEST((found.boundary.lower <= 2.5e-5 && 2.5e-5 <= found.boundary.upper));
}

BOOST_AUTO_TEST_CASE(a_condition_is_not_imposed_where_it_says_nothing) {
  const auto with_factor = [](const std::string& factor, Cells cells) {
    return problem_of(
        scalar_problem("laplacian(u) = 0", {{"left", "u = 0"}, {"right", factor + "*(u - 1) = 0"}}),
        box_mesh(cells, 2));
  };
  for (const Cells cells : {Cells::quadrilaterals, Cells::hexahedra})
    check_mentions(message_of([&] { with_factor("max(0, abs(y - 0.5) - 0.1)", cells); }),
                   {"says nothing", "'where'"});
  // A zero on a line has no area.
  BOOST_CHECK_NO_THROW(with_factor("(1 + y - z)*(y + z - 0.5)", Cells::hexahedra));
}

BOOST_AUTO_TEST_CASE(a_step_under_a_derivative_is_not_lost) {
  // Without the steps, each has the solution x. With one at u = 1/2 it is 0.207 away, and with one at x =
  // 1/2, 0.25.
  for (const std::string equation :
       {"(1 + x)*(-u_xx + div(if(u > 0.5, 1, 0))) = 0", "-u_xx + grad(if(u > 0.5, 1, 0))[0] = 0",
        "laplacian(u + if(u > 0.5, 1, 0)) = 0", "-u_xx + grad(atan2(0, 0.5 - u))[0]/pi = 0",
        "laplacian(u + atan2(u - 0.5, 0)/pi) = 0",
        "(1 + x)*(-u_xx + div(if(x > 0.5, 1, 0) + 0.001*u)) = 0"}) {
    const proof::Certificate found =
        certified(scalar_problem(equation, {{"all", "u = x"}}), box_mesh(Cells::lines, 2), "x");
    BOOST_TEST(found.uniform_error.upper >= 0.2, equation);
  }
}

BOOST_AUTO_TEST_CASE(no_error_is_bounded_where_a_jump_may_be_lost) {
  // Piece by piece, each has the solution x. As a distribution, none has.
  for (const std::string equation :
       {"-laplacian(u) + u*div([if(u > 0.5, 1, 0), 0]) = 0",
        "-laplacian(u) + grad(if(u > 0.5, 1 + 1e-9*y, 0))[0] = 0",
        "-laplacian(u) + grad(if(u > 0.5, x, 0))[0] - if(u > 0.5, 1, 0) = 0",
        "-laplacian(u) + grad(atan2(0, u - 0.5) + y/(2 + u^2))[0] - grad(y/(2 + u^2))[0] = 0",
        "laplacian(u + if(x > 0.5, 1, 0)) = 0", "div(grad(u) + [div([if(u > 0.5, 1, 0), 0]), 0]) = 0"}) {
    const proof::Certificate found =
        certified(scalar_problem(equation, {{"all", "u = x"}}), box_mesh(Cells::quadrilaterals, 2), "x");
    BOOST_TEST((std::isinf(found.energy_error.upper) && std::isinf(found.uniform_error.upper)), equation);
  }
}

BOOST_AUTO_TEST_CASE(a_test_of_a_quotient_changes_where_that_is_undefined) {
  // The quotient is 0/0 on [0.4, 0.6], so this is 1 there and 0 elsewhere.
  const std::string step = fmt::format("if({0} < 0, 0, if({0} > -1, 0, 1))",
                                       "max(0, abs(x - 0.5) - 0.1)/max(0, 2*abs(x - 0.5) - 0.2)");
  BOOST_TEST(!enclosure::is_continuous(formulas(poisson("0"), {step})));
  BOOST_TEST(enclosure::is_continuous(formulas(poisson("0"), {"if(x/(1 + y^2) < 0.3, x/(1 + y^2), 0.3)"})));
}

BOOST_AUTO_TEST_CASE(a_row_that_vanishes_with_the_normal_is_no_part_of_a_face) {
  // On each side, one row is zero but for the rounding in n.
  const std::string text = "fields = { v = 'vector' }\nequations = { v = '-laplacian(v) + v = [1, 0]' }\n" +
                           boundaries({{"all", "(1 + x)*(v - dot(v, n)*n) = 0"}});
  BOOST_CHECK_NO_THROW(forms::load_formulation(
      io::parse_problem_file(text + "[geometry]\na = 'rectangle([0, 0], [1, 1])'\n", "test.toml")));
}

BOOST_AUTO_TEST_CASE(a_factor_in_the_normal_is_checked_as_any_other) {
  const std::vector<std::array<std::string, 2>> cases{
      {"disk([0, 0], 1)", "[max(0, n[0] - 0.9)*(v[0] - 1), v[1]] = 0"},
      {"disk([0, 0], 1)", "max(0, n[0] + 0.999)*v = 0"},
      {"rectangle([0, 0], [1, 1])", "max(0, y*n[0] - 0.9)*(v - [1, 1]) = 0"},
      {"rectangle([0, 0], [1, 1])", "max(0, 0.9 - y*n[0])*(v - [1, 1]) = 0"},
      {"rectangle([0, 0], [1, 1])", "[2e11*(1 + y)*v[0], max(0, y*n[0] - 0.87)*(v[1] - 1)] = 0"}};
  for (const auto& [shape, condition] : cases) {
    const std::string text = "fields = { v = 'vector' }\nequations = { v = '-laplacian(v) + v = 0' }\n" +
                             boundaries({{"all", condition}}) + "[geometry]\na = '" + shape + "'\n";
    check_mentions(message_of([&] { forms::load_formulation(io::parse_problem_file(text, "test.toml")); }),
                   {"says nothing"});
  }
}

BOOST_AUTO_TEST_CASE(a_choice_without_a_comparison_is_a_branch) {
  // The solution is 0. The network is 1 for x >= 0.3 and else 0, so all its residuals vanish.
  const forms::Formulation formulation =
      problem_of(scalar_problem("laplacian(u) = 0", {{"left", "u = 0"}}), box_mesh(Cells::quadrilaterals, 2));
  const problem::Ansatz network = formulas(formulation, {"if(sqrt((x - 0.3)^2) - (x - 0.3), 0, 1)"});
  // The choice is never decided, so the searches would go on for as long as they may.
  BOOST_TEST(proof::certify_network(formulation, network, 2, 1).uniform_error.upper >= 1);
  check_mentions(message_of<enclosure::Unproven>([&] { proof::check_no_interface(formulation, network); }),
                 {"has branches"});
}

BOOST_AUTO_TEST_CASE(branches_that_meet_are_continuous) {
  for (const std::string hat :
       {"if(x < 0.25, x, if(x < 0.5, 0.25, 0.75 - x))", "if(x <= 0.5, x, 0) + if(x > 0.5, 1 - x, 0)"})
    BOOST_TEST(enclosure::is_continuous(formulas(poisson("0"), {hat})), hat);
}

BOOST_AUTO_TEST_CASE(a_test_of_an_undefined_root_is_false) {
  const forms::Formulation formulation = poisson("if(sqrt(x - 1e-6) < 5, 0, 100)", Cells::lines);
  const double upper = proof::certify_network(formulation, formulas(formulation, {"0"}), 2, 1).residual.upper;
  BOOST_TEST((upper >= 100 && std::isfinite(upper)));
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
  check_encloses(
      proof::certify_network(jumping, formulas(jumping, {"1.01*x^2"}), 1.02, no_time_limit).residual, 0.2);
  const forms::Formulation pole = poisson("1/(x^2 + y^2)^0.25");
  BOOST_TEST(
      std::isinf(proof::certify_network(pole, formulas(pole, {"0"}), 1.02, no_time_limit).residual.upper));
}

BOOST_AUTO_TEST_CASE(the_examples_are_enclosed) {
  const auto known = nlohmann::json::parse(read_file(PROJECT_FOLDER "/examples/true_errors.json", ""));
  // The stored maxima come from another program, and are trusted to this fraction.
  constexpr double tolerance = 1e-6;
  for (const auto& [name, ranks] : {std::pair{"poisson1d", 1}, {"overfit", 2}, {"maxwell", 1}}) {
    const auto found = run_program("certify --json " + example(name), ranks).json();
    for (const std::string group : {"residual", "boundary"})
      check_encloses({found.at(group + "_sup").at("lower").get<double>() * (1 - tolerance),
                      found.at(group + "_sup").at("upper").get<double>() * (1 + tolerance)},
                     known.at(name).at(group).at("max"));
    const auto& error = found.at("c0_error");
    const auto& energy = found.at("energy_error");
    if (name == std::string("maxwell")) {
      BOOST_TEST((error.at("upper").is_null() && energy.at("upper").is_null()));
      const auto& hcurl = found.at("errors").at("E").at("hcurl");
      check_encloses({hcurl.at("lower"), hcurl.at("upper")}, known.at(name).at("errors").at("E").at("hcurl"));
      continue;
    }
    check_encloses({error.at("lower").get<double>() * (1 - tolerance), error.at("upper")},
                   known.at(name).at("errors").at("u").at("c0"), 1.1);
    check_encloses({energy.at("lower"), energy.at("upper")}, known.at(name).at("energy"), 1.1);
  }
  // Proven, disproven, between the two bounds, and no figure of this command.
  for (const auto& [requirement, status] : {std::pair{"c0_error=1", 0},
                                            {"residual_sup=1e-9", 1},
                                            {"c0_error=6.775e-5", 3},
                                            {"l2=1", 0},
                                            {"u.h1_semi=1e-5", 1},
                                            {"hcurl=1", 2},
                                            {"v.l2=1", 2}})
    BOOST_TEST(
        run_program(fmt::format("certify {} --require {}", example("poisson1d"), requirement)).status ==
        status);
}

BOOST_AUTO_TEST_CASE(the_constants_of_a_ball_are_attained) {
  // With -u'' = 1 on (0, 1), sup u = 1/8. Green's function at the centre has the L2 norm 1 / sqrt(48).
  const forms::Formulation formulation = poisson("1", Cells::lines);
  const proof::ScalarModel model = proof::scalar_model(formulation);
  const double by_supremum =
      proof::bound_by_residuals(formulation, model, {.supremum = 1, .dirichlet = 0}, {}).value();
  const double by_l2 =
      proof::bound_by_residuals(formulation, model, {.l2 = 1, .dirichlet = 2}, {}).value() - 2;
  // Only the enclosure of the domain's length, to 1e-13, comes between.
  BOOST_TEST((by_supremum >= 0.125 && by_supremum < 0.125 + 1e-11));
  BOOST_TEST((by_l2 >= 1 / std::sqrt(48) && by_l2 < 1 / std::sqrt(48) + 1e-11));
}

/// The lifting is tested on the unit cell, at a lattice with this many steps along each axis.
constexpr int lattice_steps = 8;
using LatticePoint = std::array<int, 3>;
using LatticeFunction = std::map<LatticePoint, double>;

/// A vertex, edge or face of the unit cell: the value of each coordinate that is fixed on it.
using Entity = std::map<int, int>;

LatticePoint projected(LatticePoint point, const Entity& entity) {
  for (const auto& [axis, end] : entity)
    point[axis] = end;
  return point;
}

/// The smallest one that holds a point. It is empty for a point inside the cell.
Entity entity_at(const LatticePoint& point, int dim) {
  Entity entity;
  for (int axis = 0; axis < dim; ++axis)
    if (point[axis] % lattice_steps == 0)
      entity[axis] = point[axis];
  return entity;
}

/// Data that are constant inside each entity, with a random sign. Those signs can make all terms add up.
LatticeFunction random_data(int dim, std::mt19937& random) {
  constexpr int n = lattice_steps + 1;
  std::map<Entity, double> signs;
  LatticeFunction data;
  for (int k = 0; k < std::pow(n, dim); ++k) {
    const LatticePoint point{k % n, k / n % n, k / (n * n)};
    data[point] = signs.try_emplace(entity_at(point, dim), random() % 2 == 0 ? 1 : -1).first->second;
  }
  return data;
}

/// Random entities, each with its own vertices and edges. Faces of other cells can touch a cell in any such
/// set.
std::set<Entity> random_entities(const LatticeFunction& lattice, int dim, std::mt19937& random) {
  std::set<Entity> all;
  for (const auto& [point, value] : lattice)
    all.insert(entity_at(point, dim));
  all.erase(Entity{});
  std::bernoulli_distribution is_chosen(std::uniform_real_distribution(0.0, 1.0)(random));
  std::set<Entity> chosen;
  for (const Entity& entity : all)
    if (is_chosen(random))
      for (const Entity& part : all)
        if (std::ranges::includes(part, entity))
          chosen.insert(part);
  return chosen;
}

/// By the definition: from the vertices up, spread what is left on each entity with hats of `width` steps.
LatticeFunction lifting_of(const LatticeFunction& data, const std::set<Entity>& entities, int width,
                           int dim) {
  LatticeFunction lifting;
  for (int n_fixed = dim; n_fixed > 0; --n_fixed) {
    LatticeFunction before = lifting;
    for (const auto& [point, value] : data) {
      double& sum = lifting[point];
      for (const Entity& entity : entities) {
        double hat = count(entity) == n_fixed ? 1 : 0;
        for (const auto& [axis, end] : entity)
          hat *= std::max(0.0, 1 - std::abs(point[axis] - end) / static_cast<double>(width));
        if (hat > 0)
          sum += hat * (data.at(projected(point, entity)) - before[projected(point, entity)]);
      }
    }
  }
  return lifting;
}

/// The largest value and difference quotient, over the points that `counts`.
proof::W1InfinityBound size_of(const LatticeFunction& function, int dim,
                               const std::function<bool(const LatticePoint&)>& counts) {
  proof::W1InfinityBound size;
  for (const auto& [point, value] : function) {
    if (!counts(point))
      continue;
    size.value = std::max(size.value, std::abs(value));
    for (int axis = 0; axis < dim; ++axis) {
      LatticePoint next = point;
      if (++next[axis] <= lattice_steps && counts(next))
        size.derivative = std::max(size.derivative, lattice_steps * std::abs(function.at(next) - value));
    }
  }
  return size;
}

BOOST_AUTO_TEST_CASE(liftings_of_random_data_obey_their_bounds) {
  std::mt19937 random(1);
  for (const int dim : {2, 3}) {
    // The largest ratios of a lifting to its bounds.
    proof::W1InfinityBound largest;
    for (int trial = 0; trial < 200; ++trial) {
      // Between lattice points the data are multilinear, so the lattice shows their bounds exactly.
      const LatticeFunction data = random_data(dim, random);
      const std::set<Entity> entities = random_entities(data, dim, random);
      const auto has_data = [&](const LatticePoint& point) {
        return entities.contains(entity_at(point, dim));
      };
      const int width = 1 + trial % (lattice_steps / 2);
      const LatticeFunction lifting = lifting_of(data, entities, width, dim);
      const proof::W1InfinityBound bound =
          proof::bound_lifting(size_of(data, dim, has_data), static_cast<double>(width) / lattice_steps, dim);
      const proof::W1InfinityBound size = size_of(lifting, dim, [](const LatticePoint&) { return true; });
      largest = {std::max(largest.value, size.value / bound.value),
                 std::max(largest.derivative, size.derivative / bound.derivative)};
      LatticeFunction misfit = lifting;
      for (auto& [point, value] : misfit)
        value -= data.at(point);
      // A few roundings of numbers below 8.
      BOOST_TEST(size_of(misfit, dim, has_data).value < 1e-14);
    }
    // The lower limits show that the data strain the bounds. One step from a vertex the hats are at most
    // 3/4, so in 3D no value on the lattice exceeds 0.55 of its bound.
    BOOST_TEST((largest.value <= 1 && largest.value > 0.4), dim << "D: " << largest.value);
    BOOST_TEST((largest.derivative <= 1 && largest.derivative > 0.5), dim << "D: " << largest.derivative);
  }
}

/// x^2 y + y z - x on some cells. On straight cells it has degree 3 in each unit coordinate.
fem::PiecewisePolynomial cubic_on(const mesh::CoarseMesh& coarse_mesh,
                                  const std::vector<mesh::Subcell>& cells) {
  fem::PiecewisePolynomial cubic{cells, {}};
  for (const mesh::Subcell& cell : cells) {
    const std::vector<Point> points = mesh::mapped_quadrature(coarse_mesh, cell, gauss(4)).x;
    Table values(1, count(points));
    std::ranges::transform(points, values[0],
                           [](const Point& x) { return x[0] * x[0] * x[1] + x[1] * x[2] - x[0]; });
    cubic.pieces.push_back(interpolate(coarse_mesh.dim(), 3, values));
  }
  return cubic;
}

/// `cells` with one of them replaced by its children, which come last.
std::vector<mesh::Subcell> with_halved(std::vector<mesh::Subcell> cells, int cell, int dim) {
  append(cells, mesh::children(cells[cell], dim));
  cells.erase(cells.begin() + cell);
  return cells;
}

BOOST_AUTO_TEST_CASE(jumps_are_bounded_across_hanging_nodes_and_turned_cells) {
  // The cells that a simplex is split into meet in many orientations.
  for (const Cells kind : {Cells::lines, Cells::triangles, Cells::tetrahedra}) {
    const mesh::CoarseMesh coarse_mesh = mesh::make_coarse_mesh(box_mesh(kind, 2));
    const int dim = coarse_mesh.dim();
    const std::vector<mesh::Subcell> cells = with_halved(mesh::all_coarse_cells(coarse_mesh), 0, dim);
    const std::vector<proof::InteriorFace> faces =
        proof::interior_faces(coarse_mesh, cells, std::vector<double>(cells.size()));
    const auto correction_of = [&](const fem::PiecewisePolynomial& function, bool has_zero_faces) {
      return proof::conforming_factor(coarse_mesh, function) *
             proof::bound_jumps(coarse_mesh, function, 0, faces,
                                [&](const mesh::Subface&) { return has_zero_faces; });
    };
    const fem::PiecewisePolynomial continuous = cubic_on(coarse_mesh, cells);
    // Rounding of 1e-14, times a factor of up to 1e3 in 3D.
    BOOST_TEST(correction_of(continuous, false) < 1e-10);
    // The cubic is -1 at x = 1, y = 0.
    BOOST_TEST(correction_of(continuous, true) >= 1);

    // The highest term of one child is 1 in size at the vertices of each face.
    constexpr double jump = 1e-3;
    const int changed = count(cells) - 1;
    fem::PiecewisePolynomial broken = continuous;
    broken.pieces[changed].coefficients[0][broken.pieces[changed].coefficients.points() - 1] += jump;
    int n_jumps = 0;
    for (const proof::InteriorFace& face : faces) {
      const bool jumps = face.cell == changed || face.neighbour == changed;
      n_jumps += jumps ? 1 : 0;
      BOOST_TEST(std::abs(proof::bound_value_jump(coarse_mesh, broken, 0, face) - (jumps ? jump : 0)) <
                 1e-12);
    }
    BOOST_TEST(n_jumps == 2 * dim);
    // Every continuous function is off by half the jump on one side.
    BOOST_TEST((correction_of(broken, false) >= jump / 2 && correction_of(broken, false) < 1e4 * jump));
  }
}

BOOST_AUTO_TEST_CASE(a_mesh_with_two_levels_at_a_point_has_no_conforming_correction) {
  const mesh::CoarseMesh coarse_mesh = mesh::make_coarse_mesh(box_mesh(Cells::triangles, 2));
  const std::vector<mesh::Subcell> once = with_halved(mesh::all_coarse_cells(coarse_mesh), 0, 2);
  const std::vector<mesh::Subcell> twice = with_halved(once, count(once) - 1, 2);
  const auto correction = [&] { proof::conforming_factor(coarse_mesh, cubic_on(coarse_mesh, twice)); };
  check_mentions(message_of<enclosure::Unproven>(correction), {"more than one level"});
}

/// Bounds the constant C of `proof::interpolation_constants` on isosceles triangles, by the method given
/// there.
class IsoscelesTriangleTest {
public:
  IsoscelesTriangleTest() {
    // The triangle has n rows, from the apex down. Each upright triangle in them has three DoFs, on the edges
    // opposite its apex, its right and its left vertex. Those between them are turned by 180 degrees.
    const auto dof = [](int row, int place, int edge) { return 3 * (row * (row + 1) / 2 + place) + edge; };
    std::array<std::vector<int>, 3> outer_edges;
    for (int row = 0; row < n; ++row) {
      for (int place = 0; place <= row; ++place) {
        add_triangle({dof(row, place, 0), dof(row, place, 1), dof(row, place, 2)});
        if (place < row)
          add_triangle({dof(row - 1, place, 0), dof(row, place + 1, 1), dof(row, place, 2)});
      }
      outer_edges[0].push_back(dof(n - 1, row, 0));
      outer_edges[1].push_back(dof(row, 0, 1));
      outer_edges[2].push_back(dof(row, row, 2));
    }
    for (const std::vector<int>& edge : outer_edges)
      for (int i = 0; i < n; ++i)
        for (int j = 0; j <= i; ++j)
          pattern_.emplace_back(edge[i], edge[j]);
    test_ = std::make_unique<enclosure::DefinitenessTest>(dof(n, 0, 0), pattern_);
  }

  /// Whether C <= `constant` is proven, given the squares of half the base and of the height.
  bool proves(double constant, const Interval& half_base_squared, const Interval& height_squared) {
    // All is per unit of area. The mass matrix is I / 3, and the stiffness matrix is 4 n^2 times the products
    // of the gradients (0, 1 / height) and (+-1 / base, -1 / (2 height)) of the barycentric coordinates.
    const Interval n_squared = n * n;
    const Interval mass = n_squared / (n_squared - 1.0) / square(Interval(constant)) / 3.0;
    const Interval across = n_squared / half_base_squared;
    const Interval up = n_squared / height_squared;
    const std::array lower_triangle{4.0 * up - mass, -2.0 * up,   up + across - mass,
                                    -2.0 * up,       up - across, up + across - mass};
    std::vector<Interval> values;
    for (int triangle = 0; triangle < n * n; ++triangle)
      values.insert(values.end(), lower_triangle.begin(), lower_triangle.end());
    // A multiple of the squared sum over each outer edge. It vanishes on the functions that count, so any
    // multiple is sound; a large one loses little.
    values.resize(pattern_.size(), 1e6);
    return test_->count_not_positive(values) == 0;
  }

private:
  static constexpr int n = 40;

  void add_triangle(const std::array<int, 3>& dofs) {
    for (int i = 0; i < 3; ++i)
      for (int j = 0; j <= i; ++j)
        pattern_.emplace_back(std::max(dofs[i], dofs[j]), std::min(dofs[i], dofs[j]));
  }

  std::vector<std::pair<int, int>> pattern_;
  std::unique_ptr<enclosure::DefinitenessTest> test_;
};

BOOST_AUTO_TEST_CASE(the_interpolation_constants_are_proven) {
  const auto [in_1d, in_2d, in_3d] = proof::interpolation_constants;
  BOOST_TEST((1.0 / pi_interval()).upper <= in_1d);
  BOOST_TEST(sqrt(1.0 / square(pi_interval()) + 1.0 / Interval(2 * 3 * 4 * 5)).upper <= in_3d);

  // Cover the squares of half the base, from 0 to 1/4, by intervals; halve one that is too wide to pass.
  IsoscelesTriangleTest test;
  std::vector<Interval> pending{{0, 0.25}};
  while (!pending.empty()) {
    const Interval range = pending.back();
    pending.pop_back();
    if (test.proves(in_2d, range.upper, 1.0 - Interval(range.lower)))
      continue;
    BOOST_TEST_REQUIRE(range.upper - range.lower > 1e-5, "no proof near " << range.lower);
    append(pending, {{range.lower, range.middle()}, {range.middle(), range.upper}});
  }
  // The test can fail: it does for a constant 0.7% smaller, on the equilateral triangle.
  BOOST_TEST(!test.proves(0.188, 0.25, 0.75));
}

BOOST_AUTO_TEST_SUITE_END()
