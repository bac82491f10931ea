// `coercivity --discrete`, against scikit-fem and against closed forms.

#include "stated_forms.h"

#include <fstream>

using namespace pinncheck;
using namespace pinncheck::testing;
using nlohmann::json;

BOOST_FIXTURE_TEST_SUITE(given_space_test, ProblemFolder)

/// What the manual promises.
constexpr double agreement = 1e-8;

json of_scikit_fem() {
  return json::parse(std::ifstream(PROJECT_FOLDER "/tests/data/spaces/expected.json"));
}

std::string on_mesh(const std::string& name) {
  return "mesh = '" PROJECT_FOLDER "/tests/data/spaces/" + name + ".msh'\n";
}

/// A mesh of n by n squares on the unit square, in Medit's format.
std::string squares(int n) {
  std::string text = fmt::format("MeshVersionFormatted 2\nDimension 2\nVertices\n{}\n", (n + 1) * (n + 1));
  for (int j = 0; j <= n; ++j)
    for (int i = 0; i <= n; ++i)
      text += fmt::format("{} {} 0\n", 1.0 * i / n, 1.0 * j / n);
  text += fmt::format("Quadrilaterals\n{}\n", n * n);
  for (int j = 0; j < n; ++j)
    for (int first = j * (n + 1) + 1; first <= j * (n + 1) + n; ++first)
      text += fmt::format("{} {} {} {} 0\n", first, first + 1, first + n + 2, first + n + 1);
  return text + "End\n";
}

std::string nitsche() {
  return dirichlet_form() + "[define]\ngamma = 1\n" +
         form_on("all", "-dot(grad(u), n)*test(u) - u*dot(grad(test(u)), n) + gamma/h*u*test(u)");
}

std::string interior_penalty() {
  return nitsche() + "[interior]\n" +
         form("-dot(mean(grad(u)), n)*jump(test(u)) - jump(u)*dot(mean(grad(test(u))), n) + "
              "gamma/h*jump(u)*jump(test(u))");
}

void check_threshold(const json& sweep, double exact) {
  BOOST_REQUIRE(sweep["sweep"]["coercivity_lost_at"].size() == 1);
  check_close(sweep["sweep"]["coercivity_lost_at"][0], exact, agreement);
}

BOOST_AUTO_TEST_CASE(simplices_agree_with_another_code) {
  const json expected = of_scikit_fem();
  for (const auto& [name, refine] : {std::pair{"triangles", 1}, {"tetrahedra", 0}})
    for (const auto& [degree, values] : expected[name].items()) {
      const json found = result("coercivity", "", on_mesh(name) + dirichlet_form() + on("all", {"u = 0"}),
                                fmt::format("--norm l2 --modes 3 --discrete {} --refine {}", degree, refine),
                                /*ranks=*/degree == "2" ? 2 : 1);
      BOOST_TEST(found["space"]["elements"]["u"] == "P" + degree);
      check_close(found["alpha"]["discrete"], values[0], agreement);
      for (int k = 0; k < 3; ++k)
        check_close(found["modes"][k]["discrete"], values[k], agreement);
      BOOST_TEST(found["alpha"]["estimate"].is_null());
    }
}

BOOST_AUTO_TEST_CASE(bilinear_elements_have_their_closed_form_and_rate) {
  const json found = result("coercivity", "",
                            "mesh = '" + store("squares.mesh", squares(2)) + "'\n" +
                                equations({{"u", "-laplacian(u) = 1"}}) + on("all", {"u = 0"}),
                            "--norm l2 --discrete 1 --refine 4");
  BOOST_REQUIRE(found["levels"].size() == 5);
  for (int k = 0; k < 5; ++k) {
    const int n = 2 << k;
    const json& level = found["levels"][k];
    check_close(level["h"], 1.0 / n, 1e-12);
    BOOST_TEST(level["dofs"] == (n + 1) * (n + 1));
    check_close(level["alpha"], 12 * n * n * (1 - std::cos(pi / n)) / (2 + std::cos(pi / n)), agreement);
  }
  check_close(found["levels"][4]["rate"], 2, 0.01);
}

