// Functionals, and what `solve --at` gives, against closed forms.

#include "problem_folder.h"

using namespace pinncheck;
using namespace pinncheck::testing;
using boost::test_tools::tolerance;
using nlohmann::json;

BOOST_FIXTURE_TEST_SUITE(functionals_test, ProblemFolder)

/// Its solution is sin(pi x) sin(pi y).
std::string sines(const std::string& more) {
  return equations({{"u", "-laplacian(u) = 2*pi^2*sin(pi*x)*sin(pi*y)"}}) + on("all", {"u = 0"}) + more;
}

constexpr auto l_shape = "polygon([[-1, -1], [0, -1], [0, 0], [1, 0], [1, 1], [-1, 1]])";

BOOST_AUTO_TEST_CASE(each_kind_has_its_closed_form) {
  for (const int ranks : {1, 2}) {
    const json found = result("solve", unit_square, sines(R"toml([functionals]
        mean = { integral = "u", in = "s" }
        flux = { integral = "dot(grad(u), n)", on = ["s.left", "s.top"] }
        slope = { value = "u_x", at = [0.25, 0.5] }
        peak = { max = "u - 3" }
        least = { min = "u_x*u" }
        edge = { max = "u_y", on = "s.bottom" })toml"),
                              "", ranks)["functionals"];
    check_functional(found["mean"], 4 / (pi * pi), 1e-4);
    check_functional(found["flux"], -4, 4e-4);
    check_functional(found["slope"], pi / std::sqrt(2), 3e-4);
    check_functional(found["peak"], -2, 2e-4);
    check_functional(found["least"], -pi / 2, 2e-4);
    check_functional(found["edge"], pi, 4e-4);
    BOOST_TEST(found["least"]["at"][0].get<double>() == 0.75, tolerance(1e-3));
  }
}

BOOST_AUTO_TEST_CASE(the_uncertainty_holds_at_every_tolerance) {
  // The flux balances the source, and converges slowly at the corner.
  const std::string text = equations({{"u", "-laplacian(u) = 1"}}) + on("all", {"u = 0"}) +
                           "[functionals]\nflux = { integral = 'dot(grad(u), n)', on = 'all' }";
  for (const double asked : {1e-2, 1e-3, 1e-4, 1e-5})
    check_functional(
        result("solve", l_shape, text, fmt::format("--tolerance {}", asked))["functionals"]["flux"], -3,
        31 * asked);
}

BOOST_AUTO_TEST_CASE(what_is_infinite_gets_no_figure) {
  const json corner = result(
      "solve", l_shape, equations({{"u", "-laplacian(u) = 1"}}) + on("all", {"u = 0"}) + R"toml([functionals]
      peak = { max = "norm(grad(u))" }
      there = { value = "u_x", at = [0, 0] }
      away = { value = "u_x + u_y", at = [-0.5, 0.5] })toml",
      "--tolerance 1e-4");
  BOOST_TEST(corner["functionals"]["peak"]["reference"].is_null());
  BOOST_TEST(corner["functionals"]["there"]["reference"].is_null());
  check_functional(corner["functionals"]["away"], 0, 1e-4);
  check_mentions(warnings_of(corner), {"no value for peak", "singular at the corner"});

  const json lid =
      result("solve", unit_square,
             equations({{"u", "laplacian(u) = 0"}}) + on("s.top", {"u = 1"}) + on("s.left", {"u = 0"}) +
                 "[functionals]\nheat = { integral = 'u_y', on = 's.top' }\nmean = { integral = 'u' }",
             "--tolerance 1e-4");
  BOOST_TEST(lid["functionals"]["heat"]["reference"].is_null());
  check_functional(lid["functionals"]["mean"], 0.5, 1e-3);
}

