// The constants of weak forms and in norms of one's own, and the options that use them, against closed forms.

#include "stated_forms.h"

using namespace pinncheck;
using namespace pinncheck::testing;
using nlohmann::json;

BOOST_FIXTURE_TEST_SUITE(stated_constants_test, ProblemFolder)

/// The first zero of Bessel's J0.
constexpr double bessel_zero = 2.404825557695773;

std::string held_at_zero() {
  return on("all", {"u = 0"});
}

std::string strain_form() {
  return "fields = { u = 'vector' }\n" + form("inner(sym(grad(u)), sym(grad(test(u))))");
}

BOOST_AUTO_TEST_CASE(a_weak_form_of_the_usual_kind_gets_a_proof) {
  const json found = result("coercivity", unit_square, dirichlet_form() + held_at_zero());
  const double exact = 2 * pi * pi / (1 + 2 * pi * pi);
  check_estimate(found["alpha"], exact);
  BOOST_TEST(found["alpha"]["lower"].get<double>() <= exact);
  check_close(found["alpha"]["lower"], exact, 0.01);
}

BOOST_AUTO_TEST_CASE(a_form_keeps_its_sign) {
  const json found =
      result("coercivity", unit_interval, form("-u_x*grad(test(u))[0]") + held_at_zero(), "--norm h1_semi");
  check_estimate(found["alpha"], -1);
  BOOST_TEST(found["coercive"] == false);
  BOOST_TEST(found["well_posed"] == true);
}

BOOST_AUTO_TEST_CASE(korns_constants) {
  // With zero on the boundary, 2 |sym grad v|^2 = |grad v|^2 + |div v|^2.
  check_estimate(result("coercivity", unit_square, strain_form() + held_at_zero(), "--norm h1_semi")["alpha"],
                 0.5);
  // On a plane domain this is half the square of Stokes's inf-sup constant, which is 1 / sqrt(2) for a disk.
  const json free = result("coercivity", unit_disk, strain_form(), "--norm h1_semi");
  check_estimate(free["alpha"], 0.25, 1e-3);
  BOOST_TEST(free["kernel"] == json({{"name", "rigid motions"}, {"dimension", 3}, {"left_out", true}}));
}

BOOST_AUTO_TEST_CASE(nearly_incompressible_elasticity_has_stokess_eigenvalue) {
  // On a disk that is the square of the first zero of J1, for a swirl.
  const json found =
      result("coercivity", unit_disk,
             equations({{"u[]", "-div(2*sym(grad(u)) + 1e6*div(u)*I) = 0"}}) + held_at_zero(), "--norm l2");
  check_estimate(found["alpha"], std::pow(3.831705970207512, 2), 1e-2);
}

BOOST_AUTO_TEST_CASE(a_very_thin_beam_is_not_called_singular) {
  const Run done =
      run_program("coercivity examples/korn/problem.toml --norm h1_semi --set length=1000 --json");
  BOOST_TEST(done.json()["coercive"] != false);
  BOOST_TEST(done.json()["well_posed"] != false);
}

BOOST_AUTO_TEST_CASE(a_pole_that_the_form_shares_with_the_norm_is_harmless) {
  const std::string text =
      form("2*(x*u_x*test(u)_x + u*test(u)/x)") + held_at_zero() + "[norms]\nswirl = 'x*u_x^2 + u^2/x'";
  check_estimate(result("coercivity", unit_interval, text, "--norm swirl")["alpha"], 2);
}

BOOST_AUTO_TEST_CASE(hardys_constant_is_attained_by_no_function) {
  const json found = result("coercivity", unit_interval,
                            dirichlet_form() + held_at_zero() + "[norms]\nhardy = 'u^2/x^2'", "--norm hardy");
  check_estimate(found["alpha"], 0.25, 0.02);
  BOOST_TEST(found["alpha"]["discrete"].get<double>() > 0.25);
}

BOOST_AUTO_TEST_CASE(norms_on_the_boundary) {
  const std::string trace =
      "[norms]\ntrace = { boundary = 'u^2' }\nlid = { boundary = 'u^2', on = 's.right' }";
  // Steklov's problem on the disk has the eigenvalues 0, 1, 1, 2, 2, and so on.
  const json disk =
      result("coercivity", unit_disk, dirichlet_form() + "[norms]\ntrace = { boundary = 'u^2' }",
             "--norm trace --modes 4");
  BOOST_TEST(disk["coercive"] == false);
  for (const auto& [k, exact] : {std::pair{1, 1}, {2, 1}, {3, 2}})
    check_estimate(disk["modes"][k], exact, 1e-3);
  // cosh(x) is the minimiser.
  check_estimate(
      result("coercivity", unit_square, dirichlet_form(" + u*test(u)") + trace, "--norm lid", 2)["alpha"],
      std::tanh(1));
}

