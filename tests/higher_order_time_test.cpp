// Equations of order three and four with time, whole and split.

#include "evolution/collocation.h"
#include "problem/time.h"
#include "problem_folder.h"

using namespace pinncheck;
using namespace pinncheck::testing;
using nlohmann::json;

BOOST_FIXTURE_TEST_SUITE(higher_order_time_test, ProblemFolder)

/// Of the first field at the end, with cubic elements. The solution g is linear in time, so the steps add
/// nothing.
double error_with(const std::string& text, const mesh::Mesh& mesh) {
  const forms::Formulation formulation = problem_of("mesh = 'box.msh'\ntime = [0, 0.5]\n" + text, mesh);
  evolution::Semidiscretization system(
      formulation, std::make_unique<fem::Triangulation>(formulation.coarse_mesh(), formulation.form.blocks),
      3);
  const evolution::RadauMethod method(2);
  evolution::CollocationSolver solver(system, method);
  // It starts from zero, and so do the Dirichlet values.
  evolution::State state{Table(1, system.size()), Table(1, system.size())};
  if (system.time_order() == 2)
    state.rates = system.liftings({0.0}, 1);
  constexpr int n_steps = 4;
  std::optional<evolution::Collocation> solved;
  for (int k = 0; k < n_steps; ++k) {
    solved = solver.solve({0.5 * k / n_steps, 0.5 * (k + 1) / n_steps}, state,
                          {1e-12, std::vector(formulation.components(), 1.0)}, k == 0);
    BOOST_REQUIRE_MESSAGE(solved, solver.failure());
    state = solved.value().end;
  }
  problem::Ansatz exact = formulas(formulation, std::vector<std::string>(formulation.fields().size(), "g"));
  exact.components = problem::at_time(exact.components, 0.5);
  return l2_distance(formulation, solved.value().step.at(0.5), exact);
}

BOOST_AUTO_TEST_CASE(each_class_converges_in_space) {
  const std::string clamped = on("all", {"e = 0", "dot(grad(e), n) = 0"});
  const std::string of_first_order = "[initial]\nu = 0\n[define]\ne = 'u - g'\ng = 't*sin(1 + 3*x)'\n";
  // Quadratic in time, which two stages hold too.
  const std::string of_second_order =
      "[initial]\nu = 0\nu_t = 0\n[define]\ne = 'u - g'\ng = 't^2*sin(1 + 3*x)'\n";
  const std::map<std::string, std::string> classes{
      {"KdV", equations({{"u", "e_t + u*u_x - g*g_x + e_xxx = 0"}}) + on("all", {"e = 0"}) +
                  on("right", {"e_x = 0"}) + of_first_order},
      {"Kuramoto-Sivashinsky",
       equations({{"u", "e_t + u*u_x - g*g_x + e_xx + e_xxxx = 0"}}) + clamped + of_first_order},
      {"Cahn-Hilliard", equations({{"u", "e_t = laplacian(u^3 - g^3 - e - laplacian(e))"}}) +
                            on("all", {"e_x = 0", "e_xxx = 0"}) + of_first_order},
      {"a beam", equations({{"u", "e_tt + e_xxxx = 0"}}) + clamped + of_second_order},
      {"a split beam", equations({{"u", "u_tt - g_tt + m_xx - g_xxxx = 0"}, {"m", "m = u_xx"}}) +
                           on("all", {"u = g", "u_x = g_x"}) + of_second_order}};
  for (const auto& [name, text] : classes) {
    const double rate =
        std::log2(error_with(text, box_mesh(Cells::lines, 8)) / error_with(text, box_mesh(Cells::lines, 16)));
    // Order 4 in L2. For order three the theory promises less.
    BOOST_TEST((rate > (name == "KdV" ? 2.8 : 3.5) && rate < 4.7), name << " has order " << rate);
  }
}

BOOST_AUTO_TEST_CASE(a_stream_function_takes_both_conditions) {
  // A Taylor-Green vortex, of which only the vorticity is given at the start.
  const std::string text =
      "time = [0, 1]\n" +
      equations({{"psi", "laplacian(psi) = -w"}, {"w", "w_t + psi_y*w_x - psi_x*w_y = 0.1*laplacian(w)"}}) +
      on("all", {"psi = g", "dot(grad(psi), n) = dot(grad(g), n)"}) + R"toml([define]
      g = "sin(x + 0.3)*sin(y + 0.2)*exp(-0.2*t)"
      [initial]
      w = "2*g"
      [functionals]
      stream = { value = "psi", at = [0.7, 0.8] }
      vorticity = { value = "w", at = [0.7, 0.8] })toml";
  const json found = result("solve", unit_square, text)["functionals"];
  const double exact = std::pow(std::sin(1), 2) * std::exp(-0.2);
  check_functional(found["stream"], exact, 1e-4);
  check_functional(found["vorticity"], 2 * exact, 2e-4);
}

