// Weak forms that are solved and checked, and errors in norms of one's own, against closed forms.

#include "stated_forms.h"

using namespace pinncheck;
using namespace pinncheck::testing;
using nlohmann::json;

BOOST_FIXTURE_TEST_SUITE(weak_form_test, ProblemFolder)

/// Its solution is sin(pi x) sin(pi y).
std::string sines() {
  return dirichlet_form() + "load = '2*pi^2*sin(pi*x)*sin(pi*y)*test(u)'\n" + on("all", {"u = 0"});
}

BOOST_AUTO_TEST_CASE(terms_on_the_boundary_are_natural_conditions) {
  // u = exp(x) y
  const std::string text = dirichlet_form() + "load = '-exp(x)*y*test(u)'\n" + on("s.left", {"u = y"}) +
                           on("s.bottom", {"u = 0"}) + form_on("s.right", "2*u*test(u)") +
                           "load = '3*exp(1)*y*test(u)'\n[[boundary]]\non = 's.top'\nload = 'exp(x)*test(u)'";
  check_close(result("solve", unit_square, text, "--at " + store("at.csv", "0.9,0.8"))["values"][0][0],
              std::exp(0.9) * 0.8, 1e-4);
}

BOOST_AUTO_TEST_CASE(a_coefficient_may_go_by_region) {
  // The flux is 1.6 on both sides.
  const std::string text = form("(1 + 3*region(\"hard\"))*dot(grad(u), grad(test(u)))") +
                           on("left", {"u = 0"}) + on("right", {"u = 1"});
  check_close(solved_at(problem_of(text, box_mesh(Cells::triangles, 2)), Point(0.5, 0.3, 0)), 0.8, 1e-8);
}

BOOST_AUTO_TEST_CASE(the_error_falls_at_the_rate_of_the_degree) {
  const forms::Formulation formulation = problem_of(sines(), box_mesh(Cells::quadrilaterals, 2));
  for (const int degree : {2, 3})
    check_close(convergence_rate(formulation, {"sin(pi*x)*sin(pi*y)"}, degree), degree + 1, 0.05);
}

BOOST_AUTO_TEST_CASE(a_saddle_point_a_beam_and_a_heat_equation) {
  // Poiseuille's flow.
  const std::string channel = "fields = { v = 'vector', p = 'scalar' }\n" +
                              form("inner(grad(v), grad(test(v))) - p*div(test(v)) - test(p)*div(v)") +
                              on("s.top", {"v = 0"}) + on("s.bottom", {"v = 0"}) +
                              "[[boundary]]\non = 's.left'\nload = '8*test(v)[0]'";
  const json flow = result("solve", unit_square, channel, "--at " + store("at.csv", "0.25,0.5"))["values"][0];
  check_close(flow[0], 1, 1e-6);
  check_close(flow[2], 6, 1e-6);
  // A unit force and a unit moment at the tip of a cantilever move it by 1/3 and 1/2.
  const std::string beam = form("u_xx*laplacian(test(u))") + on("s.left", {"u = 0", "u_x = 0"}) +
                           "[[boundary]]\non = 's.right'\nload = 'test(u) + grad(test(u))[0]'";
  check_close(result("solve", unit_interval, beam, "--at " + store("tip.csv", "1"))["values"][0][0], 5.0 / 6,
              1e-5);
  const std::string heat = "time = [0, 0.1]\n" + dirichlet_form(" + u_t*test(u)") + on("all", {"u = 0"}) +
                           "[initial]\nu = 'sin(pi*x)'";
  check_close(
      result("solve", unit_interval, heat, "--at " + store("end.csv", "x,t\n0.5,0.1"))["values"][0][0],
      std::exp(-0.1 * pi * pi), 1e-4);
}

BOOST_AUTO_TEST_CASE(the_residual_is_a_dual_norm_and_own_norms_are_measured) {
  const std::string network = store_weights("n.safetensors", {{"0.weight", {{1, 0}}}});
  const std::string text = sines() + R"toml([network]
      activation = "tanh"
      outputs = { u = "sin(pi*x)*sin(pi*y) + 0.01*sin(2*pi*out[0])*sin(pi*y)" }
      [norms]
      weighted = "x*u^2"
      flux = { boundary = "dot(grad(u), n)^2", on = "s.left" }
      both = { domain = "(u + u_y)^2", boundary = "u_x^2", on = "s.left" })toml";
  for (const int ranks : {1, 2}) {
    const json found = result("verify", unit_square, text, network, ranks);
    // The error is an eigenfunction, of the eigenvalue 5 pi^2 and the L2 norm 0.005.
    check_close(found["residual"]["dual"]["value"], 0.005 * 5 * pi * pi / std::sqrt(1 + 5 * pi * pi), 1e-3);
    const json& norms = found["norms"];
    check_close(norms["weighted"]["value"], 0.01 / std::sqrt(8), 0.01);
    check_close(norms["weighted"]["relative"], 0.01, 0.01);
    check_close(norms["flux"]["value"], 0.01 * pi * std::sqrt(2), 0.01);
    check_close(norms["flux"]["relative"], 0.02, 0.01);
    check_close(norms["both"]["value"], 0.01 * std::sqrt((1 + pi * pi) / 4 + 2 * pi * pi), 0.01);
  }
  for (const auto& [limit, status] : {std::pair{"weighted.relative=0.011", 0}, {"norms.flux.value=0.04", 1}})
    BOOST_TEST(run("verify", unit_square, text, network + " --require " + limit).status == status, limit);
}

