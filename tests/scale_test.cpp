// The solvers for large problems in 3D.

#include "fem/matrix_free.h"
#include "fem/solution.h"
#include "fixtures.h"
#include "program.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(scale_test)

/// Solves on distorted cells with hanging nodes, with the matrix and without it.
void check_matrix_free_solver(const std::string& problem_text, int degree) {
  const forms::Formulation formulation = problem_of(problem_text, box_mesh(Cells::hexahedra, 4, 0.2));
  fem::Triangulation triangulation(formulation.coarse_mesh(), formulation.form.blocks);
  std::vector<bool> marked(triangulation.active_cells().size());
  for (int cell = 0; cell < count(marked); cell += 5)
    marked[cell] = true;
  triangulation.refine(marked);
  const fem::Discretization discretization(forms::galerkin_problem(formulation), triangulation, degree);
  const fem::DofVector right_side = discretization.residual(
      discretization.form(),
      discretization.distribute_constraints(discretization.zero(), fem::Inhomogeneity::include));

  const auto solver = fem::MatrixFreeSolver::create(discretization, discretization.zero());
  BOOST_REQUIRE(solver != nullptr);
  const fem::DiscreteSolution found =
      solver->solve(right_side, fem::full_accuracy).value_or(fem::DiscreteSolution{});
  BOOST_REQUIRE(found.iterations > 0);
  const fem::DofVector expected =
      fem::ConstrainedSolver(discretization, discretization.jacobian(discretization.form()))
          .solve(right_side)
          .x;
  // The reported error must cover the true one, up to the rounding in `expected`.
  BOOST_TEST(l2_norm(found.x - expected) < (found.algebraic_error + 1e-12) * l2_norm(expected));
  // The condition number may make the error a thousand times the residual.
  BOOST_TEST(found.algebraic_error < 1e-8);
}

BOOST_AUTO_TEST_CASE(the_solver_without_a_matrix_agrees_with_the_one_with) {
  check_matrix_free_solver(scalar_problem("-div(dot(a, grad(u))) + (1 + z)*u = x",
                                          {{"left", "u = y"}, {"top", "dot(dot(a, grad(u)), n) + 3*u = 1"}},
                                          "a = '[[2 + x, 0.5, 0], [0.5, 1, y/3], [0, y/3, 1]]'"),
                           5);
  check_matrix_free_solver(
      "fields = { v = 'vector' }\nequations = { v = 'div(2*sym(grad(v)) + div(v)*I) = [0, 1, x]' }\n" +
          boundaries({{"left", "v = [0, 0, y]"}, {"top", "dot(v, n) = 0"}}),
      3);
}

BOOST_AUTO_TEST_CASE(so_it_does_with_advection_and_with_a_pressure) {
  check_matrix_free_solver(scalar_problem("-laplacian(u) + dot([3, -x, 1], grad(u)) = x",
                                          {{"left", "u = y"}, {"top", "dot(grad(u), n) + 3*u = 1"}}),
                           5);
  const std::string stokes = "fields = { v = 'vector', p = 'scalar' }\n"
                             "equations = { v = '-laplacian(v) + grad(p) = [0, 1, x]', p = 'div(v) = 0' }\n";
  // An outflow fixes the pressure's constant. Without one, the two solvers would choose different ones.
  check_matrix_free_solver(stokes + boundaries({{"left", "v = [y, 0, 0]"}}), 3);
}

/// The solution lies in the discrete space, so only the algebraic error is left.
BOOST_AUTO_TEST_CASE(newton_needs_no_matrix_for_navier_stokes) {
  const forms::Formulation formulation = problem_of(
      "fields = { v = 'vector', p = 'scalar' }\n"
      "equations = { v = '-0.2*laplacian(v - w) + dot(grad(v), v) - dot(grad(w), w) + grad(p - q) = 0', "
      "p = 'div(v) = 0' }\n"
      "define = { w = '[y^2, z^2, x^2]', q = 'x - y' }\n" +
          boundaries({{"all", "v = w"}}),
      box_mesh(Cells::hexahedra, 5));
  const fem::Triangulation triangulation(formulation.coarse_mesh(), formulation.form.blocks);
  const fem::Solution solution = fem::solve_on(formulation, triangulation, 3);
  BOOST_TEST(solution.iterations > 0);
  for (const int field : {0, 1})
    BOOST_TEST(l2_distance(formulation, solution.fields, formulas(formulation, {"w", "q"}), field) < 1e-7);
}

BOOST_AUTO_TEST_CASE(curl_curl_is_solved_by_iteration) {
  const forms::Formulation formulation =
      problem_of("fields = { E = 'vector' }\nequations = { E = 'curl(curl(E)) + E = [y, 1, x*z]' }\n" +
                     boundaries({{"all", "cross(n, E) = 0"}}),
                 box_mesh(Cells::hexahedra, 8, 0.1));
  const fem::Triangulation triangulation(formulation.coarse_mesh(), formulation.form.blocks);
  const fem::Discretization discretization(forms::galerkin_problem(formulation), triangulation, 2);
  const linear_algebra::Matrix matrix = discretization.matrix(discretization.problem().form);
  linear_algebra::LinearSolver solver(matrix, discretization.near_null_space(),
                                      discretization.lowest_order_dofs());
  const fem::DofVector load = discretization.residual(discretization.form(), discretization.zero());
  constexpr double tolerance = 1e-8;
  // The iteration measures the residual of the equilibrated system, whose rows have other weights.
  BOOST_TEST(l2_norm(matrix * solver.solve(load, tolerance) - load) < 100 * tolerance * l2_norm(load));
  BOOST_TEST(!solver.is_direct());
}

