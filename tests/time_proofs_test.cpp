// The theorems on problems with time: for each, known errors, a spoiled surrogate, and hypotheses that fail.

#include "known_errors.h"
#include "proof/time/ellipsoid.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(time_proofs_test)

/// With @ for the unknown, on the unit interval.
Manufactured evolving(const std::string& left_side,
                      const std::vector<std::pair<std::string, std::string>>& conditions,
                      const std::string& solution, const std::vector<std::string>& proven) {
  const bool has_acceleration = left_side.find("_tt") != std::string::npos;
  Manufactured problem{
      .head = fmt::format("time = [0, 1]\nequations = {{ u = '{}' }}\ninitial = {{ u = 'su'{} }}",
                          equation_of(left_side), has_acceleration ? ", u_t = 'su_t'" : ""),
      .solution = {{"u", solution}},
      .cells = Cells::lines};
  for (const auto& [part, condition] : conditions)
    problem.conditions.emplace_back(part, equation_of(condition));
  for (const std::string& norm : proven)
    problem.proven.push_back("u." + norm);
  return problem;
}

std::vector<std::string> all_norms() {
  return {"l2", "l2_max", "h1_semi", "c0"};
}

Manufactured periodic(Manufactured problem) {
  problem.head = "periodic = [['left', 'right']]\n" + problem.head;
  return problem;
}

/// As it is typed, with the solution 0.
Manufactured typed(const std::string& equation, const std::string& initial,
                   const std::vector<std::pair<std::string, std::string>>& conditions) {
  return {.head =
              fmt::format("time = [0, 1]\nequations = {{ u = '{}' }}\ninitial = {{ {} }}", equation, initial),
          .conditions = conditions,
          .solution = {{"u", "0*t"}},
          .cells = Cells::lines};
}

BOOST_AUTO_TEST_CASE(parabolic_equations) {
  const Manufactured problem = evolving("div((1 + t*x)*grad(@)) - (2 + x)*@_t - @_x - @^3 + 2*@",
                                        {{"left", "@"}, {"right", "@_x + @"}}, "sin(2*x - 3*t)", all_norms());
  check_kinds_of_error(problem, 1);
  for (const std::string change : {"x*t/1e6", "sin(pi*x/2)/1e6", "t/1e6"})
    check_spoiled_surrogate(problem, {change});
}

BOOST_AUTO_TEST_CASE(each_parabolic_residual_alone_is_covered) {
  // Only rho sees the first change, and only rho_N the second. The third solves the equation, and grows from
  // its initial misfit.
  const std::vector<std::pair<std::string, std::string>> insulated{{"all", "@_x"}};
  check_spoiled_surrogate(evolving("@_t - @_xx", insulated, "x^2*t", all_norms()), {"t/100"});
  check_spoiled_surrogate(evolving("@_t - @_xx", insulated, "x^2*t", all_norms()), {"(t + x^2/2)/100"});
  check_spoiled_surrogate(evolving("@_t - @_xx - 3*@", insulated, "x^2*t", all_norms()), {"exp(3*t)/1000"});
  // With a large diffusion, only F can cover the gradient.
  check_scaled_surrogate(evolving("@_t - 100*@_xx", {{"all", "@"}}, "t*x*(1 - x)", all_norms()), {{0.01}});
}

BOOST_AUTO_TEST_CASE(a_reaction_that_is_bounded_on_a_tube_only) {
  const Manufactured fisher =
      periodic(evolving("@_t - @_xx/10 - 2*@*(1 - @)", {}, "0.5 + sin(2*pi*x - t)/4", all_norms()));
  check_known_error(fisher, {"x*t/100"});
  check_spoiled_surrogate(fisher, {"exp(t)/1e5"});
}

BOOST_AUTO_TEST_CASE(heat_in_two_dimensions) {
  Manufactured problem =
      evolving("@_t - laplacian(@)", {{"left", "@"}, {"bottom", "@"}, {"right", "@_x + @"}, {"top", "@_y"}},
               "exp(-t)*x*y + x^3*t", all_norms());
  problem.cells = Cells::quadrilaterals;
  check_known_error(problem, {"exp(3*t - 3)*sin(x + 2*y)/50"}, 1.2);
  check_spoiled_surrogate(problem, {"x*y*t/100"});
}

BOOST_AUTO_TEST_CASE(a_source_that_is_switched_on) {
  Manufactured problem = typed("u_t - u_xx = if(t < 0.25, 0, 1)", "u = '0'", {{"all", "u_x = 0"}});
  problem.solution = {{"u", "if(t < 0.25, 0, t - 0.25)"}};
  problem.proven = {"u.l2", "u.l2_max", "u.h1_semi", "u.c0"};
  check_known_error(problem, {"x*t/100"});
}

BOOST_AUTO_TEST_CASE(coefficients_that_vary_in_time) {
  check_known_error(
      evolving("@_t - (1 + t - t^2)*@_xx + if(t < 0.5, 1, 2)*@_x", {{"all", "@"}}, "x^2*t", all_norms()),
      {"x*t/100"});
}

