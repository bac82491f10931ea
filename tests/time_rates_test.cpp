// The orders of the space-time discretisation, with fixed steps and meshes, for manufactured solutions.

#include "evolution/collocation.h"
#include "evolution/stepper.h"
#include "problem/time.h"
#include "time_problems.h"

using namespace pinncheck;
using namespace pinncheck::testing;

namespace {

struct EquationClass {
  std::string name;
  Cells cells = Cells::lines;
  std::string fields;
  /// One for each field, with {0} and {1} for the fields u and v.
  std::vector<std::string> operators;
  int time_order = 1;
};

const std::vector<EquationClass>& equation_classes() {
  static const std::vector<EquationClass> classes{
      {"heat", Cells::lines, "u = 'scalar'", {"(2 + x*t)*dt({0}) - div((1 + t*x)*grad({0}))"}},
      {"heat in 3D", Cells::hexahedra, "u = 'scalar'", {"dt({0}) - 0.1*laplacian({0})"}},
      {"Burgers", Cells::lines, "u = 'scalar'", {"dt({0}) + {0}*grad({0})[0] - 0.5*laplacian({0})"}},
      {"Allen-Cahn", Cells::triangles, "u = 'scalar'", {"dt({0}) - 0.1*laplacian({0}) + {0}^3 - {0}"}},
      {"reaction-diffusion",
       Cells::lines,
       "u = 'scalar', v = 'scalar'",
       {"dt({0}) - laplacian({0}) + {0}*{1}^2", "dt({1}) - 0.3*laplacian({1}) - {0}*{1}"}},
      {"Schrodinger",
       Cells::lines,
       "u = 'scalar', v = 'scalar'",
       {"dt({0}) + 0.05*laplacian({1}) + 0.1*({0}^2 + {1}^2)*{1}",
        "dt({1}) - 0.05*laplacian({0}) - 0.1*({0}^2 + {1}^2)*{0}"}},
      {"wave", Cells::lines, "u = 'scalar'", {"dt(dt({0})) + 0.1*dt({0}) - laplacian({0})"}, 2},
      {"elastodynamics",
       Cells::quadrilaterals,
       "u = 'vector'",
       {"dt(dt({0})) - div(sym(grad({0})) + div({0})*I)"},
       2},
      {"transport", Cells::quadrilaterals, "u = 'scalar'", {"dt({0}) + dot([1, 0.5], grad({0}))"}},
      {"Navier-Stokes",
       Cells::quadrilaterals,
       "u = 'vector', v = 'scalar'",
       {"dt({0}) + dot(grad({0}), {0}) - 0.5*laplacian({0}) + grad({1})", "div({0})"}}};
  return classes;
}

/// Solutions that are smooth in one of space and time, and lie in the discrete space in the other. A vector
/// has no divergence.
std::vector<std::string> manufactured(const EquationClass& equations, bool is_smooth_in_time) {
  const int dim = dimension_of(equations.cells);
  const std::string position = std::array{"x", "(x + y/2)", "(x + y/2 + z/3)"}.at(dim - 1);
  std::string first =
      is_smooth_in_time ? "sin(1 + 2*t)*(1 + " + position + ")" : "(1 + t)*sin(1 + 2*" + position + ")";
  if (equations.fields.starts_with("u = 'vector'"))
    first = is_smooth_in_time ? "sin(1 + 2*t)*[y^2, x]"
                              : "(1 + t)*[sin(1 + 2*x)*cos(2*y), -cos(1 + 2*x)*sin(2*y)]";
  if (equations.operators.size() == 1)
    return {first};
  return {first, is_smooth_in_time ? "exp(t)*(x - 0.5)" : "(1 - t)*cos(pi*x)"};
}

forms::Formulation formulate(const EquationClass& equations, const std::vector<std::string>& solution,
                             int n_cells) {
  const std::array names{"u", "v"};
  std::vector<std::string> written;
  std::vector<std::string> initial;
  std::vector<std::string> conditions;
  for (int f = 0; f < count(solution); ++f) {
    const auto applied = [&](const std::string& u, const std::string& v) {
      return fmt::format(fmt::runtime(equations.operators[f]), u, v);
    };
    written.push_back(fmt::format("{} = '{} = {}'", names.at(f), applied("u", "v"),
                                  applied("(" + solution.front() + ")", "(" + solution.back() + ")")));
    if (!mentions({equations.operators[f]}, "dt("))
      continue;
    initial.push_back(fmt::format("{} = '{}'", names.at(f), solution[f]));
    conditions.push_back(fmt::format("'{} = {}'", names.at(f), solution[f]));
    if (equations.time_order == 2)
      initial.push_back(fmt::format("{}_t = 'dt({})'", names.at(f), solution[f]));
  }
  const TimeProblem problem{.equations = joined(written),
                            .initial = joined(initial),
                            .conditions = joined(conditions),
                            .shape = "",
                            .time = "0, 0.5",
                            .fields = equations.fields,
                            .more = "mesh = 'box.msh'"};
  return problem_of(problem.text(), box_mesh(equations.cells, n_cells));
}

evolution::State initial_state(const forms::Formulation& formulation, evolution::Semidiscretization& system) {
  const auto discrete = [&](const Exprs& given, int order) {
    const Tape tape(given);
    Table values = system.approximate([&](const mesh::MappedPoints& at, int /*order*/) {
      return Jets{at.dim, 0, problem::evaluate(tape, at)};
    });
    const Table lifting = system.liftings({0.0}, order);
    std::transform(values[0], values[1], lifting[0], values[0], std::plus());
    return values;
  };
  return {discrete(formulation.problem.initial, 0),
          system.time_order() == 2 ? discrete(formulation.problem.evolution.value().initial_rates, 1)
                                   : Table(1, system.size())};
}

/// Of the first field in L2, with quadratic elements and two stages. It is the largest at the middle of any
/// step, so it tests the dense output.
double error_of(const forms::Formulation& formulation, const std::vector<std::string>& solution,
                int n_steps) {
  evolution::Semidiscretization system(
      formulation, std::make_unique<fem::Triangulation>(formulation.coarse_mesh(), formulation.form.blocks),
      2);
  const evolution::RadauMethod method(2);
  evolution::CollocationSolver solver(system, method);
  evolution::State state = initial_state(formulation, system);
  const TimeSpan whole = formulation.problem.evolution.value().span;
  double largest = 0;
  for (int k = 0; k < n_steps; ++k) {
    const TimeSpan span{whole.at(1.0 * k / n_steps), whole.at((k + 1.0) / n_steps)};
    const std::optional<evolution::Collocation> solved =
        solver.solve(span, state, {1e-11, std::vector(formulation.components(), 1.0)}, k == 0);
    BOOST_REQUIRE_MESSAGE(solved, solver.failure());
    state = solved.value().end;
    problem::Ansatz exact = formulas(formulation, solution);
    exact.components = problem::at_time(exact.components, span.at(0.5));
    largest = std::max(largest, l2_distance(formulation, solved.value().step.at(span.at(0.5)), exact));
  }
  return largest;
}

} // namespace

