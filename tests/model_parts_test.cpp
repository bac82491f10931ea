// Models of several networks, and outputs that stand for definitions. Each network is one linear layer.

#include "problem_folder.h"

using namespace pinncheck;
using namespace pinncheck::testing;
using boost::test_tools::tolerance;
using nlohmann::json;

BOOST_FIXTURE_TEST_SUITE(model_parts_test, ProblemFolder)

/// Its solution is x.
std::string ramp(const std::string& network) {
  return equations({{"u", "-div(k*grad(u)) = 0"}}) + on("all", {"u = x"}) +
         "[define]\nk = 1\n[network]\nactivation = 'tanh'\n" + network + "\n";
}

void check_value(const json& figure, double exact) {
  BOOST_TEST(figure.get<double>() == exact, tolerance(1e-4));
}

BOOST_AUTO_TEST_CASE(regions_have_a_broken_norm_and_two_jumps) {
  const std::string first = store_weights("a.safetensors", {{"0.weight", {{1, 0}}}});
  store_weights("b.safetensors", {{"0.weight", {{1.1}}}});
  const std::string both =
      store_weights("both.safetensors", {{"net1.0.weight", {{1, 0}}}, {"net10.0.weight", {{1.1}}}});
  const std::vector<std::pair<std::string, std::string>> ways{
      {"a = 'a.safetensors', b = { file = 'b.safetensors', inputs = 'x' }", ""},
      {"a = 'a.safetensors', b = { file = 'b.safetensors', inputs = 'x' }",
       std::filesystem::path(first).parent_path()},
      {"a = { prefix = 'net1' }, b = { prefix = 'net10.', inputs = 'x' }", both}};
  for (const auto& [parts, argument] : ways) {
    const json found = result("verify", unit_square,
                              ramp("parts = { " + parts + " }\noutputs = { u = 'if(x < 0.3, a[0], b[0])' }"),
                              argument + " --require h1_broken.value=0.2");
    BOOST_TEST(found["errors"]["u"]["h1"]["value"].is_null());
    check_value(found["errors"]["u"]["h1_semi_broken"]["value"], 0.1 * std::sqrt(0.7));
    check_value(found["interfaces"][0]["l2"], 0.1);
    check_value(found["value_jumps"][0]["l2"], 0.03);
  }
  check_mentions(
      run("verify", unit_square, ramp("parts = { a = 'a.safetensors' }\noutputs = { u = 'a[0]' }"), first)
          .err,
      {"does not use this network"});
  check_mentions(run("verify", unit_square, ramp("parts = { u = { prefix = 'net2' } }"), both).err,
                 {"no tensor's name starts"});
  check_mentions(run("verify", unit_square, ramp("")).err, {"there is no network"});
}

BOOST_AUTO_TEST_CASE(windows_of_time_have_a_jump) {
  store_weights("early.safetensors", {{"0.weight", {{1, 0}}}});
  store_weights("late.safetensors", {{"0.weight", {{1.3, 0}}}});
  const json found =
      result("verify", unit_interval,
             "time = [0, 1]\n" + equations({{"u", "u_t = u_xx"}}) + on("all", {"u = x"}) + R"toml([initial]
      u = "x"
      [network]
      activation = "tanh"
      parts = { early = "early.safetensors", late = "late.safetensors" }
      outputs = { u = "if(t < 0.25, early[0], late[0])" })toml");
  check_value(found["errors"]["u"]["l2"]["value"], 0.15);
  check_value(found["value_jumps"][0]["l2"], 0.3 / std::sqrt(3));
  check_value(found["value_jumps"][0]["max"], 0.3);
}

BOOST_AUTO_TEST_CASE(each_field_may_have_its_network) {
  store_weights("a.safetensors", {{"0.weight", {{1.5}}}});
  store_weights("b.safetensors", {{"0.weight", {{2.25}}}});
  const json found =
      result("verify", unit_interval,
             equations({{"a", "a_xx = 0"}, {"b", "b_xx = 0"}}) + on("all", {"a = x", "b = 2*x"}) +
                 "[network]\nactivation = 'tanh'\nparts = { b = 'b.safetensors', a = 'a.safetensors' }");
  check_value(found["errors"]["a"]["c0"]["value"], 0.5);
  check_value(found["errors"]["b"]["c0"]["value"], 0.25);
}

BOOST_AUTO_TEST_CASE(an_own_coefficient_has_residuals_and_a_reference_of_its_own) {
  // u = x and k = 1 + x. With that k, the solution is log2(1 + x).
  const std::string network = store_weights("n.safetensors", {{"0.weight", {{1}, {1}}}});
  const std::string text =
      ramp("outputs = { u = 'out[0]', k = '1 + out[1]' }") +
      "[quantities]\nq = 'k*u_x'\n[functionals]\nheat = { integral = 'k*u_x', on = 's.right' }";
  const json typed = result("verify", unit_interval, text, network);
  BOOST_TEST(typed["residual"]["max"].get<double>() == 0);
  check_value(typed["own_residuals"]["equations"]["u"]["l2"], 1);
  check_value(typed["errors"]["q_own"]["l2"]["value"], 1 / std::sqrt(3));
  check_value(typed["functionals"]["heat_own"]["error"], 1);

  const json learned = result("verify", unit_interval, text, network + " --learned k");
  const double worst = 1 / std::numbers::ln2 - 1;
  check_value(learned["errors"]["u"]["c0"]["value"], std::log2(1 + worst) - worst);
  check_value(learned["functionals"]["heat"]["reference"], 1 / std::numbers::ln2);
  check_value(learned["residual"]["l2"], 1);
  check_mentions(run("verify", unit_interval, text, network + " --learned u").err, {"no such output"});
}

BOOST_AUTO_TEST_CASE(an_own_stress_has_its_traction_and_its_law) {
  const std::string text = equations({{"u", "div(S) = 0"}}) + on("s.left", {"u = 0"}) +
                           on("s.right", {"dot(S, n) = 2"}) +
                           "[define]\nS = '2*grad(u)'\n[network]\nactivation = 'tanh'\noutputs = { u = "
                           "'out[0]', S = '2 + out[1]' }";
  const json own = result("verify", unit_interval, text,
                          store_weights("n.safetensors", {{"0.weight", {{1}, {0.5}}}}))["own_residuals"];
  check_value(own["equations"]["u"]["max"], 0.5);
  check_value(own["equations"]["S"]["l2"], 0.5 / std::sqrt(3));
  check_value(own["boundary"][0]["max"], 0.5);
}

BOOST_AUTO_TEST_CASE(an_eigenfunction_gets_a_hint) {
  const auto string = on_shape(unit_interval, equations({{"u", "-u_xx = 9.8*u"}}) + on("all", {"u = 0"}));
  BOOST_TEST(
      mentions(verification_of(string, {"sin(pi*x)"}).warnings, "eigenvalue problems are out of scope"));
}

BOOST_AUTO_TEST_SUITE_END()
