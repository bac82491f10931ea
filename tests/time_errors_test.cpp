// The errors of problems with time, against closed forms.

#include "time_problems.h"

using namespace pinncheck;
using namespace pinncheck::testing;

namespace {

Verification verify_formulas(const TimeProblem& problem, const std::vector<std::string>& texts) {
  return verification_of(problem.formulation(), texts);
}

/// The ansatz is the solution plus a constant, on a space-time cylinder of this volume.
void check_offset(const TimeProblem& problem, const std::string& solution, double offset, double volume = 1) {
  const Verification found = verify_formulas(problem, {fmt::format("{} + {}", solution, offset)});
  check_error(error_in(found, Norm::l2), offset * std::sqrt(volume));
  check_error(error_in(found, Norm::c0), offset);
}

/// The time up to which the errors go. The reason must hold these words.
double trusted_until(const Verification& found, const std::string& words) {
  check_mentions(found.history.value().cut_short.value_or(""), {words});
  BOOST_TEST(!found.history.value().moments.back().errors[0].norms.at(Norm::l2).has_value());
  return found.history.value().trusted_until;
}

} // namespace

BOOST_AUTO_TEST_SUITE(time_errors_test)

BOOST_AUTO_TEST_CASE(all_figures_of_a_known_error) {
  const Verification found = verify_formulas(heat_problem(), {fmt::format("{} + 0.2*t*x", cooling_sine)});
  const double at_end = 0.2 / std::sqrt(3);
  check_error(error_in(found, Norm::l2), 0.2 / 3);
  check_error(error_in(found, Norm::h1_semi), at_end);
  check_error(error_in(found, Norm::l2_max), at_end);
  check_error(error_in(found, Norm::c0), 0.2);
  BOOST_TEST(found.errors[0].worst_point == std::vector({1.0, 1.0}), boost::test_tools::tolerance(1e-6)
                                                                         << boost::test_tools::per_element());
  BOOST_TEST(!found.errors[0].norms.contains(Norm::h2));

  const ErrorHistory& history = found.history.value();
  BOOST_REQUIRE(history.moments.size() == 21);
  for (int k = 1; k <= 20; ++k)
    check_error(history.moments[k].errors[0].norms.at(Norm::l2), at_end * k / 20);
  BOOST_CHECK_CLOSE(history.first_passages.at(0).one_percent.value(), 0.01 * std::sqrt(0.5) / at_end, 0.1);
  BOOST_CHECK_CLOSE(history.first_passages.at(0).ten_percent.value(), 0.1 * std::sqrt(0.5) / at_end, 0.1);

  const Residuals& residuals = found.residuals.value();
  BOOST_CHECK_CLOSE(*residuals.interior.l2, at_end, 0.1);
  BOOST_CHECK_CLOSE(*residuals.boundary.l2, at_end, 0.1);
  BOOST_CHECK_CLOSE(*residuals.boundary.max, 0.2, 0.1);
  BOOST_TEST(*residuals.initial.value().max < 1e-15);
}

BOOST_AUTO_TEST_CASE(random_modes_of_every_size_are_measured) {
  std::mt19937 random(7);
  std::uniform_real_distribution<double> uniform(0, 1);
  for (int trial = 0; trial < 6; ++trial) {
    const double size = std::pow(10, -7 * uniform(random));
    const double start = 10 * uniform(random) - 5;
    const double duration = std::pow(10, 4 * uniform(random) - 3);
    const int mode = 1 + trial;
    TimeProblem problem = heat_problem();
    problem.time = fmt::format("{}, {}", start, start + duration);
    const Verification found = verify_formulas(
        problem, {fmt::format("exp(-pi^2*(t - {0}))*sin(pi*x) + {1}*sin({2}*pi*x)*cos({2}*pi*(t - {0})/{3})",
                              start, size, mode, duration)});
    check_error(error_in(found, Norm::l2), size * std::sqrt(duration) / 2);
    check_error(error_in(found, Norm::h1_semi), mode * pi * size * std::sqrt(duration) / 2);
    check_error(error_in(found, Norm::c0), size);
  }
}

