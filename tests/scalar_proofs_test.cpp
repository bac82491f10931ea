// The theorems on stationary scalar problems: for each, known errors, a spoiled surrogate, and hypotheses
// that fail.

#include "known_errors.h"
#include "proof/inequalities/coercivity_bound.h"
#include "proof/stationary/maximum_principle.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(scalar_proofs_test)

/// With @ for the unknown: the equation operator(u) = operator(su), and so for each condition.
Manufactured scalar(const std::string& left_side,
                    const std::vector<std::pair<std::string, std::string>>& conditions,
                    const std::string& solution, Cells cells = Cells::quadrilaterals) {
  Manufactured problem{.head = "equations = { u = '" + equation_of(left_side) + "' }",
                       .solution = {{"u", solution}},
                       .cells = cells,
                       .proven = {"u.l2", "u.h1_semi", "u.c0"}};
  for (const auto& [part, condition] : conditions)
    problem.conditions.emplace_back(part, equation_of(condition));
  return problem;
}

BOOST_AUTO_TEST_CASE(natural_conditions) {
  const Manufactured problem =
      scalar("-div((1 + x*y)*grad(@)) + dot([1, -x], grad(@)) - @/2",
             {{"left", "@"}, {"right", "@_x + 2*@"}, {"top", "@_y"}, {"bottom", "@_y"}}, "exp(x)*cos(y)",
             Cells::mixed);
  check_kinds_of_error(problem, 1);
  for (const std::string change : {"x*y/1000", "sin(3*x)*cos(2*y)/1000", "1/1000"})
    check_spoiled_surrogate(problem, {change});
}

BOOST_AUTO_TEST_CASE(each_residual_alone_is_covered) {
  // The first change is the lowest mode, which only rho sees. The second is harmonic, so only rho_N does.
  for (const Cells cells : {Cells::lines, Cells::quadrilaterals}) {
    const Manufactured problem = scalar("-laplacian(@)", {{"left", "@"}, {"right", "@_x"}}, "x^2", cells);
    check_spoiled_surrogate(problem, {"sin(pi*x/2)/100"});
    check_spoiled_surrogate(problem, {"x/100"});
    // With the true flux, only F is left.
    check_scaled_surrogate(problem, {{0.01}});
  }
}

BOOST_AUTO_TEST_CASE(a_boundary_term_that_feeds_the_solution) {
  // With u = 0 on the left, the form is coercive down to beta = -1, for which x has no energy.
  const Manufactured problem = scalar("-laplacian(@)", {{"left", "@"}, {"right", "@_x - 0.8*@"}}, "x^2");
  check_known_error(problem, {"x*y/100"});
  check_spoiled_surrogate(problem, {"x/100"});
  check_unproven(scalar("-laplacian(@)", {{"left", "@"}, {"right", "@_x - 1.001*@"}}, "x^2"), "u.l2",
                 "negative");
}

BOOST_AUTO_TEST_CASE(natural_conditions_in_3d) {
  const Manufactured problem =
      scalar("-laplacian(@)", {{"left", "@"}, {"right", "@_x + @"}}, "x^2 + cos(pi*y)/5", Cells::hexahedra);
  check_known_error(problem, {"sin(x + 2*y - z)/50"}, 1.2);
  check_spoiled_surrogate(problem, {"x/100"});
}

BOOST_AUTO_TEST_CASE(periodic_parts) {
  Manufactured problem = scalar("-laplacian(@) + (1 + sin(2*pi*x)/4)*@_x", {{"bottom", "@"}, {"top", "@_y"}},
                                "sin(2*pi*x)*exp(y)");
  problem.head = "periodic = [['left', 'right']]\n" + problem.head;
  check_kinds_of_error(problem, 2);
  check_spoiled_surrogate(problem, {"y*(1 + cos(2*pi*x))/100"});
}

BOOST_AUTO_TEST_CASE(pure_neumann_conditions) {
  const Manufactured problem =
      scalar("-laplacian(@)", {{"all", "dot(grad(@), n)"}}, "exp(x)*y^2", Cells::triangles);
  check_kinds_of_error(problem, 3);
  check_spoiled_surrogate(problem, {"cos(pi*x)/100"});
  check_spoiled_surrogate(problem, {"x/100"});
}