BOOST_AUTO_TEST_CASE(a_network_with_kinks_has_a_weak_residual) {
  // The hat function of height 1/8 interpolates x (1 - x) / 2, so its error e has |e'|^2 = 1/48. The dual
  // norm in H1 is below |e'|, by a factor that Poincare's inequality bounds.
  const std::string network = store_weights(
      "hat.safetensors",
      {{"0.weight", {{1}, {1}}}, {"0.bias", {{0, -0.5}}}, {"1.weight", {{0.25, -0.5}}}, {"1.bias", {{0}}}});
  const json found =
      result("verify", unit_interval, dirichlet_form() + "load = 'test(u)'\n" + on("all", {"u = 0"}),
             network + " --activation relu");
  const double dual = found["residual"]["dual"]["value"];
  BOOST_TEST(dual <= 1 / std::sqrt(48));
  BOOST_TEST(dual >= 1 / std::sqrt(48 * (1 + 1 / (4 * pi * pi))));
}

BOOST_AUTO_TEST_CASE(an_infinite_residual_and_an_unseen_norm_get_no_figure) {
  const std::string network = store_weights("n.safetensors", {{"0.weight", {{1}}}});
  const auto with_output = [](const std::string& output) {
    return on("all", {"u = 0"}) + "[network]\nactivation = 'tanh'\noutputs = { u = '" + output + "' }\n";
  };
  for (const auto& [text, words] :
       {std::pair{dirichlet_form() + with_output("if(x < 0.5, out[0], x - 1)"), "jumps"},
        {form("u_xx*test(u)_xx") + with_output("min(out[0], 1 - x)"), "has a kink"}}) {
    const json found = result("verify", unit_interval, text, network);
    BOOST_TEST(found["residual"]["dual"]["value"].is_null());
    check_mentions(warnings_of(found), {std::string("no dual norm: the network ") + words});
  }
  const std::string at_the_end =
      dirichlet_form() + with_output("out[0]") + "[norms]\nend = { boundary = 'u^2', on = 's.right' }";
  BOOST_TEST(
      run("verify", unit_interval, at_the_end, network + " --within 'x < 0.3' --require end.value=1e-3")
          .status == 3);
  const std::string loaded =
      dirichlet_form() + "load = 'dirac([x - 0.5, y - 0.5])*test(u)'\n" + with_output("out[0]");
  check_mentions(warnings_of(result("verify", unit_square, loaded,
                                    store_weights("m.safetensors", {{"0.weight", {{1, 0}}}}))),
                 {"no dual norm: a point load"});
}

BOOST_AUTO_TEST_CASE(an_outflow_needs_no_condition) {
  const std::string text = form("u*test(u) - u*test(u)_x") + form_on("s.right", "u*test(u)") +
                           "[[boundary]]\non = 's.left'\nload = 'test(u)'";
  check_close(result("solve", unit_interval, text, "--at " + store("at.csv", "1"))["values"][0][0],
              std::exp(-1), 1e-5);
}

BOOST_AUTO_TEST_CASE(a_misplaced_load_is_pointed_out) {
  check_mentions(warnings_of(result("solve", unit_interval,
                                    dirichlet_form() + on("all", {"u = 0"}) + "load = 'test(u)'")),
                 {"has no effect", "above the first table"});
  check_mentions(
      run("solve", unit_interval, dirichlet_form() + "[define]\nload = 'test(u)'\n" + on("all", {"u = 0"}))
          .err,
      {"above the first table"});
}

BOOST_AUTO_TEST_CASE(with_time_an_own_norm_is_integrated_over_it) {
  const std::string text =
      "time = [0, 0.25]\n" + equations({{"u", "u_t = u_xx"}}) + on("all", {"u = 0"}) + R"toml([initial]
      u = "sin(pi*x)"
      [network]
      activation = "tanh"
      outputs = { u = "exp(-pi^2*t)*sin(pi*x) + 0.01*out[0]" }
      [norms]
      weighted = "x*u^2"
      pulse = "(1 + 1e4*exp(-((t - 0.153)/1e-4)^2))*u^2"
      ends = { boundary = "u^2" })toml";
  const json found =
      result("verify", unit_interval, text, store_weights("n.safetensors", {{"0.weight", {{1, 0}}}}));
  check_close(found["norms"]["weighted"]["value"], 0.01 / 4, 0.01);
  check_close(found["norms"]["pulse"]["value"], 0.01 * std::sqrt((0.25 + std::sqrt(pi)) / 3), 0.01);
  BOOST_TEST(found["norms"]["ends"]["value"].is_null());
  check_mentions(warnings_of(found), {"error in the norm ends cannot be given"});
}

BOOST_AUTO_TEST_SUITE_END()