BOOST_AUTO_TEST_CASE(the_mesh_follows_a_moving_front) {
  const std::string front = "(1 - tanh((x - 0.2 - t/2)/0.002))/2";
  check_offset({"u = 'u_t + u*u_x = 5e-4*u_xx'", "u = '" + front + "'", "'u = " + front + "'"}, front, 1e-3);
}

BOOST_AUTO_TEST_CASE(initial_values_may_disagree_with_the_boundary) {
  // The error is the sine series of 1 without its first term.
  const Verification found =
      verify_formulas({"u = 'u_t = u_xx'", "u = 1", "'u = 0'"}, {fmt::format("4/pi*{}", cooling_sine)});
  check_error(error_in(found, Norm::l2), std::sqrt(1 / 24.0 - 4 / std::pow(pi, 4)));
  check_error(error_in(found, Norm::h1_semi), std::sqrt(0.5 - 4 / (pi * pi)));
  check_error(error_in(found, Norm::c0), 1);
}

BOOST_AUTO_TEST_CASE(a_kink_travels_along_a_string) {
  const TimeProblem plucked{
      .equations = "u = 'u_tt = u_xx'", .initial = "u = 'min(x, 1 - x)', u_t = 0", .conditions = "'u = 0'"};
  const Verification found = verify_formulas(plucked, {"4/pi^2*sin(pi*x)*cos(pi*t)"});
  check_error(error_in(found, Norm::l2), std::sqrt(1 / 24.0 - 4 / std::pow(pi, 4)));
  check_error(error_in(found, Norm::h1_semi), std::sqrt(0.5 - 4 / (pi * pi)), 0.02);
}

BOOST_AUTO_TEST_CASE(a_soliton_as_two_fields) {
  const TimeProblem problem{
      .equations = "u = 'u_t + v_xx/2 + (u^2 + v^2)*v = 0', v = 'v_t - u_xx/2 - (u^2 + v^2)*u = 0'",
      .initial = "u = '1/cosh(x)', v = 0",
      .shape = "interval(-20, 20)",
      .fields = "u = 'scalar', v = 'scalar'",
      .more = "periodic = [['s.left', 's.right']]"};
  const Verification found = verify_formulas(problem, {"cos(t/2)/cosh(x) + 1e-4", "sin(t/2)/cosh(x) - 2e-4"});
  check_error(error_in(found, Norm::l2, 0), 1e-4 * std::sqrt(40));
  check_error(error_in(found, Norm::c0, 1), 2e-4);
}

BOOST_AUTO_TEST_CASE(no_step_passes_over_a_pulse_or_a_switch) {
  check_offset(ode("u_t = 1e5*(1 - tanh(1e5*(t - 0.63))^2)", "u = -1", "0, 1"), "tanh(1e5*(t - 0.63))", 1e-3);
  const double on_a_node = gauss(4).nodes[1];
  check_offset(ode(fmt::format("u_t = 1e5*(1 - tanh(1e5*(t - {}))^2)", on_a_node), "u = -1", "0, 1"),
               fmt::format("tanh(1e5*(t - {}))", on_a_node), 1e-3);
  check_offset(ode("u_t = if(t > 0.4 and t < 0.4001, 1e4, 0)", "u = 0", "0, 1"),
               "min(1, max(0, 1e4*(t - 0.4)))", 1e-3);
}

BOOST_AUTO_TEST_CASE(a_stiff_ode_takes_few_steps) {
  const TimeProblem problem = ode("u_t = -1e9*(u - cos(t)) - sin(t)", "u = 1", "0, 10");
  check_offset(problem, "cos(t)", 1e-5, 10);
  BOOST_TEST(verify_formulas(problem, {"cos(t) + 1e-5"}).reference.value().n_steps < 100);
}