BOOST_AUTO_TEST_CASE(friedrichs_constant) {
  // cos(k (x - 1/2)), with k tan(k / 2) = 1.
  check_estimate(result("coercivity", unit_interval, dirichlet_form() + form_on("all", "u*test(u)"),
                        "--norm l2")["alpha"],
                 std::pow(1.306542374188806, 2));
}

BOOST_AUTO_TEST_CASE(an_axis_needs_its_weight_and_the_verdict_names_the_norm) {
  const std::string rest = on("s.right", {"u = 0"}) + on("s.top", {"u = 0"}) + on("s.bottom", {"u = 0"}) +
                           "[norms]\nweighted = 'x*u^2'";
  for (const std::string equation : {"-div(x*grad(u)) = 0", "-laplacian(u) - u_x/x = 0"})
    check_estimate(
        result("coercivity", unit_square, equations({{"u", equation}}) + rest, "--norm weighted")["alpha"],
        bessel_zero * bessel_zero + pi * pi);
  const std::string file = store("axis.toml", equations({{"u", "-div(x*grad(u)) = 0"}}) + rest +
                                                  "\n[geometry]\ns = '" + unit_square + "'");
  const Run unweighted = run_program("coercivity " + file);
  check_mentions(unweighted.out + unweighted.err, {"Not coercive in h1", "not well posed in h1", "[norms]"});
}

BOOST_AUTO_TEST_CASE(constants_are_left_out_of_a_seminorm_unless_the_form_sees_them) {
  const json pure =
      result("coercivity", unit_square, form("3*dot(grad(u), grad(test(u)))"), "--norm h1_semi");
  check_estimate(pure["alpha"], 3);
  BOOST_TEST(pure["kernel"] == json({{"name", "constants"}, {"dimension", 1}, {"left_out", true}}));
  const json seen =
      result("coercivity", unit_interval, equations({{"u", "-u_xx + u = 0"}}), "--norm h1_semi");
  check_estimate(seen["alpha"], 1, 0.01);
  BOOST_TEST(seen["kernel"]["left_out"] == false);
}

BOOST_AUTO_TEST_CASE(order_four) {
  // A cantilever: cos k cosh k = -1. It is so soft that rounding sets the uncertainty.
  const std::string clamp = on("s.left", {"u = 0", "u_x = 0"});
  check_estimate(
      result("coercivity", unit_interval, form("u_xx*laplacian(test(u))") + clamp, "--norm l2")["alpha"],
      std::pow(1.875104068711961, 4), /*relative_uncertainty=*/5e-4);
  // A simply supported plate, whose least mode is sin(pi x) sin(pi y). u_xy counts once in h2.
  const std::string plate = form("laplacian(u)*laplacian(test(u))") + held_at_zero();
  check_estimate(result("coercivity", unit_square, plate, "--norm l2")["alpha"], 4 * std::pow(pi, 4));
  const json hinged = result("coercivity", unit_interval, plate);
  BOOST_TEST(hinged["norm"] == "h2");
  check_estimate(hinged["alpha"], std::pow(pi, 4) / (1 + pi * pi + std::pow(pi, 4)));
}

BOOST_AUTO_TEST_CASE(a_saddle_point_has_the_inf_sup_constant_of_its_constraint) {
  const json found = result("coercivity", unit_disk, stokes_form(), "--norm h1_semi");
  check_estimate(found["alpha"], 1);
  BOOST_TEST(std::abs(found["inf_sup"].get<double>() - 1 / std::sqrt(2)) <=
             found["uncertainty"]["inf_sup"].get<double>());
  // A velocity that is two degrees richer than the pressure shows the true constant.
  check_close(result("coercivity", unit_disk, stokes_form(), "--norm h1_semi --discrete v=3,p=1")["inf_sup"],
              1 / std::sqrt(2), 1e-5);
}