BOOST_AUTO_TEST_CASE(a_curved_domain_with_a_natural_condition) {
  Manufactured problem = scalar("-laplacian(@)", {{"all", "dot(grad(@), n) + @"}}, "sin(x)*y");
  problem.cells.reset();
  problem.shape = "disk([0.5, 0.5], 0.5)";
  check_kinds_of_error(problem, 4);
  check_spoiled_surrogate(problem, {"1/100"});
}

BOOST_AUTO_TEST_CASE(the_least_eigenvalue_of_a_ball_with_a_natural_condition) {
  // sin(k r) / r with k = pi / 2 has u_r + u = 0 at r = 1.
  Manufactured problem = scalar("-laplacian(@)", {{"all", "dot(grad(@), n) + @"}}, "x");
  problem.cells.reset();
  problem.shape = "ball([0, 0, 0], 1)";
  const forms::Formulation formulation = problem.formulation();
  const double eigenvalue = proof::prove_least_eigenvalue(proof::scalar_model(formulation));
  BOOST_TEST((eigenvalue <= pi * pi / 4 && eigenvalue > 0.05), eigenvalue);
}

BOOST_AUTO_TEST_CASE(the_flat_face_of_a_half_ball_has_an_exact_normal) {
  // Otherwise u_z would seem to have a tangential part there.
  Manufactured problem = scalar("-laplacian(@)", {{"flat.front", "@_z"}, {"round", "@"}}, "x");
  problem.cells.reset();
  problem.shape =
      "round = 'ball([0, 0, 0], 1)'\nflat = 'box([-2, -2, -2], [2, 2, 0])'\ndomain = 'round - flat'";
  const forms::Formulation formulation = problem.formulation();
  BOOST_TEST(proof::scalar_model(formulation).has_natural_part());
}

BOOST_AUTO_TEST_CASE(materials) {
  // The flux is 1 in both.
  Manufactured problem = scalar("", {}, "x - 0.9*region(\"hard\")*(x - 0.5)", Cells::triangles);
  problem.head = "equations = { u = 'div(k*grad(u)) = 0' }";
  problem.conditions = {{"left", "u = 0"}, {"right", "k*u_x = 1"}};
  problem.definitions = "k = '1 + 9*region(\"hard\")'";
  check_kinds_of_error(problem, 5);
}

BOOST_AUTO_TEST_CASE(helmholtz) {
  // The eigenvalues are pi^2 times 2, 5, 5, 8, so three lie below 60.
  const Manufactured problem = scalar("-laplacian(@) - 60*@", {{"all", "@"}}, "sin(3*x)*exp(y)");
  check_kinds_of_error(problem, 6);
  check_spoiled_surrogate(problem, {"sin(pi*x)*sin(2*pi*y)/100"});
  const proof::Certificate found = check_known_error(problem, {"x/100"});
  BOOST_TEST(std::ranges::any_of(found.hypotheses, [](const auto& hypothesis) {
    return mentions({hypothesis.claim}, "3 of its eigenvalues");
  }));

  // Near resonance, a small residual makes a large error.
  const Manufactured resonant = scalar("-@_xx - 40*@", {{"all", "@"}}, "x^2", Cells::lines);
  check_spoiled_surrogate(resonant, {"sin(2*pi*x)/100"});
  check_known_error(scalar("-@_xx - 30*@", {{"left", "@"}, {"right", "@_x + @"}}, "x^2", Cells::lines),
                    {"x/100"});
}

BOOST_AUTO_TEST_CASE(bratu) {
  const Manufactured problem = scalar("-laplacian(@) - 3*exp(@)", {{"all", "@"}}, "x*y*(1 - x)");
  check_kinds_of_error(problem, 7);
  check_spoiled_surrogate(problem, {"sin(pi*x)*sin(pi*y)/1e5"});
  const proof::Certificate found = check_known_error(problem, {"x/100"});
  BOOST_TEST(std::ranges::any_of(found.hypotheses, [](const auto& hypothesis) {
    return mentions({hypothesis.claim}, "a solution exists");
  }));
}

