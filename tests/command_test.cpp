#include "fixtures.h"
#include "program.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(command_test)

using nlohmann::json;

json result_of(const std::string& arguments, int ranks = 1) {
  const Run run = run_program(arguments + " --json", ranks);
  BOOST_REQUIRE_MESSAGE(run.status == 0, arguments << ": " << run.err);
  return run.json();
}

BOOST_AUTO_TEST_CASE(the_examples_have_their_true_errors) {
  const json known = json::parse(read_file(PROJECT_FOLDER "/examples/true_errors.json", ""));
  BOOST_REQUIRE(!known.empty());
  for (const auto& [name, expected] : known.items())
    BOOST_TEST_CONTEXT(name) {
      const json found = result_of("verify " + example(name));
      BOOST_REQUIRE(!expected.at("errors").empty());
      for (const auto& [field, norms] : expected["errors"].items())
        for (const auto& [norm, value] : norms.items()) {
          const json& error = found.at("errors").at(field).at(norm);
          BOOST_TEST(error.at("value").is_null() == value.is_null());
          if (!value.is_null())
            check_error(
                NormError{error["value"], error["uncertainty"].get<double>() +
                                              expected["tolerance"].get<double>() * value.get<double>()},
                value, norm == "h2" ? 0.025 : 0.0125);
        }
      for (const std::string group : {"residual", "boundary", "initial"}) {
        BOOST_REQUIRE(found.contains(group) == expected.contains(group));
        if (found.contains(group))
          for (const std::string key : {"l2", "max"})
            BOOST_CHECK_CLOSE(found[group][key].get<double>(), expected[group][key].get<double>(), 0.2);
      }
    }
}

BOOST_AUTO_TEST_CASE(two_ranks_give_the_same_result) {
  for (const std::string name : {"lshape", "poisson1d", "kovasznay", "maxwell"}) {
    const json one = result_of("verify " + example(name));
    const json two = result_of("verify " + example(name), 2);
    BOOST_TEST(one["reference"].at("dofs").get<long long>() == two["reference"].at("dofs").get<long long>());
    BOOST_CHECK_CLOSE(one["boundary"]["l2"].get<double>(), two["boundary"]["l2"].get<double>(), 1e-6);
    for (const std::string norm : {"l2", "h1", "c0"})
      BOOST_CHECK_CLOSE(one["errors"].front()[norm]["value"].get<double>(),
                        two["errors"].front()[norm]["value"].get<double>(), 1e-4);
  }
  const Run bad = run_program("verify examples/lshape/problem.toml absent.onnx", 2);
  BOOST_TEST(bad.status == 2);
  // The error is printed, and by one rank only.
  BOOST_REQUIRE(bad.err.find("absent.onnx") != std::string::npos);
  BOOST_TEST(bad.err.find("absent.onnx") == bad.err.rfind("absent.onnx"));
}

BOOST_AUTO_TEST_CASE(solve_is_right_on_every_stored_mesh) {
  TemporaryFolder folder;
  const auto problem =
      folder.store("p.toml", scalar_problem("-laplacian(u) = 4*s", {{"all", "u = s"}}, "s = 'cos(2*x)'"));
  for (const std::string mesh : {"interval", "square", "lshape", "disk", "notched", "cube", "fichera"}) {
    const json found =
        result_of(fmt::format("solve {} --mesh meshes/{}.msh --tolerance 1e-3 --at {}", problem.string(),
                              mesh, folder.store("x.csv", "0.3,0.0,0.0\n").string()));
    BOOST_CHECK_CLOSE(found["values"][0][0].get<double>(), std::cos(0.6), 0.1);
    BOOST_TEST(found["reference"]["error_estimate"].get<double>() <= 1e-3);
  }
}

BOOST_AUTO_TEST_CASE(the_examples_without_a_network_are_solved) {
  TemporaryFolder folder;
  const json hot = result_of("solve examples/quasilinear/problem.toml --at " +
                             folder.store("x.csv", "0.0,0.0\n").string());
  BOOST_CHECK_CLOSE(hot["values"][0][0].get<double>(), std::sqrt(3) - 1, 0.01);
  // What flows in must pass below the notch.
  std::string points;
  for (const double t : gauss(30).nodes)
    points += fmt::format("1.0,{}\n", 0.6 * t);
  const json flow = result_of("solve examples/stokes/problem.toml --tolerance 1e-2 --at " +
                              folder.store("x.csv", points).string());
  double passed = 0;
  for (int q = 0; q < 30; ++q)
    passed += 0.6 * gauss(30).weights[q] * flow["values"][q][0].get<double>();
  BOOST_CHECK_CLOSE(passed, 2.0 / 3, 0.1);
}

BOOST_AUTO_TEST_CASE(requirements_set_the_exit_status) {
  const double value = result_of("verify " + example("overfit"))["errors"]["u"]["l2"]["value"];
  const std::vector<std::pair<std::string, int>> cases{
      {"l2.relative=0.7", 0}, {"u.h1-semi.value=1e3", 0},
      {"l2.relative=0.5", 1}, {fmt::format("l2.value={}", value), 3},
      {"l3.value=1", 2},      {"v.l2.value=1", 2},
      {"l2.value", 2}};
  for (const auto& [requirement, status] : cases)
    BOOST_TEST(run_program("verify --require " + requirement + " " + example("overfit")).status == status,
               requirement);
  BOOST_TEST(run_program("verify --require h2.value=1 " + example("two-materials")).status == 3);
}

BOOST_AUTO_TEST_CASE(without_a_reference_the_residuals_remain) {
  const Run run = run_program("verify --json --set lam=10 " + example("bratu"));
  BOOST_TEST(run.status == 3);
  BOOST_TEST(run.json().at("errors").at("u").at("l2").at("value").is_null());
  BOOST_TEST(run.json()["residual"]["l2"].get<double>() > 8);
}

BOOST_AUTO_TEST_CASE(files_are_written_whole_or_not_at_all) {
  TemporaryFolder folder;
  const auto out = folder.path() / "new" / "results";
  BOOST_TEST(run_program("verify examples/lshape/problem.toml absent.onnx --out " + out.string()).status ==
             2);
  BOOST_TEST(!std::filesystem::exists(out));
  const json printed = result_of("verify " + example("elasticity") + " --out " + out.string());
  BOOST_TEST(json::parse(read_file(out / "result.json", "")) == printed);
  check_mentions(read_file(out / "fields.vtu", ""),
                 {"Name=\"u_error\" NumberOfComponents=\"3\"", "</VTKFile>"});
  check_mentions(
      run_program("solve examples/lshape/problem.toml --out " + (out / "result.json").string()).err,
      {"cannot write"});
}

BOOST_AUTO_TEST_CASE(bad_calls_exit_with_2) {
  for (const std::string arguments :
       {"", "verfy", "solve", "solve examples", "solve examples/bratu/problem.toml --set lamb=1",
        "solve examples/bratu/problem.toml --tolerance 0", "solve examples/bratu/network.onnx"}) {
    const Run run = run_program(arguments + " --json");
    BOOST_TEST(run.status == 2, arguments);
    BOOST_TEST(run.json().contains("error"));
  }
  check_mentions(run_program("--help").out, {"Examples:", "verify"});
}

BOOST_AUTO_TEST_SUITE_END()