BOOST_AUTO_TEST_CASE(a_saddle_points_verdict_heeds_all_its_blocks) {
  const auto with_terms = [&](const std::string& terms) {
    return result("coercivity", unit_square,
                  "fields = { v = 'vector', p = 'scalar' }\n" +
                      form("inner(grad(v), grad(test(v)))" + terms) + on("all", {"v = 0"}),
                  "--norm h1_semi")["well_posed"];
  };
  // Eliminating p leaves Lame's operator.
  BOOST_TEST(with_terms(" - p*div(test(v)) - test(p)*div(v) - 0.1*p*test(p)") == true);
  BOOST_TEST(with_terms(" + dot(grad(p), test(v)) + 3*test(p)*div(v)") == true);
  // With this sign, that operator has a kernel.
  BOOST_TEST(with_terms(" - p*div(test(v)) - test(p)*div(v) + p*test(p)") != true);
  // The kernels hold each p(y), and the gradients of clamped functions.
  BOOST_TEST(with_terms(" - p*test(v)[0]_x - test(p)*div(v)") == false);
  BOOST_TEST(with_terms(" - p*div(test(v)) - test(p)*curl(v)") != true);
}

BOOST_AUTO_TEST_CASE(the_wave_operator_is_not_well_posed) {
  for (const std::string fields : {"", "fields = { u = 'complex' }\n"})
    BOOST_TEST(result("coercivity", unit_square,
                      fields + form("u_x*test(u)_x - 2*u_y*test(u)_y") + held_at_zero(),
                      "--norm h1_semi --max-unknowns 5000")["well_posed"] == false,
               fields);
}

BOOST_AUTO_TEST_CASE(what_no_space_shows_is_not_called_coercive) {
  const std::string complex = "fields = { u = 'complex' }\n";
  const std::string in_h1 = dirichlet_form(" + u*test(u)");
  // In each of these, alpha is zero or less.
  const std::vector<std::pair<std::string, std::string>> cases{
      {in_h1 + form_on("s.right", "-1e-4*u_x*test(u)"), "h1"},
      {in_h1 + form_on("s.right", "-1e-9*u_x*test(u)_x"), "h1"},
      {in_h1 + "[norms]\nw = { domain = 'u^2', boundary = '1e-9*u_x^2' }", "w"},
      {dirichlet_form() + held_at_zero() + "[norms]\nw = 'u_x^2*(1 - log(x))'", "w"},
      // Hardy's constant is 1/4, and Rellich's 9/16.
      {complex + dirichlet_form(" - 0.26*u*test(u)/x^2") + held_at_zero(), "h1_semi"},
      {form("u_xx*test(u)_xx - 0.57*u*test(u)/x^4") + on("all", {"u = 0", "u_x = 0"}), "h2"}};
  for (const auto& [text, norm] : cases) {
    const json found = result("coercivity", unit_interval, text, "--norm " + norm);
    BOOST_TEST(found["coercive"] != true, text);
    BOOST_TEST((found["alpha"]["estimate"].is_null() || found["alpha"]["estimate"] == 0), text);
  }
  check_mentions(run("coercivity", unit_interval, dirichlet_form(" - 0.5*u_xx*test(u)")).err,
                 {"Integrate it by parts"});
}

BOOST_AUTO_TEST_CASE(tangential_derivatives_on_the_boundary_keep_their_figure) {
  // The constants are the minimisers, and the oblique term drops out of a(v, v) around the disk.
  for (const std::string term : {"cross(n, grad(u))*cross(n, grad(test(u)))", "cross(n, grad(u))*test(u)"})
    check_estimate(result("coercivity", unit_disk, dirichlet_form(" + 2*u*test(u)") + form_on("all", term),
                          "--norm l2")["alpha"],
                   2);
}

BOOST_AUTO_TEST_CASE(a_near_pole_is_followed_to_the_smallest_cells) {
  check_estimate(result("coercivity", unit_interval,
                        dirichlet_form() + held_at_zero() + "[norms]\nw = 'u^2/(x + 1e-8)^2'",
                        "--norm w")["alpha"],
                 0.25 + std::pow(pi / std::log(1 + 1e8), 2), 0.02);
}

BOOST_AUTO_TEST_CASE(a_free_plate_is_not_coercive) {
  BOOST_TEST(result("coercivity", unit_square, form("inner(grad(grad(u)), grad(grad(test(u))))"),
                    "--norm l2")["coercive"] == false);
}

