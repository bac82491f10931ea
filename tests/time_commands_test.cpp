// Each command and the library on a problem with time.

#include "program.h"
#include "time_problems.h"

#include <pinncheck/pinncheck.h>

using namespace pinncheck;
using namespace pinncheck::testing;
using nlohmann::json;

namespace {

/// A problem in a folder of its own. A formula stands in for the network.
class Case {
public:
  Case(TimeProblem problem, const std::string& formula) {
    const std::string example = problem.shape.empty() ? "pendulum" : "burgers";
    network_ = " examples/" + (problem.shape.starts_with("rect") ? "heat" : example) + "/network.onnx ";
    problem.more += fmt::format("\n[network]\noutputs = {{ u = '{} + 0*out[0]' }}\n", formula);
    problem_ = store("problem.toml", problem.text());
  }

  std::string store(const std::string& name, const std::string& text) {
    return folder_.store(name, text).string();
  }
  [[nodiscard]] std::filesystem::path out() const { return folder_.path() / "out"; }

  /// `more` follows the network, or takes its place.
  [[nodiscard]] json run(const std::string& command, const std::string& more = "", int status = 0) const {
    return run_alone(command, network_ + more, status);
  }
  [[nodiscard]] json run_alone(const std::string& command, const std::string& more, int status = 0) const {
    const Run result = run_program(fmt::format("{} {} {} --json", command, problem_, more));
    BOOST_REQUIRE_MESSAGE(result.status == status,
                          command << " " << more << ": " << result.status << ", " << result.err);
    return result.json();
  }

private:
  TemporaryFolder folder_;
  std::string problem_;
  std::string network_;
};

/// Its error is 0.2 t x.
Case drifting(const std::string& more = "") {
  TimeProblem problem = heat_problem();
  problem.more = more;
  return {problem, fmt::format("{} + 0.2*t*x", cooling_sine)};
}

double number(const json& result, const std::string& path) {
  return result.at(json::json_pointer(path));
}

void check_encloses(const json& bounds, double exact) {
  BOOST_TEST((number(bounds, "/lower") <= exact && exact <= number(bounds, "/upper") &&
              number(bounds, "/upper") < 1.03 * exact),
             bounds << " for " << exact);
}

} // namespace

BOOST_AUTO_TEST_SUITE(time_commands_test)

BOOST_AUTO_TEST_CASE(verify_takes_its_options) {
  const Case test = drifting();
  const json found = test.run("verify", "--times 3 --require l2_max.value=0.12 --out " + test.out().string());
  BOOST_REQUIRE(found.at("history").size() == 3);
  BOOST_CHECK_CLOSE(number(found, "/history/1/errors/u/l2/value"), 0.1 / std::sqrt(3), 0.1);
  BOOST_CHECK_CLOSE(number(found, "/first_passes/u/ten_percent"), 0.5 * std::sqrt(1.5), 0.1);
  check_mentions(read_file(test.out() / "fields.pvd", ""),
                 {R"(timestep="0.5" part="0" file="fields-0001.vtu")"});
  check_mentions(read_file(test.out() / "report.html", ""), {"Error against time", "u, residual"});

  // The frames of an earlier run do not stay.
  static_cast<void>(test.run("verify", "--times 2 --require c0.value=0.19 --out " + test.out().string(), 1));
  BOOST_TEST((exists(test.out() / "fields-0001.vtu") && !exists(test.out() / "fields-0002.vtu")));
  BOOST_CHECK_CLOSE(number(test.run("verify", "--within 't < 0.5 and x < 0.5'"), "/errors/u/l2/value"),
                    0.2 / 24, 0.5);
  static_cast<void>(test.run("verify", "--times 1", 2));
  check_mentions(test.run("verify", "--set t=0.5", 2).at("error"), {"--within"});
}

BOOST_AUTO_TEST_CASE(exact_is_checked_and_used) {
  const json found = drifting(fmt::format("exact = {{ u = '{}' }}", cooling_sine)).run("verify");
  BOOST_CHECK_CLOSE(number(found, "/errors/u/l2/value"), 0.2 / 3, 0.1);
  BOOST_TEST(found.at("reference").at("dofs").is_null());
  static_cast<void>(drifting(fmt::format("exact = {{ u = '2*{}' }}", cooling_sine)).run("verify", "", 2));
}

BOOST_AUTO_TEST_CASE(a_sweep_ranks_odes) {
  TimeProblem problem = ode("u_t = k", "u = 0", "0, 1");
  problem.more = "define = { k = 1 }";
  const json found = Case(problem, "t").run("verify", "--sweep k=2:4:2");
  BOOST_CHECK_CLOSE(number(found, "/runs/1/errors/u/c0/value"), 3.0, 0.1);
  BOOST_TEST(!found.at("runs").at(0).contains("boundary"));
}