BOOST_AUTO_TEST_SUITE(time_rates_test)

// Collocation with s stages has the uniform order s + 1.
BOOST_AUTO_TEST_CASE(each_class_has_order_three_in_time) {
  for (const EquationClass& equations : equation_classes()) {
    const std::vector<std::string> solution = manufactured(equations, true);
    const forms::Formulation formulation = formulate(equations, solution, 2);
    const double rate = std::log2(error_of(formulation, solution, 32) / error_of(formulation, solution, 64));
    BOOST_TEST(std::abs(rate - 3) < 0.25, equations.name << ": " << rate);
  }
}

// Elements of degree p have the order p + 1 in L2. For transport the theory promises p + 1/2.
BOOST_AUTO_TEST_CASE(each_class_has_order_three_in_space) {
  for (const EquationClass& equations : equation_classes()) {
    const std::vector<std::string> solution = manufactured(equations, false);
    const int n_cells = std::array{8, 4, 2}.at(dimension_of(equations.cells) - 1);
    const double rate = std::log2(error_of(formulate(equations, solution, n_cells), solution, 4) /
                                  error_of(formulate(equations, solution, 2 * n_cells), solution, 4));
    BOOST_TEST((rate > (equations.name == "transport" ? 2.5 : 2.75) && rate < 3.3),
               equations.name << ": " << rate);
  }
}

