#include "fem/dof_vector.h"
#include "fem/matrix_free.h"
#include "fem/solution.h"
#include "fixtures.h"
#include "program.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(scale_test)

BOOST_AUTO_TEST_CASE(the_solver_without_a_matrix_agrees_with_the_one_with) {
  const std::vector<std::pair<std::string, int>> cases{
      {scalar_problem("-div(dot(a, grad(u))) + (1 + z)*u = x",
                      {{"left", "u = y"}, {"top", "dot(dot(a, grad(u)), n) + 3*u = 1"}},
                      "a = '[[2 + x, 0.5, 0], [0.5, 1, y/3], [0, y/3, 1]]'"),
       5},
      {"fields = { v = 'vector' }\nequations = { v = 'div(2*sym(grad(v)) + div(v)*I) = [0, 1, x]' }\n" +
           boundaries({{"left", "v = [0, 0, y]"}, {"top", "dot(v, n) = 0"}}),
       3}};
  for (const auto& [text, degree] : cases) {
    const forms::Formulation formulation = problem_of(text, box_mesh(Cells::hexahedra, 4, 0.2));
    fem::Triangulation triangulation(formulation.coarse_mesh(), formulation.form.blocks);
    std::vector<bool> marked(triangulation.active_cells().size());
    for (int leaf = 0; leaf < count(marked); leaf += 5)
      marked[leaf] = true;
    triangulation.refine(marked);
    const fem::Discretization discretization(formulation, triangulation, degree);
    const fem::WeakForm form = fem::weak_form(formulation);
    const fem::DofVector right =
        discretization.residual(form, discretization.assembler().completed(discretization.zero(), 1));
    const auto found = fem::MatrixFreeSolver(discretization, triangulation, form)
                           .solve(right, 1e-11)
                           .value_or(fem::ConstrainedSolver::Result{});
    BOOST_REQUIRE(found.iterations > 0);
    const fem::DofVector truth =
        fem::ConstrainedSolver(discretization, discretization.jacobian(form)).solve(right).x;
    BOOST_TEST(fem::euclidean_norm(fem::plus(found.x, -1, truth)) <
               (found.algebraic_error + 1e-12) * fem::euclidean_norm(truth));
    BOOST_TEST(found.algebraic_error < 1e-8);
  }
}

BOOST_AUTO_TEST_CASE(an_indefinite_problem_is_still_solved) {
  const forms::Formulation formulation =
      problem_of(scalar_problem("laplacian(u) + 70*u = 69*sin(x)", {{"all", "u = sin(x)"}}),
                 box_mesh(Cells::hexahedra, 6));
  const fem::Triangulation triangulation(formulation.coarse_mesh(), formulation.form.blocks);
  BOOST_TEST(l2_distance(formulation, fem::solve_on(formulation, triangulation, 4).fields,
                         formulas(formulation, {"sin(x)"})) < 1e-7);
}

BOOST_AUTO_TEST_CASE(iterations_stay_flat_and_ranks_agree) {
  const auto solved = [](int unknowns, int ranks) {
    return run_program(fmt::format("--json --solve {}", unknowns), ranks, "-bench").json();
  };
  const auto small = solved(14000, 1);
  const auto large = solved(110000, 1);
  BOOST_TEST((small["iterations"] > 0 && large["iterations"] <= small["iterations"].get<int>() + 3));
  // The cells are halved, and the order is 5.
  BOOST_CHECK_CLOSE(small["error"].get<double>() / large["error"].get<double>(), 32, 30);
  BOOST_CHECK_CLOSE(solved(110000, 2)["error"].get<double>(), large["error"].get<double>(), 0.1);
}

BOOST_AUTO_TEST_CASE(a_lack_of_memory_widens_the_uncertainty) {
  const Run run =
      run_shell(fmt::format("ulimit -v 2000000; OPENBLAS_NUM_THREADS=1 '{}' solve examples/cube/problem.toml "
                            "--json --threads 1 --tolerance 1e-12 --max-unknowns 100000000",
                            PROGRAM));
  BOOST_TEST(run.status == 0, run.err);
  check_mentions(run.err, {"would not fit in the memory"});
  BOOST_TEST(run.json()["reference"]["error_estimate"] > 1e-12);
}

BOOST_AUTO_TEST_SUITE_END()
