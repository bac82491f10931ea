// Orders of convergence for scalar equations, against manufactured solutions.

#include "fixtures.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(scalar_rates_test)

/// Quadratic elements must converge in L2 with order 3 on every kind of cell. The meshes are coarse, so these
/// limits only keep the rate clear of the orders 2 and 4.
constexpr double min_rate = 2.7;
constexpr double max_rate = 3.5;

/// `conditions` are (where, condition), and `solution` becomes the definition s. In each dimension, w is a
/// slanted coordinate, b a velocity and A a diffusion matrix.
void check_rates(const std::string& equation,
                 const std::vector<std::pair<std::string, std::string>>& conditions,
                 const std::string& definitions = "", const std::string& solution = "sin(2*w + 1)") {
  for (const Cells cells : {Cells::lines, Cells::triangles, Cells::quadrilaterals, Cells::mixed,
                            Cells::tetrahedra, Cells::hexahedra}) {
    const int dim = dimension_of(cells);
    const std::array<std::string, 3> definitions_by_dim{
        "w = 'x'\nb = '[2 + x]'\nA = '[[2 + x]]'",
        "w = 'x + y/2'\nb = '[2 + y, -x]'\nA = '[[2 + x, 0.5], [0.5, 1]]'",
        "w = 'x + y/2 - z/3'\nb = '[2 + y, -x, 1]'\nA = '[[2 + x, 0.5, 0], [0.5, 1, y/4], [0, y/4, 1]]'"};
    std::string text = scalar_problem(
        equation, {}, fmt::format("s = '{}'\n{}\n{}", solution, definitions_by_dim[dim - 1], definitions));
    // An interval has no boundary between its ends.
    for (const auto& [where, condition] : conditions)
      if (dim > 1 || where != "0 < x < 1")
        text += fmt::format("[[boundary]]\nwhere = '{}'\nconditions = ['{}']\n", where, condition);
    const double rate = convergence_rate(
        problem_of(text, box_mesh(cells, cells == Cells::tetrahedra ? 2 : 4, 0.1)), {"s"}, 2);
    BOOST_TEST((rate > min_rate && rate < max_rate),
               equation << " has order " << rate << " on cells of kind " << static_cast<int>(cells));
  }
}

BOOST_AUTO_TEST_CASE(dirichlet) {
  check_rates("laplacian(u) = laplacian(s)", {{"1", "u = s"}});
}

BOOST_AUTO_TEST_CASE(a_factor_outside_div) {
  check_rates("-(1 + x^2)*laplacian(u - s) + u = s", {{"1", "s = u"}});
}

BOOST_AUTO_TEST_CASE(matrix_coefficients_with_all_three_conditions) {
  check_rates("-div(dot(A, grad(u))) + dot(b, grad(u)) + u = -div(q) + dot(b, grad(s)) + s",
              {{"x == 0", "u = s"},
               {"x == 1", "2*dot(dot(A, grad(u)), n) + 3*u = 2*dot(q, n) + 3*s"},
               {"0 < x < 1", "dot(n, dot(A, grad(u))) = dot(q, n)"}},
              "q = 'dot(A, grad(s))'");
}

BOOST_AUTO_TEST_CASE(a_derivative_that_is_a_multiple_of_the_flux) {
  check_rates("-div((2 + x)*grad(u)) = -div((2 + x)*grad(s))",
              {{"x < 1", "u = s"}, {"x == 1", "u_x + 3*u = grad(s)[0] + 3*s"}});
}

BOOST_AUTO_TEST_CASE(piecewise_coefficients) {
  for (const std::string k : {"k = 'region(\"soft\") + 10*region(\"hard\")'", "k = 'if(x < 0.5, 1, 10)'"})
    check_rates("-div(k*grad(u)) = -div(k*grad(s))", {{"1", "u = s"}}, k, "sin(2*x - 1)*exp(w)/k");
}

BOOST_AUTO_TEST_CASE(indefinite) {
  check_rates("-laplacian(u) - 34*u = -laplacian(s) - 34*s", {{"1", "u = s"}});
}

BOOST_AUTO_TEST_CASE(pure_neumann) {
  check_rates("-laplacian(u) = -laplacian(s)", {{"1", "dot(grad(u), n) = dot(grad(s), n)"}}, "",
              "cos(pi*x)*(1 + (w - x)^3)");
}

BOOST_AUTO_TEST_CASE(upwinding_is_consistent) {
  check_rates("-1e-6*laplacian(u) + dot(b, grad(u)) = -1e-6*laplacian(s) + dot(b, grad(s))",
              {{"1", "u = s"}});
}

BOOST_AUTO_TEST_CASE(quasilinear) {
  check_rates("-div((1 + u^2)*grad(u)) = -div((1 + s^2)*grad(s))",
              {{"x < 1", "u = s"}, {"x == 1", "u_x + u^3 = grad(s)[0] + s^3"}});
}

BOOST_AUTO_TEST_CASE(higher_degrees_with_hanging_nodes) {
  for (const Cells cells : {Cells::triangles, Cells::tetrahedra}) {
    const forms::Formulation formulation =
        problem_of(scalar_problem("-laplacian(u) = -laplacian(s)", {{"all", "u = s"}}, "s = 'x^4 - 2*x*y^3'"),
                   box_mesh(cells, 1));
    fem::Triangulation triangulation(formulation.coarse_mesh(), formulation.form.blocks);
    for (int cell = 0; cell < 2; ++cell) {
      std::vector<bool> marked(triangulation.active_cells().size());
      marked[cell] = true;
      triangulation.refine(marked);
    }
    // The solution lies in the space, so only the algebraic error is left.
    BOOST_TEST(l2_distance(formulation, fem::solve_on(formulation, triangulation, 4).fields,
                           formulas(formulation, {"s"})) < 1e-7);
  }
}

BOOST_AUTO_TEST_SUITE_END()
