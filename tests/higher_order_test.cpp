// Equations of order three and four, against manufactured solutions and classical values.

#include "typed_problems.h"

using namespace pinncheck;
using namespace pinncheck::testing;
using boost::test_tools::tolerance;

BOOST_AUTO_TEST_SUITE(higher_order_test)

/// Its error e must vanish.
std::string plate(const std::string& operator_of_e = "laplacian(laplacian(e))") {
  return equations({{"u", operator_of_e + " = 0"}}) +
         "[define]\ng = 'exp(x)*sin(2*y + 1) + x^3*y'\ne = 'u - g'\nnu = 0.3\n";
}

const std::vector<std::string> clamped{"e = 0", "dot(grad(e), n) = 0"};

/// Cubic elements converge in L2 with order 4. The meshes are coarse, so this only keeps the rate clear of 3.
void check_rate(const std::string& text, const mesh::Mesh& mesh, const std::string& what) {
  const double rate = convergence_rate(problem_of(text, mesh), {"g"}, 3);
  BOOST_TEST((rate > 3.5 && rate < 4.7), what << " has order " << rate);
}

BOOST_AUTO_TEST_CASE(plates_converge_with_each_kind_of_edge) {
  const std::map<std::string, std::vector<std::string>> edges{
      {"a clamped edge", clamped},
      {"a simply supported edge", {"e = 0", "laplacian(e) = 0"}},
      {"an elastic hinge", {"e = 0", "e_xx + 3*e_x = 0"}},
      {"a free edge", {"e_xx + nu*e_yy = 0", "e_xxx + (2 - nu)*e_xyy = 0"}},
      {"a line of symmetry", {"e_x = 0", "e_xxx = 0"}}};
  for (const auto& [name, conditions] : edges)
    for (const Cells cells : {Cells::quadrilaterals, Cells::triangles})
      check_rate(plate() + on("left", clamped) + on("bottom", clamped) + on("top", clamped) +
                     on("right", conditions),
                 box_mesh(cells, 4, 0.1), name);
}

BOOST_AUTO_TEST_CASE(two_lines_of_symmetry_meet_in_a_twisted_corner) {
  check_rate(plate() + on("left", clamped) + on("top", clamped) + on("right", {"e_x = 0", "e_xxx = 0"}) +
                 on("bottom", {"e_y = 0", "dot(grad(laplacian(e)), n) = 0"}),
             box_mesh(Cells::quadrilaterals, 4, 0.1), "such a corner");
}

BOOST_AUTO_TEST_CASE(any_spelling_of_the_operator_converges) {
  constexpr auto stream_function = "laplacian(laplacian(e)) - u_y*laplacian(u)_x + u_x*laplacian(u)_y + "
                                   "g_y*laplacian(g)_x - g_x*laplacian(g)_y";
  for (const std::string typed :
       {"e_xxxx + 2*e_xxyy + e_yyyy", "-(2 + x*y)*(u_xxxx + 2*u_xxyy + u_yyyy - g_xxxx - 2*g_xxyy - g_yyyy)",
        "div(div((1 + x)*grad(grad(e)))) - 3*laplacian(e) + e",
        "laplacian(laplacian(e)) + e_xxx + u_x*u_yy - g_x*g_yy", stream_function})
    check_rate(plate(typed) + on("all", clamped), box_mesh(Cells::quadrilaterals, 4, 0.1), typed);
}

BOOST_AUTO_TEST_CASE(a_beam_converges) {
  check_rate(equations({{"u", "((1 + x)*e_xx)_xx = 0"}}) + "[define]\ng = 'sin(3*x + 1)'\ne = 'u - g'\n" +
                 on("left", clamped) + on("right", {"e_xx = 0", "e_xxx = 0"}),
             box_mesh(Cells::lines, 4), "a cantilever");
}

BOOST_AUTO_TEST_CASE(a_stepped_cantilever_keeps_its_moment) {
  // The tip deflection is the integral of (1 - x)^3 / (2 EI).
  const auto beam = on_shape(unit_interval, equations({{"u", "(if(x < 0.4, 2, 1)*u_xx)_xx = 1"}}) +
                                                on("s.left", {"u = 0", "u_x = 0"}));
  BOOST_TEST(solved_at(beam, {1, 0, 0}) == (1 + std::pow(0.6, 4)) / 16, tolerance(1e-7));
  BOOST_TEST(mentions(beam.warnings, "zero bending moment"));
  BOOST_TEST(mentions(beam.warnings, "zero shear force"));
}

