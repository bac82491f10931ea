// Problems that look like one of a theorem's class at every sample point, and are not. Each would get a false
// bound.

#include "known_errors.h"
#include "proof/time/time_bounds.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(proof_hypotheses_test)

/// The solution only stands in for a network.
Manufactured posed(const std::string& head,
                   const std::vector<std::pair<std::string, std::string>>& conditions,
                   const std::vector<std::pair<std::string, std::string>>& network,
                   Cells cells = Cells::quadrilaterals) {
  return {.head = head, .conditions = conditions, .solution = network, .cells = cells};
}

constexpr auto laplace = "equations = { u = 'laplacian(u) = 0' }";
constexpr auto two_scalars = "fields = { u = 'scalar', v = 'scalar' }\n";
constexpr auto two_laplaces = "equations = { u = 'laplacian(u) = 1', v = 'laplacian(v) = v' }";

BOOST_AUTO_TEST_CASE(values_that_jump_between_sample_points) {
  check_unproven(posed(laplace, {{"top", "u = sin(16*pi*x)*z/1000"}, {"front", "u = 0"}, {"back", "u = 0"}},
                       {{"u", "0*x"}}, Cells::hexahedra),
                 "u.h1_semi", "no finite energy");
  check_unproven(posed("time = [0, 1]\nequations = { u = 'u_t = laplacian(u)' }\ninitial = { u = 'y' }",
                       {{"left", "u = y + exp(-4000*(t - 0.163)^2)/1e5"}, {"bottom", "u = 0"}}, {{"u", "y"}}),
                 "u.h1_semi", "no finite energy");
  check_unproven(
      posed(std::string("periodic = [['left', 'right']]\n") + laplace, {{"top", "u = x"}}, {{"u", "0*x"}}),
      "u.l2", "no finite energy");
}

BOOST_AUTO_TEST_CASE(a_jump_by_rounding_is_reported) {
  const proof::Certificate found = check_known_error(
      posed(laplace, {{"left", "u = 0"}, {"right", "u = 0"}, {"bottom", "u = su"}, {"top", "u = su"}},
            {{"u", "sin(pi*x)*exp(pi*y)"}}),
      {"x^2/100"});
  BOOST_TEST(std::ranges::any_of(found.hypotheses, [](const auto& hypothesis) {
    return mentions({hypothesis.claim}, "differ by at most");
  }));
}

BOOST_AUTO_TEST_CASE(the_largest_error_allows_for_a_tiny_jump) {
  // The network solves the problem with the continuous values 1.
  const forms::Formulation formulation =
      posed(laplace, {{"left", "u = 1"}, {"bottom", "u = 1 + 5e-12"}}, {{"u", "1 + 0*x"}}).formulation();
  const enclosure::Enclosure largest =
      proof::certify_network(formulation, formulas(formulation, {"su"}), 2, 600).error("u.c0");
  BOOST_TEST((largest.lower == 0 && largest.upper >= 1e-11));
}

BOOST_AUTO_TEST_CASE(the_bounds_for_a_wave_tell_how_far_its_initial_values_are_mended) {
  const forms::Formulation formulation =
      posed("time = [0, 1]\nequations = { u = 'u_tt = u_xx + 2' }\ninitial = { u = 'su + 1e-10', u_t = '0' }",
            {{"all", "u = 0"}}, {{"u", "x*(1 - x)"}}, Cells::lines)
          .formulation();
  const proof::ErrorBounds bounds =
      proof::bound_errors_in_time(formulation, formulas(formulation, {"su + x*t/100"}), {});
  BOOST_TEST((bounds.at("u.c0").has_value() && bounds.mending >= 1e-10 && bounds.mending < 1e-9));
}

BOOST_AUTO_TEST_CASE(a_constant_that_only_seems_free) {
  // The one solution is 0.
  Manufactured saturated = posed("equations = { u = '-u_xx + tanh(50*u) = 0' }", {{"all", "u_x = 0"}},
                                 {{"u", "0*x"}}, Cells::lines);
  saturated.proven = {"u.c0"};
  check_known_error(saturated, {"3 + 0*x"});
  check_unproven(posed(laplace, {{"left", "u_x = 0"}, {"left", "max(0, 1e-4 - abs(y - 0.3))*(u - 1) = 0"}},
                       {{"u", "4 + 0*x"}}),
                 "u.c0", "constant");
}

BOOST_AUTO_TEST_CASE(coefficients_that_jump_across_a_period) {
  const std::string period = "periodic = [['left', 'right']]\n";
  // This difference is too small for sampling to call it one.
  check_unproven(
      posed(period + "equations = { u = '-(1 + 5e-8*x)*u_xx + u = x' }", {}, {{"u", "0*x"}}, Cells::lines),
      "u.c0", "outside div");
  // This one is divided out, so that u_x is periodic.
  Manufactured divided = posed(period + "equations = { u = '-(1 + x)*u_xx + u = -(1 + x)*su_xx + su' }", {},
                               {{"u", "sin(2*pi*x)"}}, Cells::lines);
  divided.proven = {"u.l2", "u.h1_semi", "u.c0"};
  check_known_error(divided, {"x/100"});
  check_unproven(
      posed(
          period +
              "time = [0, 1]\nequations = { u = 'u_t + u*u_x = div(grad(u) + [x])' }\ninitial = { u = '0' }",
          {}, {{"u", "0*x"}}, Cells::lines),
      "u.l2", "periodic faces");
}