BOOST_AUTO_TEST_CASE(a_network_has_an_error_that_can_be_required) {
  const std::string network = store_weights("n.safetensors", {{"0.weight", {{1, 0}}}});
  const std::string text = sines(R"([network]
      activation = "tanh"
      outputs = { u = "sin(pi*x)*sin(pi*y) + 1e-3*out[0]" }
      [functionals]
      mean = { integral = "u" })");
  const json found = result("verify", unit_square, text, network)["functionals"]["mean"];
  check_functional(found, 5e-4, 5e-6, "error");
  check_functional(found, 4 / (pi * pi) + 5e-4, 5e-6, "network");
  for (const auto& [limit, status] :
       {std::pair{"mean.error=6e-4", 0}, {"functionals.mean.relative=1e-3", 1}, {"mean.value=1", 2}})
    BOOST_TEST(run("verify", unit_square, text, network + " --require " + limit).status == status, limit);
}

BOOST_AUTO_TEST_CASE(with_time_they_have_a_history) {
  const std::string text =
      "time = [0, 0.2]\n" + equations({{"u", "u_t = u_xx"}}) + on("all", {"u = 0"}) + R"toml([initial]
      u = "sin(pi*x)"
      [network]
      activation = "tanh"
      outputs = { u = "exp(-pi^2*t)*sin(pi*x) + 0.01*t*out[0]" }
      [functionals]
      heat = { integral = "-u_x", on = "s.right" }
      rate = { value = "u_t", at = 0.5 })toml";
  const json solved = result("solve", unit_interval, text);
  check_functional(solved["functionals"]["rate"], -pi * pi * std::exp(-0.2 * pi * pi), 2e-4);
  BOOST_TEST(solved["history"].size() == 21);
  for (const json& moment : solved["history"])
    check_functional(moment["functionals"]["heat"], pi * std::exp(-pi * pi * moment["t"].get<double>()),
                     4e-4);
  const json checked =
      result("verify", unit_interval, text, store_weights("n.safetensors", {{"0.weight", {{1, 0}}}}));
  check_functional(checked["functionals"]["heat"], -2e-3, 2e-5, "error");
  check_functional(checked["history"][10]["functionals"]["rate"], 5e-3, 5e-5, "error");
}

BOOST_AUTO_TEST_CASE(mistakes_name_their_mend) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"'u'", "exactly one of"},
      {"{ integral = 'u', max = 'u' }", "exactly one of"},
      {"{ value = 'u' }", "needs a point"},
      {"{ value = 'u', at = [2, 0] }", "outside"},
      {"{ integral = 'grad(u)' }", "must be a scalar"},
      {"{ integral = 'n[0]' }", "boundary only"},
      {"{ integral = 'u', in = 't' }", "no such region"},
      {"{ integral = 'u', on = 'rim' }", "rim"},
      {"{ max = 'u_xxx' }", "order two"}};
  for (const auto& mistake : mistakes)
    check_mentions(message_of([&] { on_shape(unit_square, sines("[functionals]\nf = " + mistake.first)); }),
                   {mistake.second});
}

BOOST_AUTO_TEST_CASE(points_get_gradients_and_quantities_or_null) {
  const json found = result("solve", unit_square, sines("[quantities]\nq = '-2*grad(u)'"),
                            "--at " + store("points.csv", "x,y\n2,2\n0.25,0.5\n"));
  for (const json& outside : {found["values"][0], found["gradients"][0], found["quantities"]["q"][0]})
    BOOST_TEST(outside.is_null());
  check_mentions(warnings_of(found), {"1 of the 2 points lie outside"});
  BOOST_TEST(found["gradients"][1][0][0].get<double>() == pi / std::sqrt(2), tolerance(1e-3));
  BOOST_TEST(found["quantities"]["q"][1][0].get<double>() == -pi * std::sqrt(2), tolerance(1e-3));

  const json loaded =
      result("solve", unit_disk, equations({{"u", "-laplacian(u) = dirac([0, 0])"}}) + on("all", {"u = 0"}),
             "--tolerance 1e-3 --at " + store("points.csv", "0,0\n0.5,0\n"));
  BOOST_TEST(loaded["values"][0][0].is_null());
  BOOST_TEST(loaded["gradients"][1][0][0].get<double>() == -1 / pi, tolerance(1e-2));
}