BOOST_AUTO_TEST_CASE(tables_have_a_column_of_times) {
  Case test = drifting();
  const double at_point = std::exp(-pi * pi / 10);
  const std::string table =
      test.store("table.csv", fmt::format("t,x,u\n0.1,0.5,{}\n0,0.5,1\n", at_point + 0.01));
  BOOST_CHECK_CLOSE(number(test.run_alone("verify", table), "/sampled/u/max/value"), 0.01, 1);
  BOOST_CHECK_CLOSE(number(test.run_alone("solve", "--at " + table), "/values/0/0"), at_point, 1e-3);
  static_cast<void>(test.run("verify", "--confirm " + table));
  const json late = test.run_alone("solve", "--at " + test.store("late.csv", "0.5,1.5\n"));
  BOOST_TEST(late.at("values").at(0).is_null());
  check_mentions(late.at("warnings").dump(), {"1 of the 1 points lie outside"});
}

BOOST_AUTO_TEST_CASE(a_solution_that_ends_early_has_status_three) {
  Case test(ode("u_t = u^2", "u = 1", "0, 2"), "1");
  const json found = test.run("verify", "--require c0.value=1000", 3);
  BOOST_TEST(found.at("requirements").at(0).at("result") == "undecided");
  BOOST_CHECK_CLOSE(number(found, "/errors/u/c0/value"), 1 / (1 - number(found, "/time/trusted_until")) - 1,
                    0.2);
  static_cast<void>(test.run("verify", "--require c0.value=1", 1));
  const json values =
      test.run_alone("solve", "--at " + test.store("times.csv", "t\n0.5\n1.5\n"), 3).at("values");
  BOOST_CHECK_CLOSE(number(values, "/0/0"), 2.0, 1e-3);
  BOOST_TEST(values.at(1).at(0).is_null());
}

BOOST_AUTO_TEST_CASE(swapped_inputs_are_pointed_out) {
  TemporaryFolder folder;
  const std::string text =
      read_file(PROJECT_FOLDER "/examples/burgers/problem.toml", "") + "[network]\ninputs = ['t', 'x']\n";
  const Run run = run_program(
      fmt::format("verify {} examples/burgers/network.onnx", folder.store("swapped.toml", text).string()));
  check_mentions(run.err, {"swapped", R"(inputs = ["x", "t"])"});
}

BOOST_AUTO_TEST_CASE(two_ranks_give_the_same_errors) {
  for (const std::string name : {"burgers", "heat", "pendulum"}) {
    const json one = run_program("verify --json " + example(name)).json();
    const json two = run_program("verify --json " + example(name), 2).json();
    for (const std::string norm : {"l2", "c0"})
      BOOST_CHECK_CLOSE(number(one["errors"].front()[norm], "/value"),
                        number(two["errors"].front()[norm], "/value"), 0.05);
    BOOST_CHECK_CLOSE(number(one, "/residual/l2"), number(two, "/residual/l2"), 0.05);
  }
}

BOOST_AUTO_TEST_CASE(certify_encloses_three_residuals) {
  // The residual is a pulse in time that sampling would miss.
  const Case pulse(heat_problem(), fmt::format("{} + 0.3 + 1e-6*x*(1 + tanh(1e7*(t - 0.37)))", cooling_sine));
  json found = pulse.run("certify", "--require initial_sup=0.31");
  check_encloses(found.at("residual_sup"), 10);
  check_encloses(found.at("boundary_sup"), 0.3 + 2e-6);
  check_encloses(found.at("initial_sup"), 0.3);
  check_encloses(found.at("c0_error"), 0.3 + 2e-6);

  const TimeProblem wave{.equations = "u = 'u_tt = laplacian(u)'",
                         .initial = "u = 0, u_t = 0",
                         .conditions = "'u = 0'",
                         .shape = "rectangle([0, 0], [1, 2])",
                         .time = "1, 3"};
  found = Case(wave, "x*y*t^3").run("certify");
  check_encloses(found.at("residual_sup"), 36);
  check_encloses(found.at("boundary_sup"), 54);
  check_encloses(found.at("initial_sup"), std::hypot(2, 6));
  check_encloses(Case(ode("u_t = 0", "u = 0", "0, 2"), "if(t < 1, t^2, t)").run("certify").at("residual_sup"),
                 2);
}

BOOST_AUTO_TEST_CASE(a_kink_at_the_start_counts_from_the_right) {
  const Case test(ode("u_tt = 0", "u = 0, u_t = 0", "0, 1"), "max(0, t)");
  BOOST_TEST(number(test.run("certify", "--time-limit 1"), "/initial_sup/upper") >= 1);
  BOOST_TEST(number(test.run("verify"), "/initial/max") == 1);
}

BOOST_AUTO_TEST_CASE(certify_refuses_four_variables) {
  TimeProblem problem = heat_problem();
  problem.shape = "box([0, 0, 0], [1, 1, 1])";
  problem.equations = "u = 'u_t = laplacian(u)'";
  check_mentions(Case(problem, "t").run("certify", "", 2).at("error"), {"two dimensions plus time"});
}

