// The theorems on stationary systems, and their constants.

#include "known_errors.h"
#include "proof/inequalities/inf_sup.h"
#include "proof/inequalities/korn.h"
#include "proof/inequalities/system_constants.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(system_proofs_test)

constexpr auto stress = "(2*sym(grad(@)) + 3*div(@)*I)";

Manufactured elasticity(const std::vector<std::pair<std::string, std::string>>& conditions) {
  Manufactured problem{.head = fmt::format("fields = {{ u = 'vector' }}\nequations = {{ u = '{}' }}",
                                           equation_of(fmt::format("-div({})", stress))),
                       .solution = {{"u", "[x*y^2, sin(x)*y]"}},
                       .cells = Cells::quadrilaterals,
                       .proven = {"u.l2", "u.h1_semi"}};
  for (const auto& [part, condition] : conditions)
    problem.conditions.emplace_back(part, equation_of(condition));
  return problem;
}

Manufactured cantilever() {
  const std::string traction = fmt::format("dot({}, n)", stress);
  return elasticity({{"left", "@"}, {"right", traction}, {"top", traction}, {"bottom", traction}});
}

Manufactured stokes(const std::string& momentum = "-laplacian(@)/2") {
  return {.head = fmt::format("fields = {{ u = 'vector', p = 'scalar' }}\nequations = {{ u = 'grad(p) - "
                              "grad(sp) + {}', p = 'div(u) = div(su)' }}",
                              equation_of(momentum)),
          .conditions = {{"all", "u = su"}},
          .solution = {{"u", "[exp(x)*sin(y), exp(x)*cos(y)]"}, {"p", "x*y^2"}},
          .cells = Cells::quadrilaterals,
          .proven = {"u.l2", "u.h1_semi", "p.l2"}};
}

Manufactured curl_curl(const std::string& left_side = "curl(2*curl(@)) + 3*@") {
  return {.head = "fields = { u = 'vector' }\nequations = { u = '" + equation_of(left_side) + "' }",
          .conditions = {{"all", "cross(n, u) = cross(n, su)"}},
          .solution = {{"u", "[sin(x + 2*y), x*y^2]"}},
          .cells = Cells::quadrilaterals,
          .proven = {"u.l2", "u.hcurl"}};
}

BOOST_AUTO_TEST_CASE(elasticity_with_tractions) {
  check_kinds_of_error(cantilever(), 1);
  // Bending, which is the softest mode, and a uniform strain, which only rho_N sees.
  check_spoiled_surrogate(cantilever(), {"[x*(1 - 2*y), x^2]/100"});
  check_spoiled_surrogate(cantilever(), {"[0, x]/100"});
}

BOOST_AUTO_TEST_CASE(elasticity_that_is_clamped_or_slides) {
  check_spoiled_surrogate(elasticity({{"all", "@"}}), {"[1, -1]*sin(pi*x)*sin(pi*y)/100"});
  const std::string shear = fmt::format("{}[0][1]", stress);
  const std::string traction = fmt::format("dot({}, n)", stress);
  check_known_error(elasticity({{"left", "dot(@, n)"},
                                {"left", shear},
                                {"bottom", "dot(@, n)"},
                                {"bottom", shear},
                                {"right", traction},
                                {"top", traction}}),
                    {"[x, y^2]/100"});
  Manufactured solid = elasticity({{"all", "@"}});
  solid.cells = Cells::hexahedra;
  solid.solution = {{"u", "[x*y^2, z*y, x^3]"}};
  check_known_error(solid, {"[x, y^2, sin(z)]/100"}, 1.2);
}

BOOST_AUTO_TEST_CASE(a_quarter_plate_with_a_hole_slides_on_its_planes_of_symmetry) {
  const std::string shear = fmt::format("{}[0][1]", stress);
  const std::string traction = fmt::format("dot({}, n)", stress);
  Manufactured plate = elasticity({{"g.left", "dot(@, n)"},
                                   {"g.left", shear},
                                   {"g.bottom", "dot(@, n)"},
                                   {"g.bottom", shear},
                                   {"g.right", traction},
                                   {"g.top", traction},
                                   {"hole", traction}});
  plate.cells.reset();
  plate.shape = "g = 'rectangle([0, 0], [1, 1])'\nhole = 'disk([0, 0], 0.4)'\ndomain = 'g - hole'";
  // Korn's constant magnifies the rounding of the curved cells to about 3e-3, so the error is large.
  check_known_error(plate, {"[x, y^2]/5"});
}

