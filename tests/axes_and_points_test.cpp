// Axes and poles, point loads, conditions at points, and the starts of Newton's method.

#include "fem/newton_starts.h"
#include "problem_folder.h"
#include "typed_problems.h"

using namespace pinncheck;
using namespace pinncheck::testing;
using boost::test_tools::tolerance;

BOOST_AUTO_TEST_SUITE(axes_and_points_test)

BOOST_AUTO_TEST_CASE(an_axis_converges_however_it_is_typed) {
  for (const std::string equation : {"e_rr + e_r/r + e_zz = 0", "div(r*grad(e)) = 0", "div(r*grad(e))/r = 0",
                                     "e_rr + 2*e_r/r + e_zz = e"}) {
    const auto cylinder =
        problem_of("coordinates = ['r', 'z']\n" + equations({{"u", equation}}) +
                       "[define]\ng = 'cos(2*r)*exp(z)'\ne = 'u - g'\n" + on("left", {"u_r = 0"}) +
                       on("right", {"u = g"}) + on("top", {"u = g"}) + on("bottom", {"u = g"}),
                   box_mesh(Cells::quadrilaterals, 4));
    const double rate = convergence_rate(cylinder, {"g"}, 2);
    BOOST_TEST((rate > 2.6 && rate < 3.5), equation << " has order " << rate);
  }
}

BOOST_AUTO_TEST_CASE(a_value_on_an_axis_is_only_measured) {
  const std::string radial = equations({{"u", "u_xx + u_x/x = 1"}}) + on("all", {"u = 0"});
  const auto solid = on_shape(unit_interval, radial);
  BOOST_TEST(solved_at(solid, {0, 0, 0}) == -0.25, tolerance(1e-7));
  BOOST_TEST(mentions(solid.warnings, "on an axis"));
  // A thin wire does hold its value.
  BOOST_TEST(on_shape("interval(1e-9, 1)", radial).form.axes.empty());
}

BOOST_AUTO_TEST_CASE(a_circular_plate_in_its_radius) {
  const auto plate = on_shape(
      unit_interval, equations({{"u", "u_xxxx + 2*u_xxx/x - u_xx/x^2 + u_x/x^3 = 64"}}) +
                         on("s.left", {"u_x = 0", "u_xxx = 0"}) + on("s.right", {"u = 0", "u_x = 0"}));
  BOOST_TEST(solved_at(plate, {0.5, 0, 0}) == 0.5625, tolerance(1e-6));
}

BOOST_AUTO_TEST_CASE(a_point_load_takes_the_norms_that_it_must) {
  const auto rod =
      on_shape(unit_interval, equations({{"u", "-u_xx = 6*dirac(2*x - 0.6)"}}) + on("all", {"u = 0"}));
  const Verification in_1d = verification_of(rod, {"3*min(0.7*x, 0.3*(1 - x)) + 0.01*x"});
  check_error(error_in(in_1d, Norm::h1_semi), 0.01);
  check_error(error_in(in_1d, Norm::c0), 0.01);
  check_mentions(error_in(in_1d, Norm::h2).reason(), {"point load"});

  const auto disk =
      on_shape(unit_disk, equations({{"u", "-laplacian(u) = dirac(x)*dirac(y)"}}) + on("all", {"u = 0"}));
  const Verification in_2d = verification_of(disk, {"0"});
  // The integral of (log(r) / (2 pi))^2 is 1 / (8 pi).
  check_error(error_in(in_2d, Norm::l2), 1 / std::sqrt(8 * pi));
  for (const Norm norm : {Norm::h1_semi, Norm::h2, Norm::c0})
    check_mentions(error_in(in_2d, norm).reason(), {"point load", "--within"});
}

BOOST_AUTO_TEST_CASE(what_is_no_point_load_is_refused) {
  const auto refusal = [](const std::string& load) {
    return message_of([&] { on_shape(unit_square, equations({{"u", "-laplacian(u) = " + load}})); });
  };
  check_mentions(refusal("dirac(x - 0.5)"), {"along a line"});
  check_mentions(refusal("dirac(y - 0.5)"), {"along a line"});
  check_mentions(refusal("dirac([0.5, 0.5])*dirac([0.5, 0.5])"), {"one point"});
  check_mentions(refusal("dirac(0.5)"), {"2 coordinates"});
  check_mentions(refusal("grad(dirac([0.5, 0.5]))[0]"), {"cannot act"});
  check_mentions(refusal("dirac([2, 0.5])"), {"outside"});
  check_mentions(
      message_of([] {
        on_shape(unit_square, equations({{"u", "laplacian(u) = 0"}}) + on("all", {"u = dirac([0, 0])"}));
      }),
      {"in an equation only"});
}

