// `pinncheck fit`, against least squares in closed form.

#include "problem_folder.h"

using namespace pinncheck;
using namespace pinncheck::testing;
using boost::test_tools::tolerance;
using nlohmann::json;

BOOST_FIXTURE_TEST_SUITE(fit_test, ProblemFolder)

constexpr auto with_data = "[loss]\ndata = { file = 'data.csv' }\n";

/// Noisy values of 1.5 g at 20 points, with g = x (1 - x). Linear regression on g gives the slope and its
/// error.
struct Parabola {
  std::string table = "x,u\n";
  double slope = 0;
  double standard_error = 0;

  explicit Parabola(unsigned seed) {
    constexpr int n = 20;
    std::mt19937 random(seed);
    std::normal_distribution noise(0.0, 0.01);
    double gg = 0;
    double gu = 0;
    double uu = 0;
    for (int k = 0; k < n; ++k) {
      const double x = (k + 0.5) / n;
      const double u = 1.5 * x * (1 - x) + noise(random);
      table += fmt::format("{},{}\n", x, u);
      gg += std::pow(x * (1 - x), 2);
      gu += x * (1 - x) * u;
      uu += u * u;
    }
    slope = gu / gg;
    standard_error = std::sqrt((uu - slope * gu) / (n - 1) / gg);
  }
};

std::string rod(const std::string& equation, const std::string& unknowns) {
  return equations({{"u", equation}}) + on("all", {"u = 0"}) + with_data + "[unknown]\n" + unknowns + "\n";
}

BOOST_AUTO_TEST_CASE(a_constant_and_its_standard_error_are_those_of_regression) {
  // The slope is 1 / k, from any start.
  for (const auto& [seed, start] : {std::pair{1U, 1e-3}, {2U, 1.0}, {3U, 500.0}}) {
    const Parabola data(seed);
    store("data.csv", data.table);
    const json k = result("fit", unit_interval, rod("-k*u_xx = 2", fmt::format("k = {}", start)), "",
                          seed == 2 ? 2 : 1)["fit"]["k"];
    BOOST_TEST(k["value"].get<double>() == 1 / data.slope, tolerance(1e-4));
    BOOST_TEST(k["std"].get<double>() == data.standard_error / (data.slope * data.slope), tolerance(1e-3));
  }
}

BOOST_AUTO_TEST_CASE(what_the_data_leave_open_gets_no_value) {
  const Parabola data(4);
  store("data.csv", data.table);
  const json found =
      result("fit", unit_interval,
             equations({{"u", "-k*u_xx = f"}}) + on("s.left", {"u = 0"}) + on("s.right", {"u = g"}) +
                 with_data + "[unknown]\nk = 1\nf = -1\nidle = 3\ng = 0");
  for (const std::string name : {"k", "f", "idle"})
    BOOST_TEST(found["fit"][name]["value"].is_null(), name);
  BOOST_TEST(std::abs(found["fit"]["g"]["value"].get<double>()) < 4 * found["fit"]["g"]["std"].get<double>());
  check_mentions(warnings_of(found),
                 {"do not determine k: a change in f", "idle: near 3 it does not change"});
}

BOOST_AUTO_TEST_CASE(an_unknown_may_move_an_interface) {
  // The flux is 1 / (a + (1 - a) / 4), for a = 0.3.
  std::string table = "x,u\n";
  for (const double x : {0.1, 0.2, 0.6, 0.9})
    table += fmt::format("{},{}\n", x, (std::min(x, 0.3) + std::max(0.0, x - 0.3) / 4) / 0.475);
  store("data.csv", table);
  const json found = result("fit", unit_interval,
                            equations({{"u", "div(if(x < a, 1, 4)*grad(u)) = 0"}}) + on("all", {"u = x"}) +
                                with_data + "[unknown]\na = 0.5");
  BOOST_TEST(found["fit"]["a"]["value"].get<double>() == 0.3, tolerance(1e-4));
}

BOOST_AUTO_TEST_CASE(with_time_and_with_data_for_one_field_of_two) {
  std::string table = "t,a\n";
  for (int k = 1; k <= 12; ++k)
    table += fmt::format("{},{}\n", k / 4.0, 0.5 * std::cos(2 * k / 4.0));
  store("data.csv", table);
  const json odes = result("fit", "",
                           "time = [0, 3]\n" + equations({{"a", "a_t = b"}, {"b", "b_t = -w^2*a"}}) +
                               with_data + "[initial]\na = 'a0'\nb = 0\n[unknown]\nw = 1.7\na0 = 1");
  BOOST_TEST(odes["fit"]["w"]["value"].get<double>() == 2, tolerance(1e-4));
  BOOST_TEST(odes["fit"]["a0"]["value"].get<double>() == 0.5, tolerance(1e-4));
  check_mentions(warnings_of(odes), {"data for a only"});

  store("data.csv",
        fmt::format("x,t,u\n0.5,1,{}\n0.5,0.5,{}\n", std::exp(-0.1 * pi * pi), std::exp(-0.05 * pi * pi)));
  const json heat = result("fit", unit_interval,
                           "time = [0, 1]\n" + rod("u_t = k*u_xx", "k = 1") + "[initial]\nu = 'sin(pi*x)'");
  BOOST_TEST(heat["fit"]["k"]["value"].get<double>() == 0.1, tolerance(1e-4));
}