BOOST_AUTO_TEST_CASE(a_coupled_system_on_an_interval) {
  const Manufactured problem{
      .head = "fields = { u = 'scalar', v = 'scalar' }\nequations = { u = '-u_xx + v = -su_xx + sv', "
              "v = '-2*v_xx - u + v_x/2 = -2*sv_xx - su + sv_x/2' }",
      .conditions = {{"left", "u = su"}, {"right", "u_x = su_x"}, {"all", "v = sv"}},
      .solution = {{"u", "exp(x)"}, {"v", "sin(3*x)"}},
      .cells = Cells::lines,
      .proven = {"u.l2", "u.h1_semi", "u.c0", "v.l2", "v.h1_semi", "v.c0"}};
  check_kinds_of_error(problem, 2);
  check_spoiled_surrogate(problem, {"sin(pi*x/2)/100", "x*(1 - x)/1000"});
  check_spoiled_surrogate(problem, {"x/100", "x*(1 - x)/1000"});
}

BOOST_AUTO_TEST_CASE(stokes_flow_with_its_pressure) {
  check_kinds_of_error(stokes(), 3);
  // One change in the pressure alone, and one in the divergence.
  check_spoiled_surrogate(stokes(), {"[0*x, 0]", "cos(pi*x)/100"});
  check_spoiled_surrogate(stokes(), {"[x*(1 - x)*y*(1 - y), 0]/10", "0*x"});
  // This change solves the momentum equation, so only the divergence sees it.
  const std::string potential = "(x*(1 - x)*y*(1 - y))^2";
  check_spoiled_surrogate(stokes(), {"grad(" + potential + ")", "laplacian(" + potential + ")/2"});
  // Only F sees a vortex that is scaled while its flux stays.
  Manufactured vortex = stokes();
  vortex.conditions = {{"all", "u = [0, 0]"}};
  vortex.solution = {{"u", "curl(" + potential + ")"}, {"p", "x*y^2"}};
  vortex.proven = {"u.l2", "u.h1_semi"};
  check_scaled_surrogate(vortex, {{0.01, 0.01, 0}});
  Manufactured with_hole = stokes("-div(2*sym(grad(@))) + @");
  with_hole.cells.reset();
  with_hole.proven = {"u.l2", "u.h1_semi"};
  with_hole.shape = "rectangle([0, 0], [1, 1]) - rectangle([0.25, 0.25], [0.5, 0.5])";
  check_known_error(with_hole, {"[x, y^2]/20", "x*y"});
}

BOOST_AUTO_TEST_CASE(curl_curl_in_2d) {
  check_kinds_of_error(curl_curl(), 4);
  // A gradient, which has no curl; and a change of the tangential values alone.
  check_spoiled_surrogate(curl_curl(), {"grad(x*(1 - x)*y*(1 - y))/10"});
  check_spoiled_surrogate(curl_curl(), {"[0, cosh(sqrt(1.5)*x)]/100"});
  Manufactured mixed = curl_curl();
  mixed.cells = Cells::triangles;
  mixed.conditions = {{"left", "cross(n, u) = cross(n, su)"},
                      {"right", "curl(u) = curl(su)"},
                      {"top", "curl(u) = curl(su)"},
                      {"bottom", "curl(u) = curl(su)"}};
  check_known_error(mixed, {"[y, x^2]/100"});
}

BOOST_AUTO_TEST_CASE(curl_curl_in_3d) {
  Manufactured problem = curl_curl();
  problem.cells = Cells::hexahedra;
  problem.solution = {{"u", "[y*z^2, x^2*z, x*y]"}};
  problem.conditions = {{"left", "cross(n, curl(u)) = cross(n, curl(su))"}};
  for (const std::string part : {"right", "bottom", "top", "back", "front"})
    problem.conditions.emplace_back(part, "cross(n, u) = cross(n, su)");
  check_known_error(problem, {"[y, sin(z), x^2]/100"}, 1.2);
  check_spoiled_surrogate(problem, {"[y*(1 - y)*z*(1 - z), 0, 0]/10"});
}