BOOST_AUTO_TEST_CASE(a_simply_supported_disk_feels_its_poisson_ratio) {
  // Timoshenko's closed form. A polygon would give 3 whatever the ratio.
  const auto disk = on_shape(
      unit_disk, equations({{"u", "laplacian(laplacian(u)) = 64"}}) +
                     on("all", {"u = 0", "0.3*laplacian(u) + 0.7*dot(n, dot(grad(grad(u)), n)) = 0"}));
  BOOST_TEST(solved_at(disk, {0, 0, 0}) == 5.3 / 1.3, tolerance(1e-5));
}

BOOST_AUTO_TEST_CASE(a_clamped_disk_under_a_point_load) {
  const auto disk = on_shape(unit_disk, equations({{"u", "laplacian(laplacian(u)) = dirac([0, 0])"}}) +
                                            on("all", {"u = 0", "u_x = 0", "u_y = 0"}));
  BOOST_TEST(solved_at(disk, {0, 0, 0}, 0, 1e-4) == 1 / (16 * pi), tolerance(1e-4));
}

BOOST_AUTO_TEST_CASE(a_support_between_two_spans) {
  // Each span is a propped cantilever.
  const auto beam = on_shape("interval(0, 2)", equations({{"u", "u_xxxx = 1"}}) +
                                                   on("all", {"u = 0", "u_xx = 0"}) + at("1", {"u = 0"}));
  const std::string exact = "(2*(1 - abs(x - 1))^4 - 3*(1 - abs(x - 1))^3 + 1 - abs(x - 1))/48";
  check_error(error_in(verification_of(beam, {exact + " + 1e-6"}), Norm::c0), 1e-6);
  BOOST_TEST(mentions(beam.warnings, "as a support"));
}

BOOST_AUTO_TEST_CASE(errors_of_a_plate_up_to_h2) {
  const Verification found =
      verification_of(on_shape(unit_square, plate() + on("all", clamped)), {"g + 1e-3*x^2"});
  check_error(error_in(found, Norm::l2), 1e-3 * std::sqrt(0.2));
  check_error(error_in(found, Norm::h2), 1e-3 * std::sqrt(0.2 + 4.0 / 3 + 4), 0.025);
}

BOOST_AUTO_TEST_CASE(a_driven_lid_takes_h2_away) {
  const std::vector<std::string> wall{"u = 0", "dot(grad(u), n) = 0"};
  const Verification found =
      verification_of(on_shape(unit_square, equations({{"u", "laplacian(laplacian(u)) = 0"}}) +
                                                on("s.left", wall) + on("s.right", wall) +
                                                on("s.bottom", wall) + on("s.top", {"u = 0", "u_y = 1"})),
                      {"0"});
  check_mentions(error_in(found, Norm::h2).reason(), {"gradient", "jumps"});
  // The strength of the Stokes vortex, from Shankar (1993).
  BOOST_TEST(error_in(found, Norm::c0)->value == 0.1001, tolerance(2e-3));
}

BOOST_AUTO_TEST_CASE(what_has_no_weak_form_says_why) {
  const auto reason = [](const std::string& shape, const std::string& text) {
    return obstacle_of(on_shape(shape, text));
  };
  check_mentions(reason(unit_square, equations({{"u", "u_xxxx^2 + u_yyyy = 1"}})), {"not linear"});
  check_mentions(reason(unit_square, equations({{"u", "u_xxxx - u_yyyy = 1"}})), {"not elliptic"});
  check_mentions(reason(unit_interval, equations({{"u", "u_xxx = 1"}}) + on("all", {"u = 0"})),
                 {"take 3 conditions", "gives 2"});
  check_mentions(reason(unit_interval, "time = [0, 1]\ninitial = { u = 0 }\n" +
                                           equations({{"u", "u_t + u_xxx = 1"}}) + on("all", {"u = 0"})),
                 {"order three", "(1)", "first normal derivative"});
  check_mentions(message_of([] {
                   on_shape(unit_interval, equations({{"u", "u_xxxxx = 1"}}));
                 }),
                 {"above four"});
}