BOOST_AUTO_TEST_CASE(a_condition_on_an_outflow_is_only_measured) {
  const TimeProblem problem{"u = 'u_t + u_x = 0'", "u = 'sin(3*x)'", "'u = if(x < 0.5, -sin(3*t), 7)'"};
  check_offset(problem, "sin(3*(x - t))", 1e-3);
  BOOST_TEST(mentions(problem.formulation().warnings, "measured and not imposed"));
  BOOST_TEST(*verify_formulas(problem, {"sin(3*(x - t))"}).residuals.value().boundary.max == 7,
             boost::test_tools::tolerance(1e-3));
}

BOOST_AUTO_TEST_CASE(a_jump_that_is_carried_along_has_no_gradient) {
  const TimeProblem problem{.equations = "u = 'u_t + u_x = 0'",
                            .initial = "u = 'if(x < 0.3, 1, 0)'",
                            .conditions = "'u = 1'",
                            .time = "0, 0.1"};
  const Verification found = verify_formulas(problem, {"0"});
  check_error(error_in(found, Norm::l2), std::sqrt(0.035));
  BOOST_TEST((!error_in(found, Norm::h1) && !error_in(found, Norm::c0)));
}

BOOST_AUTO_TEST_CASE(a_pressure_is_compared_up_to_a_function_of_time) {
  const std::string velocity = "exp(-0.2*t)*[-cos(x)*sin(y), sin(x)*cos(y)]";
  const TimeProblem problem{
      .equations = "v = 'dt(v) + dot(grad(v), v) + grad(p) = 0.1*laplacian(v)', p = 'div(v) = 0'",
      .initial = "v = '" + velocity + "'",
      .conditions = "'v = " + velocity + "'",
      .shape = "rectangle([0, 0], [1, 1])",
      .fields = "v = 'vector', p = 'scalar'"};
  const Verification found = verify_formulas(
      problem, {velocity + " + [3e-3, 4e-3]", "-exp(-0.4*t)*(cos(2*x) + cos(2*y))/4 + 5*t + 0.01*x"});
  check_error(error_in(found, Norm::l2, 0), 5e-3);
  check_error(error_in(found, Norm::l2, 1), 0.01 / std::sqrt(12));
}

BOOST_AUTO_TEST_CASE(heat_in_three_dimensions) {
  const std::string solution = "exp(-3*t)*cos(x)*cos(y)*cos(z)";
  check_offset({.equations = "u = 'u_t = laplacian(u)'",
                .initial = "u = '" + solution + "'",
                .conditions = "'u = " + solution + "'",
                .shape = "box([0, 0, 0], [1, 1, 1])",
                .time = "0, 0.25"},
               solution, 0.01, 0.25);
}

BOOST_AUTO_TEST_CASE(ten_times_the_interval_takes_ten_times_the_work) {
  const auto statistics = [](double end) {
    const TimeProblem problem{.equations = "u = 'u_tt = u_xx'",
                              .initial = "u = 'sin(pi*x)', u_t = 0",
                              .conditions = "'u = 0'",
                              .time = fmt::format("0, {}", end)};
    const forms::Formulation formulation = problem.formulation();
    const evolution::StepperSettings settings{.tolerance = 1e-6, .degree = 6, .stages = 5, .max_dofs = 1e4};
    std::size_t most_steps_held = 0;
    const evolution::PairStatistics found =
        evolution::solve_in_lockstep(formulation, evolution::make_schedule(formulation),
                                     {settings, settings, end}, [&](const evolution::Stretch& stretch) {
                                       most_steps_held = std::max(most_steps_held, stretch.fine.size());
                                     });
    return std::pair(found.fine, most_steps_held);
  };
  const auto [brief, held_of_brief] = statistics(100);
  const auto [lasting, held_of_lasting] = statistics(1000);
  BOOST_CHECK_CLOSE(static_cast<double>(lasting.n_steps), 10.0 * static_cast<double>(brief.n_steps), 35);
  BOOST_TEST(lasting.work < 13.5 * brief.work);
  BOOST_TEST(held_of_lasting == held_of_brief);
}