BOOST_AUTO_TEST_CASE(korns_constant_is_not_too_small) {
  // Bending a beam of length l and height 1: v = (-x (2 y - 1), x^2) has
  //   |eps|^2 = l / 3,      |grad v|^2 = l / 3 + 8 l^3 / 3.
  for (const double length : {1, 4, 20}) {
    Manufactured beam = elasticity({{"g.left", "@"}});
    beam.cells.reset();
    beam.shape = fmt::format("rectangle([0, 0], [{}, 1])", length);
    const forms::Formulation formulation = beam.formulation();
    const double korn = proof::squared_korn_constant(proof::divergence_system(formulation), 0);
    BOOST_TEST((korn >= 1 + 8 * length * length && korn < 1e5 * length * length), korn);
    // That field has a(v, v) = 5 l / 3.
    BOOST_TEST(proof::prove_system_coercivity(formulation, {.gradient = true, .value = false}) <=
               5 / (1 + 8 * length * length));
  }
}

BOOST_AUTO_TEST_CASE(the_inf_sup_constant_is_not_too_large) {
  // It is 1 / sqrt(2) on a disc, at most sqrt(1/2 - 1/pi) with a right angle, and at most pi / (sqrt(12) l)
  // on a rectangle of l by 1.
  const std::vector<std::pair<std::string, double>> cases{
      {"disk([0, 0], 1)", std::sqrt(0.5)},
      {"rectangle([0, 0], [1, 1])", std::sqrt(0.5 - 1 / pi)},
      {"rectangle([0, 0], [10, 1])", pi / std::sqrt(12) / 10},
      {"rectangle([0, 0], [2, 2]) - rectangle([1, 1], [3, 3])", std::sqrt(0.5 - 1 / pi)}};
  for (const auto& [shape, limit] : cases) {
    Manufactured problem = stokes();
    problem.cells.reset();
    problem.shape = shape;
    const forms::Formulation formulation = problem.formulation();
    const double beta = proof::divergence_inf_sup(proof::divergence_system(formulation));
    BOOST_TEST((beta <= limit && beta > limit / 30), shape << ": " << beta);
  }
}

BOOST_AUTO_TEST_CASE(a_failed_hypothesis_is_named) {
  check_unproven(cantilever(), "u.c0", "no maximum principle");
  Manufactured problem = elasticity({{"left", "@"}});
  problem.cells = Cells::hexahedra;
  problem.solution = {{"u", "[x, y, z]"}};
  check_unproven(problem, "u.l2", "in 3D");
  check_unproven(elasticity({{"left", "@[0]"}, {"right", "@[0]"}}), "u.l2", "rigid motion");
  check_unproven(elasticity({{"left", "@"}, {"right", "(@[0] + @[1])"}}), "u.l2",
                 "combination of components");
  problem = cantilever();
  problem.head = "fields = { u = 'vector' }\nequations = { u = '" +
                 equation_of(fmt::format("-div({}) - 50*@", stress)) + "' }";
  check_unproven(problem, "u.l2", "not proven to be coercive");

  check_unproven(stokes("-laplacian(@) + dot(grad(@), @)"), "u.l2", "nonlinear");
  problem = stokes();
  problem.conditions = {{"left", "u = su"}, {"top", "u = su"}, {"bottom", "u = su"}};
  check_unproven(problem, "u.l2", "whole boundary");
  problem = stokes();
  problem.head = "fields = { u = 'vector', p = 'scalar' }\nequations = { u = '-laplacian(u) + (1 + "
                 "x)*grad(p) = [1, 0]', p = 'div(u) = 0' }";
  check_unproven(problem, "u.l2", "constant density");

  check_unproven(curl_curl("curl(curl(@)) - @"), "u.l2", "positive");
  check_unproven(curl_curl("curl(curl(@)) + [@[0], 2*@[1]]"), "u.l2", "scalar a and c");
  check_unproven(curl_curl(), "u.h1_semi", "its curl");
}

BOOST_AUTO_TEST_SUITE_END()