const std::vector<std::string> both_velocities{"e_x = 0", "e_y = 0"};

BOOST_AUTO_TEST_CASE(the_derivative_along_a_wall_stands_for_the_value) {
  const std::map<std::string, std::string> cases{
      {"one closed wall", on("all", both_velocities) + at("0, 0", {"e = 0"})},
      {"a gauge inside", on("all", both_velocities) + at("0.3, 0.6", {"e = 0"})},
      {"walls beside values", on("left", clamped) + on("right", clamped) + on("top", both_velocities) +
                                  on("bottom", {"e_x = 0", "e_yy = 0"})}};
  for (const auto& [name, conditions] : cases)
    for (const Cells cells : {Cells::quadrilaterals, Cells::triangles})
      check_rate(plate() + conditions, box_mesh(cells, 4, 0.1), name);
}

BOOST_AUTO_TEST_CASE(velocities_alone_leave_a_constant) {
  const auto flow = on_shape(unit_disk, plate() + on("all", both_velocities));
  BOOST_TEST(!mentions(flow.warnings, "not wholly imposed"));
  // Over the disk, x has the mean 0 and the square integral pi / 4.
  check_error(error_in(verification_of(flow, {"g + 7 + 1e-3*x"}), Norm::l2), 1e-3 * std::sqrt(pi / 4));
}

BOOST_AUTO_TEST_CASE(each_wall_needs_its_constant) {
  // Couette flow between cylinders.
  const std::string annulus = "disk([0, 0], 2) - disk([0, 0], 1)";
  const std::string flow = equations({{"u", "laplacian(laplacian(u)) = 0"}}) +
                           "[define]\ne = 'u - x^2 - y^2 + 4*log(x^2 + y^2)'\n" + on("all", both_velocities) +
                           at("0.6, 0.8", {"e = 0"});
  check_mentions(obstacle_of(on_shape(annulus, flow)), {"not unique", "[[point]]"});
  BOOST_TEST(solved_at(on_shape(annulus, flow + at("0, -2", {"e = 0"})), {1.5, 0, 0}) ==
                 2.25 - 4 * std::log(2.25),
             tolerance(1e-5));
}

BOOST_AUTO_TEST_CASE(the_flow_through_a_wall_must_balance) {
  const auto failure = [](const std::string& conditions) {
    return message_of<ComputationError>([&] {
      solved_at(on_shape(unit_square, equations({{"u", "laplacian(laplacian(u)) = 0"}}) + conditions),
                {0, 0, 0});
    });
  };
  // The inflow is 1, and the outflow 1.01.
  check_mentions(failure(on("all", {"u_x = 0", "u_y = 6*y*(1 - y)*(1 + 0.01*x)"})),
                 {"single-valued", "by 0.01."});
  const std::vector<std::string> ends{"u_x = 0", "u_y = 6*y*(1 - y)"};
  check_mentions(failure(on("s.left", ends) + on("s.right", ends) + on("s.bottom", {"u = 0", "u_y = 0"}) +
                         on("s.top", {"u = 1.5", "u_y = 0"})),
                 {"single-valued", "by 1."});
}

BOOST_AUTO_TEST_CASE(a_held_edge_has_no_room_for_a_support) {
  const auto held = on_shape(unit_square, plate() + on("all", clamped) + at("0.4, 0", {"e = 0.3"}));
  BOOST_TEST(mentions(held.warnings, "measured but not wholly imposed"));
  BOOST_TEST(solved_at(held, {0.4, 0, 0}) == std::exp(0.4) * std::sin(1), tolerance(1e-5));
}

BOOST_AUTO_TEST_CASE(the_walls_of_a_long_channel_bear_its_pressure) {
  const auto channel = on_shape("rectangle([0, 0], [300, 1])",
                                equations({{"u", "laplacian(laplacian(u)) = 0"}}) +
                                    on("all", {"u_x = 0", "u_y = 6*y*(1 - y)"}) + at("0, 0", {"u = 0"}));
  BOOST_TEST(solved_at(channel, {150, 1, 0}) == 1.0, tolerance(1e-8));
}

BOOST_AUTO_TEST_SUITE_END()
