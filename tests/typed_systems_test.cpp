// Systems of first order, conditions that count for a whole system, and problems on an interval.

#include "problem_folder.h"
#include "typed_problems.h"

using namespace pinncheck;
using namespace pinncheck::testing;
using boost::test_tools::tolerance;

BOOST_AUTO_TEST_SUITE(typed_systems_test)

const std::string smooth = "[define]\ng = 'exp(x)*sin(2*y + 1)'\nk = '1 + x^2'\n";

/// The meshes are coarse, so a rate need only be nearer to its order than to the next.
void check_order(double rate, int order) {
  BOOST_TEST((rate > order - 0.4 && rate < order + 0.6), "the rate is " << rate << ", and not " << order);
}

BOOST_AUTO_TEST_CASE(a_flux_converges_as_a_gradient_does) {
  const auto darcy =
      problem_of(equations({{"u", "div(q) + u = g - div(k*grad(g))"}, {"q[]", "q/k + grad(u) = 0"}}) +
                     smooth + on("left", {"u = g"}) + on("bottom", {"u = g"}) + on("top", {"u = g"}) +
                     on("right", {"dot(q + k*grad(g), n) = 0"}),
                 box_mesh(Cells::triangles, 4, 0.1));
  check_order(convergence_rate(darcy, {"g", "-k*grad(g)"}, 2, 0), 3);
  check_order(convergence_rate(darcy, {"g", "-k*grad(g)"}, 2, 1), 2);
}

BOOST_AUTO_TEST_CASE(a_flux_has_errors_and_residuals_of_its_own) {
  const auto mixed =
      on_shape(unit_square, equations({{"u", "div(q) = -laplacian(g)"}, {"q[]", "q + grad(u) = 0"}}) +
                                smooth + on("all", {"u = g"}));
  const Verification found = verification_of(mixed, {"g + 0.01", "[0.02*y, 0] - grad(g)"});
  check_error(error_in(found, Norm::l2, 1), 0.02 / std::sqrt(3));
  check_error(error_in(found, Norm::h1_semi, 1), 0.02);
  BOOST_TEST(*found.residuals.value().equations[1].l2 == 0.02 / std::sqrt(3), tolerance(1e-4));
}

BOOST_AUTO_TEST_CASE(stresses_lose_the_mean_of_their_pressure) {
  const auto stokes = on_shape(unit_square, equations({{"u", "a_x + c_y = 0"},
                                                       {"v", "c_x + b_y = 0"},
                                                       {"p", "u_x + v_y = 0"},
                                                       {"a", "a = 2*u_x - p"},
                                                       {"b", "b = 2*v_y - p"},
                                                       {"c", "c = u_y + v_x"}}) +
                                                on("all", {"u = y*(1 - y)", "v = 0"}));
  const Verification found =
      verification_of(stokes, {"y*(1 - y)", "0", "7 - 2*x", "2*x - 7 + 0.01", "2*x - 7", "1 - 2*y"});
  check_error(error_in(found, Norm::l2, 3), 0.01);
}

BOOST_AUTO_TEST_CASE(a_split_plate_takes_both_conditions_on_its_deflection) {
  const auto split =
      problem_of(equations({{"u", "laplacian(u) = m"}, {"m", "laplacian(m) = laplacian(laplacian(g))"}}) +
                     smooth + on("all", {"u = g", "dot(grad(u - g), n) = 0"}),
                 box_mesh(Cells::quadrilaterals, 4, 0.1));
  check_order(convergence_rate(split, {"g", "laplacian(g)"}, 3, 0), 4);
  check_order(convergence_rate(split, {"g", "laplacian(g)"}, 3, 1), 2);
}

BOOST_AUTO_TEST_CASE(steady_transport_converges_with_either_sign) {
  for (const std::string equation :
       {"dot([1 + y, 2], grad(u - g)) + u = g", "-dot([1 + y, 2], grad(u - g)) = 0",
        "u_y + (2 + u)*u_x = g_y + (2 + g)*g_x"})
    check_order(convergence_rate(problem_of(equations({{"u", equation}}) + "[define]\ng = 'sin(x + 2*y)'\n" +
                                                on("left", {"u = g"}) + on("bottom", {"u = g"}),
                                            box_mesh(Cells::quadrilaterals, 4, 0.1)),
                                 {"g"}, 2),
                3);
}