BOOST_AUTO_TEST_CASE(errors_end_before_a_blow_up) {
  const Verification found = verify_formulas(ode("u_t = u^2", "u = 1", "0, 2"), {"0"});
  const double end = trusted_until(found, "blows up");
  BOOST_TEST((end > 0.9 && end < 1));
  check_error(error_in(found, Norm::l2), std::sqrt(1 / (1 - end) - 1));
  BOOST_TEST(trusted_until(verify_formulas({"u = 'u_t = u_xx + u^2'", "u = 4"}, {"0"}), "blows up") < 0.25);
}

BOOST_AUTO_TEST_CASE(errors_end_before_a_shock) {
  // The characteristics cross at t = 1 / (2 pi). Until then the L2 norm is conserved.
  const Verification found = verify_formulas({.equations = "u = 'u_t + u*u_x = 0'",
                                              .initial = "u = 'sin(2*pi*x)'",
                                              .more = "periodic = [['s.left', 's.right']]"},
                                             {"0"});
  const double end = trusted_until(found, "shock");
  BOOST_TEST((end > 0.14 && end < 1 / (2 * pi)));
  check_error(error_in(found, Norm::l2), std::sqrt(end / 2));
}

BOOST_AUTO_TEST_CASE(errors_end_where_heat_turns_backwards) {
  TimeProblem problem = heat_problem();
  problem.equations = "u = 'u_t = (0.5 - t)*u_xx'";
  BOOST_CHECK_CLOSE(trusted_until(verify_formulas(problem, {"0"}), "ill posed"), 0.5, 3);
  problem.equations = "u = 'u_t = -u_xx'";
  check_mentions(message_of<ComputationError>([&] { verify_formulas(problem, {"0"}); }),
                 {"ill posed", "signs"});
}

BOOST_AUTO_TEST_CASE(the_solution_itself_may_make_a_problem_ill_posed) {
  // u passes 1 just after t = 0.6, and the flow on the right turns at t = 0.6.
  const double diffusive = trusted_until(
      verify_formulas({"u = 'u_t = div(0.01*(1 - u)*grad(u)) + 1.5'", "u = '0.1*cos(pi*x)'"}, {"0"}),
      "ill posed");
  BOOST_TEST((diffusive > 0.5 && diffusive < 0.61));
  const TimeProblem turning{.equations = "u = 'u_t + u*u_x = -1'",
                            .initial = "u = 0.6",
                            .more = "[[boundary]]\non = 's.left'\nconditions = ['u = 0.6 - t']"};
  const double advective = trusted_until(verify_formulas(turning, {"0"}), "has turned");
  BOOST_TEST((advective > 0.5 && advective <= 0.6));
}

BOOST_AUTO_TEST_CASE(coupling_and_drift_decide_what_is_well_posed) {
  TimeProblem coupled{.equations = "u = 'u_t = u_xx + 2*v_xx', v = 'v_t = v_xx + 2*u_xx'",
                      .initial = "u = 0, v = 0",
                      .fields = "u = 'scalar', v = 'scalar'"};
  BOOST_TEST(coupled.formulation().horizon.has_value());
  coupled.equations = "u = 'u_t = -u_xx + 3*v_xx', v = 'v_t = 3*v_xx - 2*u_xx'";
  BOOST_TEST(!coupled.formulation().horizon.has_value());
  // A string that moves faster than its waves.
  check_offset({.equations = "u = 'u_tt + 2.4*u_xt + 0.44*u_xx = 0'",
                .initial = "u = 'sin(2*pi*x)', u_t = '-0.4*pi*cos(2*pi*x)'",
                .more = "periodic = [['s.left', 's.right']]"},
               "sin(2*pi*(x - 0.2*t))", 1e-3);
}