// At the end of a step the order is 2 s - 1.
BOOST_AUTO_TEST_CASE(an_ode_has_the_classical_order) {
  const forms::Formulation formulation = ode("u_t = -u^3", "u = 1", "0, 1").formulation();
  for (const int stages : {2, 3}) {
    const auto error = [&](int n_steps) {
      evolution::Semidiscretization system(
          formulation,
          std::make_unique<fem::Triangulation>(formulation.coarse_mesh(), formulation.form.blocks), 1);
      const evolution::RadauMethod method(stages);
      evolution::CollocationSolver solver(system, method);
      evolution::State state = initial_state(formulation, system);
      for (int k = 0; k < n_steps; ++k)
        state =
            solver.solve({1.0 * k / n_steps, (k + 1.0) / n_steps}, state, {1e-15, {1.0}}, false).value().end;
      return std::abs(state.values[0][0] - std::sqrt(1 / 3.0));
    };
    const double rate = std::log2(error(8) / error(16));
    BOOST_TEST(std::abs(rate - (2 * stages - 1)) < 0.3, stages << " stages: " << rate);
  }
}

BOOST_AUTO_TEST_CASE(a_source_that_sets_in_late_is_measured_against_what_it_brings) {
  // Its kinks move, so no slab begins with it. Steps that had to resolve its onset would shrink to nothing.
  const forms::Formulation formulation =
      problem_of("mesh = 'box.msh'\ntime = [0, 1]\ninitial = { u = 0 }\n"
                 "equations = { u = 'u_t = u_xx + max(0, 1 - 100*abs(x - 0.3) - 100*abs(t - 0.62))' }",
                 box_mesh(Cells::lines, 4));
  const evolution::Schedule schedule = evolution::make_schedule(formulation);
  evolution::Stepper stepper(
      formulation, schedule, 1,
      {.tolerance = 1e-3, .degree = 4, .stages = 3, .max_dofs = 1e4, .expected_amplitudes = {3e-4}});
  while (stepper.time() < 0.6)
    stepper.advance();
  BOOST_TEST(stepper.statistics().amplitudes[0] > 1e-4);
}

BOOST_AUTO_TEST_CASE(a_velocity_that_is_typed_as_scalars_has_one_size) {
  // Otherwise the mesh would be refined for the rounding in v.
  const forms::Formulation shear = problem_of(R"toml(mesh = "box.msh"
      time = [0, 1]
      fields = { u = "scalar", v = "scalar", p = "scalar" }
      equations = { u = "u_t + p_x = laplacian(u)", v = "v_t + p_y = laplacian(v)", p = "u_x + v_y = 0" }
      initial = { u = "cos(y)", v = 0 }
      boundary = [{ on = "all", conditions = ["u = exp(-t)*cos(y)", "v = 0"] }])toml",
                                              box_mesh(Cells::quadrilaterals, 2));
  const evolution::Schedule schedule = evolution::make_schedule(shear);
  evolution::Stepper stepper(shear, schedule, 1,
                             {.tolerance = 1e-3, .degree = 4, .stages = 3, .max_dofs = 1e4});
  stepper.advance();
  BOOST_TEST(stepper.statistics().amplitudes[1] == 1.0, boost::test_tools::tolerance(0.05));
}

BOOST_AUTO_TEST_SUITE_END()