BOOST_AUTO_TEST_CASE(burgers_equation) {
  const std::vector<std::string> norms{"l2", "l2_max", "h1_semi"};
  // A front that solves the equation without a source.
  const Manufactured front =
      evolving("@_t + @*@_x - 0.05*@_xx", {{"all", "@"}}, "0.3 - tanh(10*(x - 0.3 - 0.3*t))", norms);
  check_kinds_of_error(front, 2);
  const Manufactured smooth =
      periodic(evolving("@_t + div([@^2/2]) - 0.1*@_xx", {}, "sin(2*pi*x - t)", norms));
  check_known_error(smooth, {"x*t/100"});
  for (const std::string change : {"t/1000", "1/1000", "t*cos(2*pi*x)/1000"})
    check_spoiled_surrogate(smooth, {change});
}

BOOST_AUTO_TEST_CASE(each_term_for_burgers_alone_is_covered) {
  const std::vector<std::string> norms{"l2", "l2_max", "h1_semi"};
  // F; the initial misfit; and a bump that the flow compresses, so that its L2 norm grows.
  check_scaled_surrogate(evolving("@_t + @*@_x - 100*@_xx", {{"all", "@"}}, "t*x*(1 - x)", norms), {{0.01}});
  check_spoiled_surrogate(periodic(evolving("@_t + @*@_x - @_xx", {}, "t", {"l2", "l2_max"})), {"1/1000"});
  check_spoiled_surrogate(evolving("@_t + @*@_x - 1e-4*@_xx", {{"all", "@"}}, "(0.5 - x)/(1.4 - t)", norms),
                          {"exp(-((x - 0.5)/(0.1*(1.4 - t)))^2)/(1.4 - t)/300"});
}

BOOST_AUTO_TEST_CASE(transport) {
  const std::vector<std::string> norms{"l2", "l2_max", "c0"};
  const Manufactured problem = evolving("@_t + (1 + x)*@_x - @", {{"left", "@"}}, "sin(2*x - 3*t)", norms);
  check_kinds_of_error(problem, 3);
  // The source, the inflow, and the initial values.
  check_spoiled_surrogate(problem, {"x*t/100"});
  check_spoiled_surrogate(evolving("@_t + @_x", {{"left", "@"}}, "x*t", norms), {"exp(6*(t - x - 1))/100"});
  check_spoiled_surrogate(periodic(evolving("@_t + @_x - 2*@", {}, "t", norms)), {"exp(2*t)/100"});
  Manufactured channel = evolving("@_t + y*@_x + @^2", {{"left", "@"}}, "x*y + t", norms);
  channel.cells = Cells::quadrilaterals;
  check_known_error(channel, {"sin(x + y + t)/50"}, 1.2);
}

BOOST_AUTO_TEST_CASE(waves) {
  const Manufactured problem = evolving("(1 + x)*@_tt - div((2 - x)*grad(@)) + @_t/2 + 3*@",
                                        {{"left", "@"}, {"right", "@_x"}}, "sin(2*x - 3*t)", all_norms());
  check_kinds_of_error(problem, 4);
  // The source, the initial velocity, the initial values twice, and the flux through the boundary.
  const Manufactured string = evolving("@_tt - @_xx", {{"all", "@_x"}}, "x^3*t", all_norms());
  for (const std::string change :
       {"t^2/100", "t/100", "1/100", "cos(pi*x)*cos(pi*t)/100", "exp(5*(x + t - 2))/100"})
    check_spoiled_surrogate(string, {change});
  check_known_error(periodic(evolving("@_tt - @_xx + sin(@)", {}, "sin(2*pi*x - t)", all_norms())),
                    {"x*t/100"});
  Manufactured membrane =
      evolving("@_tt - laplacian(@)", {{"all", "@"}}, "x*y*t^2 + x^3", {"l2", "l2_max", "h1_semi"});
  membrane.cells = Cells::quadrilaterals;
  check_known_error(membrane, {"sin(x + y + t)/50"}, 1.2);
}

BOOST_AUTO_TEST_CASE(each_defect_of_a_wave_alone_is_covered) {
  const Manufactured string = evolving("@_tt - @_xx", {{"all", "@"}}, "sin(pi*x)*sin(10*t)", all_norms());
  // With the true v and y, only v - w_t sees the error in the values, and only F that in the gradient.
  check_scaled_surrogate(string, {{0.01, 0}});
  // These factors leave F and rho zero, so that A grad v - y_t must cover the gradient.
  check_scaled_surrogate(string, {{0.01, 0.01 * pi * pi / 100}, 0.01});
}