BOOST_AUTO_TEST_CASE(pins_take_away_rigid_motions_and_no_force) {
  const std::string bar = equations({{"u[]", "div(S) = 0"}}) + "[define]\nS = '2*sym(grad(u)) + div(u)*I'\n" +
                          at("0, 0", {"u = [0, 0]"}) + at("1, 0", {"u[1] = 0"}) +
                          on("s.right", {"dot(S, n) = n"});
  const auto pulled = on_shape(unit_square, bar + on("s.left", {"dot(S, n) = n"}));
  BOOST_TEST(solved_at(pulled, {1, 1, 0}, 0) == 3.0 / 8, tolerance(1e-8));
  BOOST_TEST(solved_at(pulled, {1, 1, 0}, 1) == -1.0 / 8, tolerance(1e-8));
  check_mentions(message_of<ComputationError>([&] {
                   solved_at(on_shape(unit_square, bar), {1, 1, 0});
                 }),
                 {"loads balance"});
}

BOOST_AUTO_TEST_CASE(a_point_without_room_is_measured) {
  const auto held = on_shape(unit_square, equations({{"u", "laplacian(u) = 0"}}) + on("all", {"u = x"}) +
                                              at("0.5, 0.5", {"u = 2"}));
  BOOST_TEST(mentions(held.warnings, "measured but not wholly imposed"));
  const Verification found = verification_of(held, {"x + 0.1"});
  check_error(error_in(found, Norm::c0), 0.1);
  BOOST_TEST(*found.residuals.value().conditions.back().max == 1.4, tolerance(1e-12));
  check_mentions(message_of([] {
                   on_shape(unit_square, equations({{"u", "laplacian(u) = 0"}}) + at("2, 0", {"u = 0"}));
                 }),
                 {"outside"});
}

BOOST_AUTO_TEST_CASE(newton_starts_from_the_conditions) {
  const auto slab = on_shape("interval(0, 0.1)", equations({{"T", "15*T_xx + 1e5 = 0"}}) +
                                                     on("s.right", {"-15*T_x = 4.5e-8*(T^4 - 300^4)"}));
  BOOST_TEST(solved_at(slab, {0.1, 0, 0}) == std::pow(std::pow(300, 4) + 1e4 / 4.5e-8, 0.25),
             tolerance(1e-8));
  const auto wall = on_shape(unit_interval, equations({{"T", "div(T^2*grad(T)) = 0"}}) +
                                                on("s.left", {"T = 300"}) + on("s.right", {"T = 600"}));
  BOOST_TEST(solved_at(wall, {0.5, 0, 0}) == 300 * std::cbrt(4.5), tolerance(1e-5));
}

BOOST_AUTO_TEST_CASE(newton_starts_from_the_network) {
  // The equation cannot be evaluated at any constant that is tried.
  const auto cold =
      on_shape(unit_interval, equations({{"u", "u_xx + log(-u) = 1"}}) + on("all", {"u_x = 0"}));
  const Verification found = verification_of(cold, {"0.1 - exp(1)"});
  check_error(error_in(found, Norm::c0), 0.1);
  BOOST_TEST(mentions(found.warnings, "started from the network"));
}

BOOST_AUTO_TEST_CASE(a_failure_names_its_likely_cause) {
  const auto runaway = on_shape(unit_interval, equations({{"u", "-u_xx = 5*exp(u)"}}) + on("all", {"u = 0"}));
  check_mentions(message_of<ComputationError>([&] { solved_at(runaway, {0.5, 0, 0}); }), {"turning point"});
  const auto fast = on_shape(
      unit_square, equations({{"v[]", "dot(grad(v), v) + grad(p) = laplacian(v)/1e5"}, {"p", "div(v) = 0"}}) +
                       on("all", {"v = [y, 0]"}));
  check_mentions(fem::likely_cause_of_failure(fast, 0.1), {"Reynolds number", "1.4e+05"});
}

BOOST_AUTO_TEST_CASE(a_source_on_an_axis_is_not_dropped) {
  const auto well = [](const std::string& condition) {
    return on_shape(unit_interval, equations({{"u", "u_xx + u_x/x = -1"}}) + on("s.left", {condition}) +
                                       on("s.right", {"u = 0"}));
  };
  check_mentions(obstacle_of(well("2*pi*x*u_x = -1")), {"a source on an axis"});
  BOOST_TEST(solved_at(well("x*u_x = 0"), {0.5, 0, 0}) == 0.1875, tolerance(1e-7));
}

BOOST_AUTO_TEST_CASE(all_of_a_periodic_domain_means_its_periodic_parts) {
  const auto ring =
      on_shape(unit_interval, "periodic = [['s.left', 's.right']]\n" +
                                  equations({{"u", "-u_xx = 4*pi^2*cos(2*pi*x)"}}) + on("all", {"u = 3"}));
  BOOST_TEST(solved_at(ring, {0.5, 0, 0}) == 1.0, tolerance(1e-5));
}

BOOST_AUTO_TEST_CASE(a_short_header_may_name_renamed_axes_in_another_order) {
  ProblemFolder folder;
  const std::string points = folder.store("points.csv", "z,r\n0.1,0.7,5\n");
  const nlohmann::json found = folder.result(
      "solve", "rectangle([0, 0], [1, 1])",
      "coordinates = ['r', 'z']\n" + scalar_problem("u_rr + u_zz = 0", {{"all", "u = r"}}), "--at " + points);
  BOOST_CHECK_CLOSE(found["values"][0][0].get<double>(), 0.7, 1e-6);
}

BOOST_AUTO_TEST_SUITE_END()