/// Whether an equation that is just large enough for multigrid ends up with a factorisation.
bool needs_factorization(const std::string& equation) {
  const forms::Formulation formulation =
      problem_of(scalar_problem(equation, {{"all", "u = 0"}}), box_mesh(Cells::hexahedra, 11, 0.1));
  const fem::Triangulation triangulation(formulation.coarse_mesh(), formulation.form.blocks);
  const fem::Discretization discretization(forms::galerkin_problem(formulation), triangulation, 2);
  const linear_algebra::Matrix matrix = discretization.matrix(discretization.problem().form);
  linear_algebra::LinearSolver solver(matrix, discretization.near_null_space());
  BOOST_REQUIRE(!solver.is_direct());
  const fem::DofVector load = discretization.unit_load_vector(0);
  constexpr double tolerance = 1e-8;
  // The true residual differs from the iteration's by rounding, which is far below the tolerance.
  BOOST_TEST(l2_norm(matrix * solver.solve(load, tolerance) - load) < 2 * tolerance * l2_norm(load));
  return solver.is_direct();
}

BOOST_AUTO_TEST_CASE(multigrid_solves_all_but_an_indefinite_matrix) {
  BOOST_TEST(!needs_factorization("-laplacian(u) = 0"));
  BOOST_TEST(!needs_factorization("-laplacian(u) + 10*u_x = 0"));
  // The first eigenvalue is 3 pi^2, which is below 30.
  BOOST_TEST(needs_factorization("-laplacian(u) - 40*u = 0"));
}

BOOST_AUTO_TEST_CASE(an_indefinite_problem_is_still_solved) {
  const forms::Formulation formulation =
      problem_of(scalar_problem("laplacian(u) + 70*u = 69*sin(x)", {{"all", "u = sin(x)"}}),
                 box_mesh(Cells::hexahedra, 6));
  const fem::Triangulation triangulation(formulation.coarse_mesh(), formulation.form.blocks);
  // Degree 4 on cells of 1/6 approximates sin(x) to about 1e-9.
  BOOST_TEST(l2_distance(formulation, fem::solve_on(formulation, triangulation, 4).fields,
                         formulas(formulation, {"sin(x)"})) < 1e-7);
}

BOOST_AUTO_TEST_CASE(iterations_stay_flat_and_ranks_agree) {
  struct Benchmark {
    int iterations;
    double error;
  };
  const auto run_benchmark = [](int n_dofs, int ranks) {
    const nlohmann::json json = run_program(fmt::format("--json --solve {}", n_dofs), ranks, "-bench").json();
    return Benchmark{json.at("iterations").get<int>(), json.at("error").get<double>()};
  };
  const Benchmark small = run_benchmark(14000, 1);
  const Benchmark large = run_benchmark(110000, 1);
  // Without the coarse space, halving the cells would double the count.
  BOOST_TEST((small.iterations > 0 && large.iterations > 0 && large.iterations <= small.iterations + 3));
  // The order is 5. The 30% allow for the coarse mesh, and for sampling the error at a few points.
  BOOST_CHECK_CLOSE(small.error / large.error, 32.0, 30);
  // The ranks change only the algebraic error, which is below 0.1% of the discretisation's.
  BOOST_CHECK_CLOSE(run_benchmark(110000, 2).error, large.error, 0.1);
}

BOOST_AUTO_TEST_CASE(ranks_agree_on_flows) {
  for (const std::string flag : {"--advection", "--stokes"}) {
    const nlohmann::json one = run_program("--json --solve 50000 " + flag, 1, "-bench").json();
    const nlohmann::json two = run_program("--json --solve 50000 " + flag, 2, "-bench").json();
    BOOST_TEST(two.at("iterations").get<int>() > 0);
    BOOST_CHECK_CLOSE(two.at("error").get<double>(), one.at("error").get<double>(), 0.1);
  }
}

BOOST_AUTO_TEST_CASE(a_lack_of_memory_widens_the_uncertainty) {
  const Run run =
      run_shell(fmt::format("ulimit -v 2000000; OPENBLAS_NUM_THREADS=1 '{}' solve examples/cube/problem.toml "
                            "--json --threads 1 --tolerance 1e-12 --max-unknowns 100000000",
                            PROGRAM));
  BOOST_TEST(run.status == 0, run.err);
  check_mentions(run.err, {"would not fit in the memory"});
  BOOST_TEST(run.json().at("reference").at("error_estimate").get<double>() > 1e-12);
}

BOOST_AUTO_TEST_SUITE_END()