BOOST_AUTO_TEST_CASE(two_ranks_share_interior_faces_and_collocation) {
  const std::string centre = "[functionals]\ncentre = { value = 'u', at = [0.5, 0.5] }\n";
  const std::string plate = "time = [0, 0.01]\n" + equations({{"u", "u_t + laplacian(laplacian(u)) = 0"}}) +
                            on("all", {"u = 0", "laplacian(u) = 0"}) +
                            "[initial]\nu = 'sin(pi*x)*sin(pi*y)'\n" + centre;
  check_functional(result("solve", unit_square, plate, "--tolerance 1e-3", 2)["functionals"]["centre"],
                   std::exp(-0.04 * std::pow(pi, 4)), 1e-3);
  const std::string oscillator = equations({{"u", "u_xx + u = 0"}}) + on("s.left", {"u = 0", "u_x = 1"}) +
                                 "[functionals]\nend = { value = 'u', at = 1 }";
  check_functional(result("solve", unit_interval, oscillator, "", 2)["functionals"]["end"], std::sin(1),
                   1e-4);
}

BOOST_AUTO_TEST_CASE(a_stream_function_takes_the_two_velocities) {
  const auto flow = [](const std::string& outflow) {
    return "time = [0, 1]\n" + equations({{"psi", "dt(laplacian(psi)) = 0.1*laplacian(laplacian(psi))"}}) +
           on("all", {"psi_x = g_x", "psi_y = g_y + " + outflow}) + R"toml([define]
      g = "sin(x + 0.3)*sin(y + 0.2)*exp(-0.2*t)"
      [initial]
      psi = "g + 3"
      [functionals]
      speed = { value = "psi_y", at = [0.7, 0.8] }
      mean = { integral = "psi" })toml";
  };
  const json found = result("solve", unit_square, flow("0"))["functionals"];
  check_functional(found["speed"], std::sin(1) * std::cos(1) * std::exp(-0.2), 1e-4);
  check_functional(found["mean"], 0, 1e-4);
  check_mentions(run("solve", unit_square, flow("t*x")).err, {"single-valued"});
}

// The solution of eps^2 u_xxxx - u_xx = 1 with clamped ends is x (1 - x) / 2 - eps / 2 between its layers.
const std::string thin_layers = "[define]\neps = 1e-4\n";
constexpr double between_thin_layers = 0.125 - 0.5e-4;

BOOST_AUTO_TEST_CASE(thin_layers_shift_a_beam_with_time) {
  const std::string text = "time = [0, 3]\n" + equations({{"u", "u_t + eps^2*u_xxxx - u_xx = 1"}}) +
                           thin_layers + on("all", {"u = 0", "u_x = 0"}) +
                           "[initial]\nu = 0\n[functionals]\nmiddle = { value = 'u', at = 0.5 }";
  check_functional(result("solve", unit_interval, text)["functionals"]["middle"], between_thin_layers, 2e-5);
}

BOOST_AUTO_TEST_CASE(thin_layers_shift_a_plate) {
  const std::string conditions = thin_layers + on("s.left", {"u = 0", "u_x = 0"}) +
                                 on("s.right", {"u = 0", "u_x = 0"}) + on("s.top", {"u_y = 0", "u_yyy = 0"}) +
                                 on("s.bottom", {"u_y = 0", "u_yyy = 0"});
  const std::string plate = "eps^2*laplacian(laplacian(u)) - laplacian(u) = 1";
  const json found = result("solve", unit_square,
                            equations({{"u", plate}}) + conditions +
                                "[functionals]\nmiddle = { value = 'u', at = [0.5, 0.5] }");
  check_functional(found["functionals"]["middle"], between_thin_layers, 2e-5);
  const std::string with_time = "time = [0, 1]\ninitial = { u = 0 }\n" + equations({{"u", "u_t + " + plate}});
  BOOST_TEST(mentions(on_shape(unit_square, with_time + conditions).warnings, "may miss that layer"));
}

BOOST_AUTO_TEST_SUITE_END()