BOOST_AUTO_TEST_CASE(odes) {
  Manufactured pendulum = evolving("@_tt + @_t/5 + 100*sin(@)", {}, "cos(9*t)", {"l2", "c0"});
  pendulum.cells.reset();
  check_kinds_of_error(pendulum, 5);
  check_spoiled_surrogate(pendulum, {"t*sin(9*t)/1e6"});
  Manufactured growth = evolving("@_t - 4*@", {}, "t^2", {"l2", "c0"});
  growth.cells.reset();
  check_spoiled_surrogate(growth, {"exp(4*t)/1000"});
  check_spoiled_surrogate(growth, {"(exp(4*t) - 1)/1000"});
  const Manufactured coupled{
      .head = "time = [0, 1]\nfields = { u = 'scalar', v = 'scalar' }\ninitial = { u = '1', v = '0' }\n"
              "equations = { u = 'u_t + v_t = 30*(u - v)', v = 'u_t - v_t = -30*(u + v)' }",
      .solution = {{"u", "cos(30*t)"}, {"v", "sin(30*t)"}},
      .proven = {"u.l2", "u.c0", "v.l2", "v.c0"}};
  check_known_error(coupled, {"t/1000", "sin(5*t)/100"});
  const Manufactured stiff{
      .head = "time = [0, 1]\nfields = { u = 'scalar', v = 'scalar' }\ninitial = { u = '1', v = '1' }\n"
              "equations = { u = 'u_t = -1e5*(u - cos(t)) - sin(t)', v = 'v_t = -v' }",
      .solution = {{"u", "cos(t)"}, {"v", "exp(-t)"}},
      .proven = coupled.proven};
  check_known_error(stiff, {"t/1000", "sin(5*t)/100"});
}

BOOST_AUTO_TEST_CASE(an_ellipsoid_turns_without_growing) {
  // e' = (e_1, -4 e_0) keeps 4 e_0^2 + e_1^2, so the unit disc stays within a radius of 2, and reaches it.
  // The norm of J would give e^(4 t).
  proof::Ellipsoid ellipsoid(2);
  ellipsoid.widen(1);
  double largest = 0;
  for (int span = 0; span < 1000; ++span) {
    ellipsoid.advance({0.0, 1.0, -4.0, 0.0}, 0.1, 0);
    largest = std::max(largest, ellipsoid.radius());
  }
  // The radius is the root of a trace, so the other half axis of 1/2 counts too.
  BOOST_TEST((largest >= 2 && largest < 2.1));
}

BOOST_AUTO_TEST_CASE(a_failed_hypothesis_is_named) {
  const std::vector<std::pair<std::string, std::string>> held{{"all", "u = 0"}};
  const std::string at_rest = "u = '0', u_t = '0'";
  check_unproven(typed("(1 + u^2)*u_t = u_xx", "u = '0'", held), "u.l2", "depends on the solution");
  check_unproven(typed("u_t = u_xx + u_xxt", "u = '0'", held), "u.l2", "mixed derivative");
  check_unproven(typed("u_t = div((1 + u^2)*grad(u))", "u = '0'", held), "u.l2", "not Burgers");
  check_unproven(typed("u_t + if(x < 0.5, 1, -1)*u_x = u_xx", "u = '0'", held), "u.l2", "advection may jump");
  check_unproven(typed("u_t = u_xx", "u = '0'", {{"left", "u = 0"}, {"right", "u = if(t < 0.5, 0, 1)"}}),
                 "u.l2", "may jump");
  check_unproven(typed("u_t + u^2*u_x = u_xx", "u = '0'", held), "u.l2", "not Burgers");
  check_unproven(typed("u_t + u*u_x = u_xx", "u = '0'", {{"left", "u = 0"}, {"right", "u_x = 0"}}), "u.l2",
                 "both ends");
  check_unproven(periodic(typed("u_t + u*u_x = 0", "u = '1'", {})), "u.l2", "shocks");
  check_unproven(periodic(typed("u_t + (1 + x)*u_x = 0", "u = '1'", {})), "u.l2", "periodic faces");
  check_unproven(typed("u_t + (1 - 2*exp(-((t - 0.3171)/1e-4)^2))*u_x = 0", "u = '0'", {{"left", "u = 0"}}),
                 "u.l2", "may enter");
  check_unproven(typed("u_tt = u_xx", "u = 'x', u_t = '0'", held), "u.l2", "no finite energy");
  check_unproven(typed("u_tt = u_xx", at_rest, {{"all", "u_x + u = 0"}}), "u.l2", "Robin");
  check_unproven(typed("u_tt = (1 + t)*u_xx", at_rest, held), "u.l2", "constant in time");
  check_unproven(typed("u_tt + u_t^3 = u_xx", at_rest, held), "u.l2", "damping");
  for (const auto& [equation, words] :
       {std::pair{"u_t = if(u < 1, 2, 1)", "may jump"}, {"u_t = 800*sin(u)", "grow faster"}}) {
    Manufactured ode = typed(equation, "u = '0'", {});
    ode.cells.reset();
    check_unproven(ode, "u.l2", words);
  }
}

BOOST_AUTO_TEST_SUITE_END()