BOOST_AUTO_TEST_CASE(stability_has_an_initial_term) {
  // The residuals are 2 t inside, t^2 + 0.5 on the boundary, and 0.5 at the start.
  const json found = Case({"u = 'u_t = u_xx'", "u = 0", "'u = 0'"}, "t^2 + 0.5").run("stability");
  BOOST_CHECK_CLOSE(number(found, "/loss/initial/mean"), 0.25, 1e-9);
  BOOST_CHECK_CLOSE(number(found, "/loss/residual/mean"), 4 / 3.0, 12);
  BOOST_CHECK_CLOSE(number(found, "/concentration/initial_sup"), 0.5, 2.1);
  // The first square has the variance 64/45. These are the moments of the second.
  const double mean = 1 / 5.0 + 1 / 3.0 + 1 / 4.0;
  const double mean_square = 1 / 9.0 + 2 / 7.0 + 3 / 10.0 + 1 / 6.0 + 1 / 16.0;
  BOOST_CHECK_CLOSE(number(found, "/concentration/spread/2/std"),
                    std::sqrt(64 / 45.0 / 1000 + (mean_square - mean * mean) / 200), 0.5);
  BOOST_TEST((found.at("chain").is_null() && found.at("generalization").at("c0_bound").is_null()));
}

BOOST_AUTO_TEST_CASE(train_fits_the_initial_values) {
  TemporaryFolder folder;
  const std::string problem = folder.store("decay.toml", ode("u_t = -u", "u = 2", "0, 1").text()).string();
  const std::string network = (folder.path() / "decay.onnx").string();
  BOOST_REQUIRE(
      run_program(fmt::format("train {} -o {} --widths 6 --points 50 --initial-weight 2", problem, network))
          .status == 0);
  const json found =
      run_program(fmt::format("eval {} --json --at {}", network, folder.store("end.csv", "1\n").string()))
          .json();
  BOOST_CHECK_CLOSE(number(found, "/values/0/0"), 2 / std::numbers::e, 0.01);
}

BOOST_AUTO_TEST_CASE(coercivity_is_that_of_one_instant) {
  TimeProblem problem = heat_problem();
  problem.equations = "u = '(1 + t)*u_xx = u_t'";
  const Case linear(problem, "0");
  BOOST_CHECK_CLOSE(number(linear.run_alone("coercivity", "--norm l2"), "/alpha/estimate"), pi * pi, 1e-3);
  BOOST_CHECK_CLOSE(number(linear.run_alone("coercivity", "--norm l2 --set t=0.5"), "/alpha/estimate"),
                    1.5 * pi * pi, 1e-3);
  BOOST_CHECK_CLOSE(
      number(linear.run_alone("coercivity", "--norm l2 --sweep t=0:1:2"), "/runs/1/alpha/estimate"),
      2 * pi * pi, 1e-3);
  static_cast<void>(linear.run_alone("coercivity", "--set t=2", 2));
  // The solution is 1 / (1 + t), and the linearised operator -v'' + 2 u v.
  const Case nonlinear({"u = 'u_t = u_xx - u^2'", "u = 1"}, "0");
  BOOST_CHECK_CLOSE(number(nonlinear.run_alone("coercivity", "--norm l2"), "/alpha/estimate"), 2.0, 0.05);
  BOOST_CHECK_CLOSE(number(nonlinear.run_alone("coercivity", "--norm l2 --set t=1"), "/alpha/estimate"), 1.0,
                    0.05);
}

BOOST_AUTO_TEST_CASE(init_writes_a_problem_that_runs) {
  const TemporaryFolder folder;
  const std::string file = (folder.path() / "new.toml").string();
  BOOST_REQUIRE(run_program("init --time " + file).status == 0);
  BOOST_TEST(number(run_program("solve --json " + file).json(), "/reference/error_estimate") < 1e-5);
}

BOOST_AUTO_TEST_CASE(a_reference_serves_later_networks_with_or_without_its_steps) {
  const Problem problem = Problem::parse(ode("u_t = cos(t)", "u = 0", "0, 10").text());
  BOOST_TEST((problem.has_time() && problem.dim() == 0));
  const auto sine = [](double offset) {
    return Network::from_layers({{1, 1, {1}, {0}}, {1, 1, {1}, {offset}}}, "sin");
  };
  for (const double max_kept_bytes : {0.0, 1e9}) {
    Reference reference(problem, {.n_times = 5, .max_kept_bytes = max_kept_bytes});
    reference.refine_for({sine(1e-6)});
    check_error(error_in(reference.verify(sine(1e-3)), Norm::c0), 1e-3);
    BOOST_CHECK_CLOSE(reference.evaluate({2.0}).values.at(0), std::sin(2.0), 1e-6);
    BOOST_CHECK_THROW(static_cast<void>(reference.evaluate({11.0})), InputError);
  }
}

BOOST_AUTO_TEST_SUITE_END()