BOOST_AUTO_TEST_CASE(the_upper_branch_of_bratu) {
  // Its linearisation has a negative eigenvalue. With theta = 10, lambda = theta^2 / (2 cosh(theta / 4)^2).
  const Manufactured problem{
      .head = "equations = { u = '-u_xx = 50/cosh(2.5)^2*exp(u)' }\ninitial = { u = '4*sin(pi*x)' }",
      .conditions = {{"all", "u = 0"}},
      .solution = {{"u", "2*log(cosh(2.5)/cosh(5*x - 2.5))"}},
      .cells = Cells::lines,
      .proven = {"u.l2", "u.h1_semi", "u.c0"}};
  check_kinds_of_error(problem, 8);
}

BOOST_AUTO_TEST_CASE(a_failed_hypothesis_is_named) {
  const auto on_interval = [](const std::string& equation,
                              const std::vector<std::pair<std::string, std::string>>& conditions) {
    return Manufactured{.head = "equations = { u = '" + equation + "' }",
                        .conditions = conditions,
                        .solution = {{"u", "0*x"}},
                        .cells = Cells::lines};
  };
  check_unproven(on_interval("-u_xx - 4*pi^2*u = 1", {{"all", "u = 0"}}), "u.l2", "away from zero");
  check_unproven(on_interval("-u_xx + u_x - 30*u = 1", {{"all", "u = 0"}}), "u.l2", "coercive");
  check_unproven(on_interval("-u_xx - 30*u = 1", {{"left", "u = 0"}, {"right", "u_x = 3*u"}}), "u.l2",
                 "may be negative");
  check_unproven(on_interval("-u_xx = 4*exp(u)", {{"all", "u = 0"}}), "u.l2", "no auxiliary solution");
  check_unproven(on_interval("-u_xx = pi^2*sin(u)", {{"all", "u = 0"}}), "u.l2", "near the solution");
  check_unproven(on_interval("-u_xx + sqrt(abs(u)) = 0", {{"all", "u = 0"}}), "u.l2", "no bounded slope");
  check_unproven(on_interval("-u_xx + u*u_x = 1", {{"all", "u = 0"}}), "u.l2", "nonlinear beyond");
  check_unproven(on_interval("-u_xx = 1", {{"all", "u_x = 0"}}), "u.h1_semi", "do not balance");
  check_unproven(on_interval("-u_xx + u_x = 0", {{"all", "u_x = 0"}}), "u.h1_semi", "free constant");
  check_unproven(on_interval("u_xxxx = 1", {{"all", "u = 0"}, {"all", "u_x = 0"}}), "u.l2",
                 "order three or four");
  Manufactured with_seam = on_interval("-u_xx + 9*x*u_x + 5*u = 1", {});
  with_seam.head = "periodic = [['left', 'right']]\n" + with_seam.head;
  check_unproven(with_seam, "u.l2", "too negative");
}

BOOST_AUTO_TEST_CASE(a_misfit_bounds_the_largest_error_of_any_problem_from_below) {
  const Manufactured beam{.head = "equations = { u = 'u_xxxx = 0' }",
                          .conditions = {{"all", "3*u = 3*su"}, {"all", "u_x = 1"}},
                          .solution = {{"u", "x"}},
                          .cells = Cells::lines};
  BOOST_TEST(check_known_error(beam, {"x/100"}).error("u.c0").lower > 0.0099);
}

BOOST_AUTO_TEST_CASE(residuals_alone_bound_the_largest_error_with_natural_conditions) {
  // -laplacian(u) - u = r, with u = m on the left and the flux r_N on the right. The worst errors for unit
  // data are cos(1 - x) / cos(1) less 1 or not, and sin(x) / cos(1). No barrier exists, as c < 0.
  const forms::Formulation formulation = scalar("-laplacian(@) - @", {{"left", "@"}}, "0*x").formulation();
  const proof::ScalarModel model = proof::scalar_model(formulation);
  const auto bound = [&](double residual, double values, double flux) {
    return proof::bound_by_residuals(formulation, model, {residual, residual, values, flux}, {}).value();
  };
  BOOST_TEST((bound(1, 0, 0) >= 1 / std::cos(1) - 1 && bound(1, 0, 0) < 100));
  BOOST_TEST((bound(0, 1, 0) >= 1 / std::cos(1) && bound(0, 1, 0) < 100));
  BOOST_TEST((bound(0, 0, 1) >= std::tan(1) && bound(0, 0, 1) < 300));
}

BOOST_AUTO_TEST_SUITE_END()
