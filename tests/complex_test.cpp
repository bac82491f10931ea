// Complex fields in each command, against closed forms.

#include "stated_forms.h"

#include <complex>
#include <filesystem>

using namespace pinncheck;
using namespace pinncheck::testing;
using nlohmann::json;
using Complex = std::complex<double>;

BOOST_FIXTURE_TEST_SUITE(complex_test, ProblemFolder)

constexpr Complex i{0, 1};

std::string complex_equation(const std::string& equation) {
  return "fields = { u = 'complex' }\nequations = { u = '" + equation + "' }\n";
}

std::string complex_form(const std::string& integrand) {
  return "fields = { u = 'complex' }\n" + form(integrand);
}

/// Its solution is exp(3 i x).
std::string outgoing_wave() {
  return complex_equation("-u_xx - 9*u = 0") + on("s.left", {"u = 1"}) + on("s.right", {"u_x - 3j*u = 0"});
}

void check_value(const json& found, Complex exact, double error) {
  BOOST_TEST(std::abs(Complex(found[0], found[1]) - exact) <= error, found << " should be " << exact);
}

BOOST_AUTO_TEST_CASE(functions_agree_with_the_standard_librarys) {
  std::mt19937 random(5);
  std::uniform_real_distribution part(-2.0, 2.0);
  for (int draw = 0; draw < 8; ++draw) {
    const Complex a(part(random), part(random));
    const Complex b(part(random), part(random));
    const forms::Formulation formulation = problem_of(
        complex_equation("-u_xx + u = 0") + fmt::format("[define]\na = '{} + {}*1j'\nb = '{} + {}*1j'",
                                                        a.real(), a.imag(), b.real(), b.imag()),
        box_mesh(Cells::lines, 1));
    const std::vector<std::pair<std::string, Complex>> cases{
        {"a*b - a/b", a * b - a / b},
        {"exp(a) + log(b)", std::exp(a) + std::log(b)},
        {"sqrt(a) + b^3 + a^b", std::sqrt(a) + b * b * b + std::pow(a, b)},
        {"sin(a) + cos(b) + tan(a)", std::sin(a) + std::cos(b) + std::tan(a)},
        {"sinh(a) + cosh(b) + tanh(b)", std::sinh(a) + std::cosh(b) + std::tanh(b)},
        {"abs(a) + 2j*arg(b) + conj(a)*real(b) + imag(a)",
         std::abs(a) + 2.0 * i * std::arg(b) + std::conj(a) * b.real() + a.imag()},
        {"tanh(400 + a) + tan(400j + b)", 1.0 + i},
        {"sqrt(-4 + 0j) + log(1j*1j) + 1j*sqrt(abs(3j))", (2 + pi + std::sqrt(3)) * i},
        {"dot([a, b], [b, 1])", a * b + b}};
    for (const auto& [text, exact] : cases) {
      const Exprs parts = formulas(formulation, {text}).components;
      check_value(json::array({parts[0].value(), parts[1].value()}), exact, 1e-12 * (1 + std::abs(exact)));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_wave_is_solved_in_strong_and_in_weak_form) {
  const std::string at = "--at " + store("at.csv", "0.7");
  check_value(result("solve", unit_interval, outgoing_wave(), at)["values"][0], std::exp(2.1 * i), 1e-4);
  const std::string weak = complex_form("dot(grad(u), grad(test(u))) - 9*u*test(u)") +
                           on("s.left", {"u = 1"}) + form_on("s.right", "-3j*u*test(u)");
  check_value(result("solve", unit_interval, weak, at)["values"][0], std::exp(2.1 * i), 1e-4);
}

BOOST_AUTO_TEST_CASE(schroedingers_equation_turns_the_phase) {
  // The modulus stays 1, so the nonlinear term adds 1 to the frequency.
  const std::string text = "time = [0, 0.5]\nperiodic = [['s.left', 's.right']]\n" +
                           complex_equation("1j*u_t + u_xx - abs(u)^2*u = 0") + "[initial]\nu = 'exp(1j*x)'";
  check_value(
      result("solve", "interval(0, 2*pi)", text, "--at " + store("at.csv", "x,t\n2,0.5"))["values"][0],
      std::exp(i), 1e-4);
}

BOOST_AUTO_TEST_CASE(a_network_has_two_outputs_in_every_command) {
  // Its outputs are x and 2 x, so the modulus of the error is 0.01 sqrt(5) x.
  const std::string network = store_weights("n.safetensors", {{"0.weight", {{1}, {2}}}});
  const std::string text =
      outgoing_wave() +
      "[network]\nactivation = 'tanh'\noutputs = { u = 'exp(3j*x) + 0.01*(out[0] + 1j*out[1])' }\n" +
      "[norms]\nend = { boundary = 'abs(u)^2', on = 's.right' }";
  const double largest = 0.01 * std::sqrt(5);
  const std::string folder = std::filesystem::path(network).parent_path() / "report";
  const json found = result("verify", unit_interval, text, network + " --out " + folder);
  check_close(found["errors"]["u"]["l2"]["value"], largest / std::sqrt(3), 0.01);
  check_close(found["errors"]["u"]["c0"]["value"], largest, 0.01);
  check_close(found["norms"]["end"]["value"], largest, 0.01);
  check_close(found["residual"]["max"], 9 * largest, 1e-6);
  check_mentions(run_shell("grep Name= " + folder + "/fields.vtu").out, {"u_error_real", "u_error_imag"});

  const json proven = result("certify", unit_interval, text, network)["residual_sup"];
  BOOST_TEST((proven["lower"] <= 9 * largest * (1 + 1e-12) && proven["upper"] >= 9 * largest), proven);
  // The mean of 1000 random squares is good to a few percent.
  check_close(result("stability", unit_interval, text, network)["loss"]["residual"]["mean"],
              27 * largest * largest, 0.1);

  const std::string trained = std::filesystem::path(network).parent_path() / "trained.onnx";
  result("train", unit_interval, outgoing_wave(), "-o " + trained + " --widths 12,12 --steps 60");
  BOOST_TEST(result("verify", unit_interval, outgoing_wave(), trained)["errors"]["u"]["l2"]["relative"]
                 .get<double>() < 0.01);
}

BOOST_AUTO_TEST_CASE(tables_name_the_two_parts) {
  std::string table = "x,u_imag,Re(u)\n";
  for (const double x : {0.1, 0.4, 0.7, 0.9})
    table += fmt::format("{},{},{}\n", x, std::sin(3 * x), std::cos(3 * x));
  BOOST_TEST(result("verify", unit_interval, outgoing_wave(),
                    store("table.csv", table))["sampled"]["u"]["max"]["value"]
                 .get<double>() < 1e-4);
  for (const std::string header : {"x,imag,real", "x,u_abs,u_phase"})
    BOOST_TEST(
        run("verify", unit_interval, outgoing_wave(), store("other.csv", header + "\n0.5,1,1\n")).status == 2,
        header);
  const std::string inverse = complex_equation("-u_xx - k^2*u = 0") + on("s.left", {"u = 1"}) +
                              on("s.right", {"u_x - 1j*k*u = 0"}) +
                              "[unknown]\nk = 2.5\n[loss]\ndata = { file = 'table.csv' }";
  check_close(result("fit", unit_interval, inverse)["fit"]["k"]["value"], 3, 1e-3);
}

BOOST_AUTO_TEST_CASE(alpha_is_the_distance_of_the_numerical_range_from_zero) {
  // In l2 that is the ray of the points lambda + c, for lambda >= pi^2.
  for (const Complex c : {Complex(-30, -2), Complex(1, 5)}) {
    const json found =
        result("coercivity", unit_interval,
               complex_equation(fmt::format("-u_xx + ({} + {}*1j)*u = 0", c.real(), c.imag())) +
                   on("all", {"u = 0"}),
               "--norm l2");
    const Complex nearest(std::max(0.0, pi * pi + c.real()), c.imag());
    check_estimate(found["alpha"], std::abs(nearest));
    check_close(found["alpha"]["angle"], std::arg(nearest), 1e-3);
    check_value(found["numerical_range"]["nearest"], nearest, 1e-3 * std::abs(nearest));
  }
}

BOOST_AUTO_TEST_CASE(short_waves_close_the_numerical_range) {
  // In h1_semi it is the segment from 1 + c / pi^2 to 1, which no function attains.
  const Complex end = 1.0 - Complex(30, 2) / (pi * pi);
  const double distance = std::abs(end.imag()) / std::abs(end - 1.0);
  const std::string text =
      complex_form("dot(grad(u), grad(test(u))) - (30 + 2j)*u*test(u)") + on("all", {"u = 0"});
  const std::string folder = std::filesystem::path(store("marker", "")).parent_path() / "report";
  check_estimate(result("coercivity", unit_interval, text, "--norm h1_semi --out " + folder)["alpha"],
                 distance, 1e-3);
  check_mentions(run_shell("cat " + folder + "/report.html").out, {"umerical range"});
}

BOOST_AUTO_TEST_CASE(short_waves_in_one_direction_set_inf_sup) {
  // At x = 1 the symbol runs along the segment from 1 / s to s, for s = 1 + 3 i. No point of the range is
  // nearer to zero.
  const Complex s(1, 3);
  const json found =
      result("coercivity", unit_square,
             complex_form("u_x*test(u)_x/(1 + 3j*x^2) + (1 + 3j*x^2)*u_y*test(u)_y") + on("all", {"u = 0"}),
             "--norm h1_semi --max-unknowns 5000");
  check_close(found["inf_sup"], std::abs((s * s / std::norm(s)).imag()) / std::abs(s - 1.0 / s), 2e-3);
}

BOOST_AUTO_TEST_CASE(without_absorption_the_range_holds_zero) {
  const json found = result("coercivity", unit_interval,
                            complex_equation("-u_xx - 30*u = 0") + on("all", {"u = 0"}), "--norm l2");
  BOOST_TEST(found["coercive"] == false);
  BOOST_TEST(found["alpha"]["angle"].is_null());
  check_close(found["inf_sup"], 4 * pi * pi - 30, 1e-3);
}

BOOST_AUTO_TEST_CASE(one_space_has_a_numerical_range_too) {
  // On two cells the one function is the hat, with |v'|^2 = 12 |v|^2.
  const std::string mesh =
      store("two.inp", "*NODE\n1, 0\n2, 0.5\n3, 1\n*ELEMENT, TYPE=T2D2\n1, 1, 2\n2, 2, 3\n");
  const json found =
      result("coercivity", "",
             "mesh = '" + mesh + "'\n" + complex_equation("-u_xx + 5j*u = 0") + on("all", {"u = 0"}),
             "--norm l2 --discrete 1");
  check_close(found["alpha"]["discrete"], 13, 1e-8);
}

BOOST_AUTO_TEST_CASE(mistakes_name_their_mend) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {equations({{"u", "-u_xx + 1j*u = 0"}}), "complex"},
      {form("1j*u*test(u)"), "Declare its fields"},
      {complex_form("u*conj(test(u))"), "conjugated already"},
      {complex_equation("-u_xx + max(u, 0) = 0"), "real"},
      {complex_equation("-u_xx + u = 0") + "[norms]\nw = 'u^2'", "abs(u)^2"}};
  for (const auto& [text, words] : mistakes) {
    const Run refused = run("solve", unit_interval, text);
    BOOST_TEST(refused.status == 2, text);
    check_mentions(refused.err, {"problem.toml:", words});
  }
}

BOOST_AUTO_TEST_SUITE_END()