BOOST_AUTO_TEST_CASE(verify_tells_the_two_questions_apart) {
  const Parabola data(5);
  store("data.csv", data.table);
  // The network solves the equation for k = 1, to 0.01 x, and has learned that value.
  const std::string network = store_weights("n.safetensors", {{"0.weight", {{0.01}}}, {"log_k", {{0}}}});
  const std::string text = rod("-exp(c)*u_xx = 2", "c = 5") + R"([network]
      activation = "tanh"
      outputs = { u = "x*(1 - x) + out[0]" }
      scalars = { c = "log_k" })";
  const json found = result("verify", unit_interval, text, network);
  BOOST_TEST(found["errors"]["u"]["c0"]["value"].get<double>() == 0.01, tolerance(1e-6));
  BOOST_TEST(found["fit"]["c"]["learned"].get<double>() == 0);
  BOOST_TEST(found["fit"]["c"]["deviation"].get<double>() ==
                 std::log(data.slope) * data.slope / data.standard_error,
             tolerance(1e-3));
  BOOST_TEST(
      result("verify", unit_interval, text, network + " --set c=0.5")["fit"]["c"]["learned"].get<double>() ==
      0.5);
}

BOOST_AUTO_TEST_CASE(what_cannot_be_fitted_is_refused) {
  store("data.csv", Parabola(6).table);
  const std::string plain = equations({{"u", "u_xx = 1"}});
  check_mentions(run("fit", unit_interval, plain).err, {"nothing to fit"});
  check_mentions(run("fit", unit_interval, plain + "[unknown]\nk = 1").err, {"no data"});
  check_mentions(run("fit", unit_interval, rod("k*u_xx = 1", "k = 'x'")).err, {"one constant"});
  check_mentions(warnings_of(result("solve", unit_interval, rod("k*u_xx = 1", "k = 1"))),
                 {"keeps its starting value"});
}

BOOST_AUTO_TEST_CASE(the_example_has_the_fit_of_its_closed_form) {
  const json found =
      run_program("verify examples/inverse/problem.toml examples/inverse/network.pt --json").json();
  // SciPy's curve_fit.
  BOOST_TEST(found["fit"]["k"]["value"].get<double>() == 0.2060448, tolerance(1e-4));
  BOOST_TEST(found["fit"]["k"]["std"].get<double>() == 0.002112, tolerance(1e-2));
}

BOOST_AUTO_TEST_CASE(an_offset_in_a_constant_changes_nothing) {
  // The slope is exp(c - offset), so c has the relative error of the slope as its own.
  const Parabola data(5);
  store("data.csv", data.table);
  for (const double offset : {0.0, 300.0, 2000.0}) {
    const json c = result(
        "fit", unit_interval,
        rod(fmt::format("-u_xx = 2*exp(c - {})", offset), fmt::format("c = {}", offset + 0.1)))["fit"]["c"];
    BOOST_TEST(c["value"].get<double>() - offset == std::log(data.slope), tolerance(1e-4));
    BOOST_TEST(c["std"].get<double>() == data.standard_error / data.slope, tolerance(2e-3));
  }
}

BOOST_AUTO_TEST_CASE(exact_data_give_the_constant_within_its_uncertainty) {
  std::string table = "x,u\n";
  for (const double x : {0.1, 0.3, 0.5, 0.8})
    table += fmt::format("{},{}\n", x, x * (1 - x) / 0.37);
  store("data.csv", table);
  const json k = result("fit", unit_interval, rod("-k*u_xx = 2", "k = 1"))["fit"]["k"];
  BOOST_TEST(std::abs(k["value"].get<double>() - 0.37) <= k["uncertainty"].get<double>() + 1e-12);
  BOOST_TEST(k["uncertainty"].get<double>() < 1e-6);
}

BOOST_AUTO_TEST_CASE(a_stationary_start_asks_for_another) {
  store("data.csv", "x,u\n0.1,300.09\n0.3,300.21\n0.5,300.25\n");
  const json found =
      result("fit", unit_interval,
             equations({{"u", "-u_xx = 2*m^2"}}) + on("all", {"u = 300"}) + with_data + "[unknown]\nm = 0");
  check_mentions(warnings_of(found), {"near 0 it does not change", "of their variation"});
}

BOOST_AUTO_TEST_SUITE_END()