BOOST_AUTO_TEST_CASE(conditions_of_a_system_that_change_within_a_face) {
  const std::string head = std::string(two_scalars) + two_laplaces;
  const std::vector<std::pair<std::string, std::string>> zeros{{"u", "0*x"}, {"v", "0*x"}};
  check_unproven(
      posed(head,
            {{"all", "u = max(0, 1e-4 - abs(y - 0.0501))*dot(grad(v), n)"}, {"all", "dot(grad(v), n) = 1"}},
            zeros),
      "u.l2", "its kind");
  check_unproven(
      posed(head, {{"all", "max(0, 1 - 2*exp(-((y - 0.3)/0.001)^2))*u = 0"}, {"all", "v = 0"}}, zeros),
      "u.l2", "its kind");
  check_unproven(
      posed("fields = { u = 'vector' }\nequations = { u = '-div(dot([[1e8, 0], [0, 1]], grad(u))) + u = 0' }",
            {{"all", "dot(dot([[1e8, 0], [0, 1]], grad(u)), n) = [0, 1]"}}, {{"u", "[0*x, 0]"}}),
      "u.l2", "not imposed");
}

BOOST_AUTO_TEST_CASE(a_row_that_repeats_another_at_the_sample_point_only) {
  // Each second row holds v near y = 0.95, where the proof would give it zero flux.
  const std::string bump = "exp(-((y - 0.95)/0.005)^2)";
  const std::vector<std::array<std::string, 3>> cases{{"1", "u_x = 0", "u_x + " + bump + "*(v - 1) = 0"},
                                                      {"2e11", "u_x = 0", "u_x + " + bump + "*(v_x - 1) = 0"},
                                                      {"1", "u = 0", "1e-10*(u + " + bump + "*(v - 1)) = 0"}};
  for (const auto& [stiffness, first, second] : cases)
    check_unproven(
        posed(fmt::format("{0}equations = {{ u = 'div({1}*grad(u)) = 0', v = 'div({1}*grad(v)) = 0' }}",
                          two_scalars, stiffness),
              {{"left", "u = 0"}, {"left", "v = 0"}, {"right", first}, {"right", second}},
              {{"u", "x^2"}, {"v", "0*x"}}),
        "v.l2", "not imposed");
}

BOOST_AUTO_TEST_CASE(curl_curl_for_two_scalars) {
  check_unproven(posed(std::string(two_scalars) +
                           "equations = { u = '(v_x - u_y)_y + u = 0', v = '-(v_x - u_y)_x + v = 0' }",
                       {{"all", "n[0]*v - n[1]*u = 0"}}, {{"u", "0*x"}, {"v", "sin(pi*x)"}}),
                 "u.l2", "scalar a and c");
}

BOOST_AUTO_TEST_CASE(a_value_that_the_solution_does_not_take_is_no_misfit) {
  // Each network is the solution. The first has a normal part on the boundary; the second leaves by an
  // outflow.
  const std::vector<Manufactured> problems{
      posed("fields = { u = 'vector' }\nequations = { u = 'curl(curl(u)) + u = (1 + pi^2)*su' }",
            {{"all", "u = [0, 0]"}}, {{"u", "[sin(pi*y), 0]"}}),
      posed(
          "time = [0, 1]\nfields = { u = 'vector' }\nequations = { u = 'dt(u) + [-laplacian(u[0]), u[1]_x] = "
          "[0, 1]' }\ninitial = { u = '[0, x]' }",
          {{"all", "u = [0, 0]"}}, {{"u", "[0, x]"}})};
  for (const Manufactured& problem : problems) {
    const forms::Formulation formulation = problem.formulation();
    BOOST_TEST(proof::certify_network(formulation, formulas(formulation, {"su"}), 2, 2).error("u.c0").lower <
               1e-9);
  }
}

BOOST_AUTO_TEST_CASE(jumps_in_time_and_at_the_start) {
  Manufactured switched =
      posed("time = [0, 1]\nequations = { u = 'dt(if(t < 0.5, 1, 2)*u) = 0' }\ninitial = { u = '1' }", {},
            {{"u", "1 + 0*t"}});
  switched.cells.reset();
  check_unproven(switched, "u.l2", "may jump");
  // The last term is zero, but its intervals are huge.
  check_unproven(posed("time = [0, 1]\nequations = { u = 'u_tt = u_xx' }\n"
                       "initial = { u = '1e-3 + sin(pi*x) + 1e9*(x*x - x^2)', u_t = '0' }",
                       {{"all", "u = 0"}}, {{"u", "0*x"}}, Cells::lines),
                 "u.h1_semi", "no finite energy");
}

BOOST_AUTO_TEST_SUITE_END()