BOOST_AUTO_TEST_CASE(ellipses_and_cylinders_have_their_solutions) {
  const json ellipse = result("solve", "ellipse([1, 0], [1, 2], 0.4)",
                              equations({{"u", "-laplacian(u) = 2.5"}}) + on("all", {"u = 0"}) +
                                  "[functionals]\nvolume = { integral = 'u' }");
  BOOST_TEST(ellipse["functionals"]["volume"]["reference"].get<double>() == pi, tolerance(1e-6));
  check_mentions(warnings_of(ellipse), {"follow the side"});
  const json pipe = result("solve", "cylinder([0, 0, 0], [1, 1, 0], 1)",
                           equations({{"u", "-laplacian(u) = 4"}}) + on("s.side", {"u = 0"}) +
                               "[functionals]\nflow = { integral = 'u*(x + y)', on = 's.top' }",
                           "--tolerance 1e-3");
  check_functional(pipe["functionals"]["flow"], pi, 0.04);
  check_mentions(message_of([] { on_shape("box([0, 0, 0, 0], [1, 1, 1, 1])", sines("")); }),
                 {"out of scope"});
}

BOOST_AUTO_TEST_CASE(the_cylinder_has_its_drag) {
  const Run done = run_program("solve examples/drag/problem.toml --tolerance 1e-3 --json");
  // Nabh (1998), for the benchmark 2D-1 of Schäfer and Turek.
  check_functional(done.json()["functionals"]["drag"], 5.57953523384, 0.056);
  check_functional(done.json()["functionals"]["lift"], 0.010618948146, 0.01);
}

BOOST_AUTO_TEST_CASE(a_maximum_finds_a_narrow_bump_in_its_data) {
  const json found =
      result("solve", unit_square,
             equations({{"u", "-laplacian(u) + u = 1"}}) +
                 "[functionals]\npeak = { max = 'u + exp(-((x - 0.31)^2 + (y - 0.43)^2)/1e-6)' }");
  check_functional(found["functionals"]["peak"], 2, 1e-4);
}

BOOST_AUTO_TEST_CASE(a_thin_layer_of_a_beam_stays_within_the_uncertainty) {
  for (const double width : {1e-3, 1e-4, 4.5e-5, 1e-5}) {
    const json found =
        result("solve", unit_interval,
               equations({{"u", fmt::format("{}*u_xxxx - u_xx = 1", width * width)}}) +
                   on("all", {"u = 0", "u_x = 0"}) + "[functionals]\nmiddle = { value = 'u', at = [0.5] }");
    check_functional(found["functionals"]["middle"], 0.125 - width / 2 * std::tanh(0.25 / width), 1e-4);
  }
}

BOOST_AUTO_TEST_CASE(a_flux_has_no_value_where_the_start_jumps) {
  const json found = result("solve", unit_interval,
                            "time = [0, 0.1]\n" + equations({{"u", "u_t = u_xx"}}) + on("all", {"u = 0"}) +
                                "[initial]\nu = 1\n[functionals]\nflux = { value = 'u_x', at = [0] }");
  BOOST_TEST(found["history"][0]["functionals"]["flux"]["reference"].is_null());
}

BOOST_AUTO_TEST_CASE(the_noise_of_the_solver_is_no_singularity) {
  // Uniform tension, for which the elements are exact.
  const nlohmann::json found = ProblemFolder().result("solve", "box([0, 0, 0], [2, 1, 1])", R"toml(
    fields = { u = "vector" }
    equations = { u = "div(stress) = 0" }
    define = { stress = "sym(grad(u)) + 0.75*div(u)*I" }
    boundary = [{ on = ["s.left", "s.back", "s.bottom"], conditions = ["dot(u, n) = 0"] },
                { on = "s.right", conditions = ["dot(stress, n) = [5, 0, 0]"] }]
    functionals = { peak = { max = "norm(stress)" } })toml");
  check_functional(found["functionals"]["peak"], 5, 1e-5);
}

BOOST_AUTO_TEST_SUITE_END()