BOOST_AUTO_TEST_CASE(the_rate_is_twice_the_degree) {
  for (const int degree : {1, 2, 3})
    check_close(result("coercivity", "", on_mesh("triangles") + dirichlet_form() + on("all", {"u = 0"}),
                       fmt::format("--norm l2 --discrete {} --refine 2", degree))["levels"][2]["rate"],
                2 * degree, 0.03);
}

BOOST_AUTO_TEST_CASE(high_degrees_reach_the_limit_on_quadrilaterals_and_hexahedra) {
  const std::string text = dirichlet_form() + on("all", {"u = 0"});
  const std::string square = "mesh = '" + store("square.mesh", squares(1)) + "'\n";
  check_close(result("coercivity", "", square + text, "--norm l2 --discrete 14")["alpha"]["discrete"],
              2 * pi * pi, agreement);
  const std::string cube =
      store("cube.mesh", "MeshVersionFormatted 2\nDimension 3\nVertices\n8\n"
                         "0 0 0 0\n1 0 0 0\n1 1 0 0\n0 1 0 0\n0 0 1 0\n1 0 1 0\n1 1 1 0\n0 1 1 0\n"
                         "Hexahedra\n1\n1 2 3 4 5 6 7 8 0\nEnd\n");
  // The one free function is x (1 - x) y (1 - y) z (1 - z).
  check_close(result("coercivity", "", "mesh = '" + cube + "'\n" + text,
                     "--norm l2 --discrete 2")["alpha"]["discrete"],
              30, agreement);
}

BOOST_AUTO_TEST_CASE(triangles_and_quadrilaterals_join_without_a_jump) {
  const std::string mesh =
      store("mixed.mesh", "MeshVersionFormatted 2\nDimension 2\nVertices\n6\n"
                          "0 0 0\n0.5 0 0\n1 0 0\n0 1 0\n0.5 1 0\n1 1 0\n"
                          "Quadrilaterals\n1\n1 2 5 4 0\nTriangles\n2\n2 3 6 0\n2 6 5 0\nEnd\n");
  check_close(result("coercivity", "", "mesh = '" + mesh + "'\n" + dirichlet_form() + on("all", {"u = 0"}),
                     "--norm l2 --discrete 7 --refine 1")["alpha"]["discrete"],
              2 * pi * pi, agreement);
}

BOOST_AUTO_TEST_CASE(stabilisation_mends_equal_orders) {
  const std::string text = on_mesh("triangles") + "fields = { v = 'vector', p = 'scalar' }\n" +
                           form("inner(grad(v), grad(test(v))) - p*div(test(v)) + test(p)*div(v) + "
                                "h^2*dot(grad(p), grad(test(p)))") +
                           on("all", {"v = 0"}) + "[norms]\nusual = 'inner(grad(v), grad(v)) + p^2'";
  const json found = result("coercivity", "", text, "--norm usual --discrete 1 --refine 1");
  BOOST_TEST(found["well_posed"] == true);
  check_mentions(warnings_of(found), {"p is held to the mean zero"});
}

BOOST_AUTO_TEST_CASE(taylor_hood_is_stable_and_equal_orders_are_not) {
  const json expected = of_scikit_fem()["stokes"];
  for (const auto& [degree, values] : expected.items()) {
    const json found = result("coercivity", "", on_mesh("triangles") + stokes_form(),
                              fmt::format("--norm h1_semi --discrete v={},p=1 --refine 1", degree));
    BOOST_TEST(found["space"]["spurious_modes"] == values["spurious_modes"]);
    check_close(found["space"]["reduced_inf_sup"], values["reduced_inf_sup"], agreement);
    BOOST_TEST(found["well_posed"] == (degree == "2"));
    BOOST_TEST((found["inf_sup"] == 0) == (degree == "1"));
  }
}

BOOST_AUTO_TEST_CASE(the_least_penalty_agrees_with_another_code) {
  const json expected = of_scikit_fem();
  for (const std::string degree : {"1", "2"}) {
    const std::string options = "--norm l2 --sweep gamma=1:13:3 --discrete ";
    check_threshold(result("coercivity", "", on_mesh("triangles") + nitsche(), options + degree),
                    expected["nitsche"][degree]);
    check_threshold(
        result("coercivity", "", on_mesh("triangles") + interior_penalty(), options + "dg" + degree),
        expected["interior_penalty"][degree]);
  }
}