BOOST_AUTO_TEST_CASE(transport_without_a_reference_says_why) {
  check_mentions(
      obstacle_of(on_shape(unit_square, equations({{"u", "u_x + u_y = 1"}}) + on("s.left", {"u = 0"}))),
      {"into the domain"});
  check_mentions(
      obstacle_of(on_shape(unit_square, equations({{"u", "u_x^2 + u_y^2 = 1"}}) + on("all", {"u = 0"}))),
      {"eikonal"});
}

BOOST_AUTO_TEST_CASE(collocation_converges_for_each_order) {
  const std::vector<std::string> conditions{"u = 1", "u_x = 2", "u_xx = 4", "u_xxx = 8"};
  for (int order = 1; order <= 4; ++order) {
    const std::string equation = fmt::format("u_{} = {}*u", std::string(order, 'x'), 1 << order);
    const auto initial_values = problem_of(equations({{"u", equation}}) +
                                               on("left", {conditions.begin(), conditions.begin() + order}),
                                           box_mesh(Cells::lines, 4));
    // With as many moments as its order, collocation has its best rate.
    const int degree = std::max(2, 2 * order - 1);
    if (order < 4)
      check_order(convergence_rate(initial_values, {"exp(2*x)"}, degree), degree + 1);
    BOOST_TEST(solved_at(initial_values, {1, 0, 0}) == std::exp(2), tolerance(1e-5));
  }
}

BOOST_AUTO_TEST_CASE(classical_odes_on_an_interval) {
  // Blasius's displacement thickness is 1.7208.
  BOOST_TEST(solved_at(on_shape("interval(0, 10)", equations({{"u", "u_xxx + u*u_xx/2 = 0"}}) +
                                                       on("s.left", {"u = 0", "u_x = 0"}) +
                                                       on("s.right", {"u_x = 1"})),
                       {10, 0, 0}) == 10 - 1.7208,
             tolerance(1e-5));
  BOOST_TEST(solved_at(on_shape("interval(0, 3)", equations({{"u", "u_xx + 2*u_x/x + u^5 = 0"}}) +
                                                      on("s.left", {"u = 1", "u_x = 0"})),
                       {3, 0, 0}) == 0.5,
             tolerance(1e-5));
  BOOST_TEST(solved_at(on_shape("interval(-3, 3)", equations({{"u", "u_xx + u = 0"}}) + at("0", {"u = 0"}) +
                                                       at("'pi/2'", {"u = 2"})),
                       {3, 0, 0}) == 2 * std::sin(3),
             tolerance(1e-4));
}

BOOST_AUTO_TEST_CASE(a_nonlinear_initial_value_problem_is_marched) {
  const auto predator_and_prey =
      on_shape("interval(0, 15)", equations({{"a", "a_x = a - a*b"}, {"b", "b_x = a*b - b"}}) +
                                      on("s.left", {"a = 2", "b = 1"}));
  // SciPy's solve_ivp, at a tolerance of 1e-11.
  BOOST_TEST(solved_at(predator_and_prey, {15, 0, 0}, 1) == 1.70673366, tolerance(1e-5));
}

BOOST_AUTO_TEST_CASE(a_whole_gradient_on_a_circle_gives_the_flux) {
  const auto disk = on_shape(unit_disk, equations({{"u", "u - laplacian(u) = g - laplacian(g)"}}) + smooth +
                                            on("all", {"u_x = g_x", "u_y = g_y"}));
  BOOST_TEST(solved_at(disk, {0, 0, 0}) == std::sin(1), tolerance(1e-4));
  BOOST_TEST(mentions(disk.warnings, "not wholly imposed"));
}

BOOST_AUTO_TEST_CASE(a_surplus_condition_never_hides_a_missing_one) {
  const std::string laplace = equations({{"u", "laplacian(u) = 0"}});
  BOOST_TEST(mentions(
      on_shape(unit_square, laplace + on("all", {"u = x", "dot(grad(u), n) = n[0]"})).warnings, "no room"));
  check_mentions(message_of([&] {
                   on_shape(unit_square, laplace + on("s.left", {"u = 0", "u_x = 1"}));
                 }),
                 {"conflicts"});
  check_mentions(message_of([&] { on_shape(unit_square, laplace + on("s.left", {"u_y = 1"})); }),
                 {"no multiple of the flux"});
}