BOOST_AUTO_TEST_CASE(what_follows_a_jump_at_once_is_not_passed_over) {
  // The error peaks at t = 1e-3, far from the layer at the wall. The flux there is 1 / sqrt(pi t).
  const TimeProblem problem{.equations = "u = 'u_t = u_xx'",
                            .initial = "u = 0",
                            .conditions = "'u = 1 - x'",
                            .time = "0, 1e5",
                            .more = "quantities = { flux = 'u_x' }"};
  const Verification found = verify_formulas(problem, {"1e4*t*exp(-1e3*t)*sin(pi*x)"});
  check_error(error_in(found, Norm::c0), 10 / std::numbers::e, 0.15);
  BOOST_TEST((!error_in(found, Norm::c0, 1) && !error_in(found, Norm::l2_max, 1)));
}

BOOST_AUTO_TEST_CASE(a_pole_in_time_leaves_no_figure_and_rounding_is_none) {
  BOOST_TEST(
      !error_in(verify_formulas(ode("u_t = 0", "u = 0", "0, 1"), {"1e-3/sqrt(abs(t - 0.3137))"}), Norm::c0)
           .has_value());
  check_error(
      error_in(verify_formulas(heat_problem(), {fmt::format("{} + if(t < 0.5, 0, 0.01)", cooling_sine)}),
               Norm::c0),
      0.01);
}

BOOST_AUTO_TEST_CASE(an_algebraic_field_needs_no_initial_value) {
  const TimeProblem problem{.equations = "u = 'u_t = 1', v = 'log(v) = u'",
                            .initial = "u = 0",
                            .shape = "",
                            .fields = "u = 'scalar', v = 'scalar'"};
  check_error(error_in(verify_formulas(problem, {"t", "exp(t) + 1e-3"}), Norm::l2, 1), 1e-3);
}

BOOST_AUTO_TEST_CASE(errors_end_where_chaos_outruns_the_rounding) {
  // Errors grow as exp(0.9 t), after a calm start of about 13.
  const TimeProblem lorenz{.equations =
                               "a = 'a_t = 10*(b - a)', b = 'b_t = a*(28 - c) - b', c = 'c_t = a*b - 8/3*c'",
                           .initial = "a = 1, b = 1, c = 1",
                           .shape = "",
                           .time = "0, 100",
                           .fields = "a = 'scalar', b = 'scalar', c = 'scalar'"};
  const double end = trusted_until(verify_formulas(lorenz, {"0", "0", "0"}), "chaos");
  BOOST_TEST((end > 20 && end < 50));
}

BOOST_AUTO_TEST_CASE(an_ansatz_may_jump_in_time) {
  const Verification found =
      verify_formulas(heat_problem(), {fmt::format("{} + if(t < 0.75, 0, 0.1)", cooling_sine)});
  check_error(error_in(found, Norm::l2), 0.05);
  BOOST_CHECK_CLOSE(found.history.value().first_passages.at(0).ten_percent.value(), 0.75, 1e-3);
  BOOST_TEST(mentions(found.warnings, "jumps in time"));
}

BOOST_AUTO_TEST_CASE(bad_input_names_the_mend) {
  const auto message = [](const TimeProblem& problem) {
    return message_of([&] { static_cast<void>(problem.formulation()); });
  };
  check_mentions(message_of([] { on_shape("interval(0, 1)", "equations = { u = 'u_t = u_xx' }\n"); }),
                 {"test.toml", "time = ["});
  check_mentions(message({"u = 'u_tt = u_xx'", "u = 0"}), {"u_t is missing", "[initial]"});
  check_mentions(message({"u = 'u_t = u_xx'", "u = 0, u_t = 0"}), {"u_t is surplus", "Remove"});
  check_mentions(message({"u = 'u_t = u_xx'", "u = 0", "'(abs(t - 0.54*x) > 0.06 or x < 0.5)*u = 0'"}),
                 {"Keep to one kind"});
  check_mentions(message(ode("u_t = u", "u = 1", "1, 0")), {"start first"});
  check_mentions(message({"u = 'u_t + u_x = 0'", "u = 0"}), {"s.left"});
  check_mentions(
      message({.equations = "u = 'u_t = u'", .initial = "u = 0", .conditions = "'u = 0'", .shape = ""}),
      {"[geometry]"});
}

BOOST_AUTO_TEST_SUITE_END()