BOOST_AUTO_TEST_CASE(a_point_holds_a_bar) {
  const std::string text = dirichlet_form() + at("0.5", {"u = 0"}) + "[norms]\nw = 'u^2'";
  for (const std::string norm : {"l2", "w"})
    check_estimate(result("coercivity", unit_interval, text, "--norm " + norm)["alpha"], pi * pi, 0.02);
}

BOOST_AUTO_TEST_CASE(modes_and_the_minimisers_values) {
  const json found = result("coercivity", "interval(0, pi)", dirichlet_form() + held_at_zero(),
                            "--norm l2 --modes 3 --at " + store("points.csv", "x\n0.5\n2\n9\n"));
  for (const int k : {1, 2, 3}) {
    check_estimate(found["modes"][k - 1], k * k);
    const double value = found["modes"][k - 1]["values"][0][0];
    check_close(std::abs(value), std::sqrt(2 / pi) * std::sin(0.5 * k), 1e-3);
  }
  check_close(found["values"][1][0], std::sqrt(2 / pi) * std::sin(2), 1e-3);
  BOOST_TEST(found["values"][2].is_null());
}

BOOST_AUTO_TEST_CASE(requirements_gate_the_exit_status) {
  // alpha is pi^2, and the form is unbounded in l2.
  for (const auto& [limit, status] : {std::pair{"alpha=9.8", 0},
                                      {"alpha=9.9", 1},
                                      {"alpha.lower=9", 0},
                                      {"inf_sup=10", 1},
                                      {"poincare=0.32", 0},
                                      {"poincare=0.31", 1},
                                      {"continuity=1e9", 3},
                                      {"alfa=1", 2}})
    BOOST_TEST(run("coercivity", unit_interval, dirichlet_form() + held_at_zero(),
                   fmt::format("--norm l2 --require {}", limit))
                       .status == status,
               limit);
}

BOOST_AUTO_TEST_CASE(two_sweeps_map_the_edge) {
  const json map =
      result("coercivity", unit_interval,
             equations({{"u", "-a*u_xx - c*u = 0"}}) + "[define]\na = 1\nc = 1\n" + held_at_zero(),
             "--sweep a=1:3:3 --sweep c=5:35:4")["map"];
  BOOST_TEST(
      map["coercive"] ==
      json::parse("[[true, false, false, false], [true, true, false, false], [true, true, true, false]]"));
  BOOST_TEST(map["edge"].size() == 5);
  for (const json& point : map["edge"])
    check_close(point[1], pi * pi * point[0].get<double>(), 1e-3);
}

BOOST_AUTO_TEST_CASE(the_report_says_what_alpha_means) {
  const std::string file = store("bar.toml", form("0.5*dot(grad(u), grad(test(u)))") + held_at_zero() +
                                                 "[geometry]\ns = 'interval(0, 1)'");
  // 1 / alpha = 2 / pi^2 = 0.20264, rounded up.
  check_mentions(run_program("coercivity --norm l2 " + file).out,
                 {"its error in l2 is at most r / alpha = 0.2027 r"});
}

BOOST_AUTO_TEST_CASE(mistakes_name_their_mend) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {form("u_x*u"), "no test function"},
      {form("u*test(u)^2"), "not linear in the test functions"},
      {form("grad(u)*test(u)"), "must be a scalar"},
      {form("jump(u)*jump(test(u))"), "[interior]"},
      {form("dot(grad(u), n)*test(u)"), "on faces only"},
      {form("u_xxx*test(u)"), "up to order two"},
      {dirichlet_form() + "load = 'u*test(u)'", "Move such terms into 'form'"},
      {dirichlet_form() + on("all", {"u_x = 1"}), "Write a natural one as a term"},
      {dirichlet_form() + "[norms]\nw = 'abs(u)'", "must be quadratic"},
      {dirichlet_form() + "[norms]\nw = '(x - 0.5)*u^2'", "so it is no norm"},
      {dirichlet_form() + "[norms]\nl2 = 'u^2'", "cannot be the name"},
      {dirichlet_form() + "[norms]\nw = { boundary = 'u^2', on = 'nowhere' }", "nowhere"}};
  for (const auto& [text, words] : mistakes) {
    const Run refused = run("coercivity", unit_square, text);
    BOOST_TEST(refused.status == 2, text);
    check_mentions(refused.err, {"problem.toml:", words});
  }
  check_mentions(
      run("coercivity", unit_square, dirichlet_form() + "[norms]\nmine = 'u^2'", "--norm nine").err,
      {"mine"});
}

BOOST_AUTO_TEST_SUITE_END()