BOOST_AUTO_TEST_CASE(a_value_on_a_periodic_part_fixes_the_constant) {
  const auto ring = on_shape("interval(-1, 1)", "periodic = [['s.left', 's.right']]\n" +
                                                    equations({{"u", "-u_xx = pi^2*cos(pi*x)"}}) +
                                                    on("s.right", {"u = 1"}));
  const Verification found = verification_of(ring, {"2.25 + cos(pi*x)"});
  check_error(error_in(found, Norm::c0), 0.25);
  BOOST_TEST(*found.residuals.value().boundary.max == 0.25, tolerance(1e-9));
}

/// A flow with the stream function g and the pressure x y.
const std::string manufactured_flow =
    "[define]\ng = 'sin(2*x + 1)*exp(y)'\nf = '[y, x] - laplacian(curl(g))'\n";

BOOST_AUTO_TEST_CASE(a_curl_curl_field_with_a_multiplier_has_no_reference_at_a_reentrant_corner) {
  const auto solve = [](const std::string& shape, const std::string& conditions) {
    return ProblemFolder().run(
        "solve", shape,
        "fields = { E = 'vector', p = 'scalar' }\n"
        "equations = { E = 'curl(curl(E)) + E + grad(p) = [1, 0]', p = 'div(E) = 0' }\n"
        "[[boundary]]\non = 'all'\nconditions = " +
            conditions,
        "--tolerance 1e-2");
  };
  const std::string square = "rectangle([-1, -1], [1, 1])";
  const std::string l_shape = square + " - rectangle([0, -1], [1, 0])";
  const std::string conductor = "['cross(n, E) = 0', 'p = 0']";
  const Run refused = solve(l_shape, conductor);
  BOOST_TEST(refused.status == 3);
  check_mentions(refused.err, {"no reference at the corner at (0, 0)"});
  // In these two, the solution lies in H1.
  BOOST_TEST(solve(square, conductor).status == 0);
  BOOST_TEST(solve(l_shape, "['E = 0']").status == 0);
}

BOOST_AUTO_TEST_CASE(a_flow_with_its_vorticity_converges) {
  const std::string conditions = on("left", {"v = curl(g)"}) + on("right", {"v = curl(g)"}) +
                                 on("top", {"v = curl(g)"}) +
                                 on("bottom", {"v[1] = -g_x", "curl(v) = -laplacian(g)"});
  const auto with_vorticity =
      problem_of(equations({{"v[]", "curl(w) + grad(p) = f"}, {"p", "div(v) = 0"}, {"w", "w = curl(v)"}}) +
                     manufactured_flow + conditions,
                 box_mesh(Cells::quadrilaterals, 4, 0.1));
  check_order(convergence_rate(with_vorticity, {"curl(g)", "x*y", "-laplacian(g)"}, 2, 0), 3);
  check_order(convergence_rate(with_vorticity, {"curl(g)", "x*y", "-laplacian(g)"}, 2, 2), 2);
  const auto rotational =
      problem_of(equations({{"v[]", "curl(curl(v)) + grad(p) = f"}, {"p", "div(v) = 0"}}) +
                     manufactured_flow + conditions,
                 box_mesh(Cells::triangles, 4, 0.1));
  check_order(convergence_rate(rotational, {"curl(g)", "x*y"}, 2, 0), 3);
}

BOOST_AUTO_TEST_CASE(the_trace_of_the_stress_is_the_constraint) {
  // Poiseuille flow.
  const auto channel =
      on_shape(unit_square, equations({{"u", "u*u_x + v*u_y = a_x + c_y"},
                                       {"v", "u*v_x + v*v_y = c_x + b_y"},
                                       {"p", "p = -(a + b)/2"},
                                       {"a", "a = 2*u_x - p"},
                                       {"b", "b = 2*v_y - p"},
                                       {"c", "c = u_y + v_x"}}) +
                                on("s.left", {"u = y*(1 - y)", "v = 0"}) + on("s.top", {"u = 0", "v = 0"}) +
                                on("s.bottom", {"u = 0", "v = 0"}) + on("s.right", {"p = 0"}));
  BOOST_TEST(solved_at(channel, {0.25, 0.5, 0}, 2) == 1.5, tolerance(1e-7));
}

BOOST_AUTO_TEST_CASE(a_stream_function_beside_the_pressure_gets_advice) {
  check_mentions(obstacle_of(on_shape(unit_square, equations({{"psi", "p_x = laplacian(psi_y)"},
                                                              {"p", "p_y = -laplacian(psi_x)"}}))),
                 {"make the velocity the field", "curl(out[0])"});
}

BOOST_AUTO_TEST_SUITE_END()