BOOST_AUTO_TEST_CASE(nitsches_least_penalty_on_squares_is_the_squared_degree) {
  // A polynomial q of degree p - 1 has q(0)^2 <= p^2 / h times the integral of q^2 over (0, h), and that is
  // sharp.
  const std::string text = "mesh = '" + store("squares.mesh", squares(3)) + "'\n" + nitsche();
  for (const int degree : {1, 3})
    check_threshold(
        result("coercivity", "", text, fmt::format("--sweep gamma=0.5:10:2 --discrete {}", degree)),
        degree * degree);
}

BOOST_AUTO_TEST_CASE(too_much_upwinding_loses_coercivity) {
  const std::string text = on_mesh("triangles") +
                           form("0.1*dot(grad(u), grad(test(u))) + u_x*test(u) + delta*h*(u_x - "
                                "0.1*laplacian(u))*grad(test(u))[0]") +
                           "[define]\ndelta = 0\n" + on("all", {"u = 0"});
  check_threshold(result("coercivity", "", text, "--norm l2 --discrete 2 --sweep delta=0:1:2"),
                  of_scikit_fem()["supg"]);
}

BOOST_AUTO_TEST_CASE(a_norm_may_hold_jumps) {
  // With constants on each cell, only the penalties are left.
  const std::string text =
      on_mesh("triangles") + interior_penalty() +
      "[norms]\ndg = { domain = 'dot(grad(u), grad(u))', interior = 'jump(u)^2/h', boundary = 'u^2/h' }";
  const json found = result("coercivity", "", text, "--norm dg --discrete dg0 --set gamma=3");
  check_close(found["alpha"]["discrete"], 3, agreement);
  check_close(found["continuity"], 3, agreement);
}

BOOST_AUTO_TEST_CASE(the_examples_get_their_verdicts) {
  for (const auto& [call, is_well_posed] : {std::pair{"korn/problem.toml --norm h1_semi --discrete 1", true},
                                            {"helmholtz/problem.toml --discrete 1", true},
                                            {"inf-sup/problem.toml --discrete v=2,p=1", true},
                                            {"inf-sup/problem.toml --discrete 1 --refine 1", false},
                                            {"interior-penalty/problem.toml --norm dg --discrete dg1", true}})
    BOOST_TEST(run_program(fmt::format("coercivity examples/{} --json", call)).json()["well_posed"] ==
                   is_well_posed,
               call);
}

BOOST_AUTO_TEST_CASE(mistakes_name_their_mend) {
  const std::string laplace = equations({{"u", "-laplacian(u) = 0"}}) + on("all", {"u = 0"});
  const std::vector<std::array<std::string, 3>> mistakes{
      {laplace, "--discrete 0", "write a degree from 1"},
      {laplace, "--discrete 1.5", "write a degree from 1"},
      {laplace, "--discrete w=1", "'w' is no field"},
      {laplace, "--discrete u=1,u=2", "two degrees"},
      {stokes_form(), "--discrete v=2", "p has no degree"},
      {laplace, "--refine 1", "Name its degree too"},
      {laplace, "--discrete 3 --refine 15", "Lower the degree or --refine"},
      {laplace, "--discrete dg1", "terms on interior faces"},
      {nitsche(), "", "--discrete 1"},
      {dirichlet_form() + "[interior]\n" + form("jump(u)*mean(test(u))"), "--discrete dg1", "swap places"}};
  for (const auto& [text, options, words] : mistakes) {
    const Run refused = run("coercivity", "", on_mesh("triangles") + text, options);
    BOOST_TEST(refused.status == 2, options);
    check_mentions(refused.err, {words});
  }
  check_mentions(run("solve", "", on_mesh("triangles") + nitsche()).err, {"coercivity --discrete"});
}

BOOST_AUTO_TEST_SUITE_END()
