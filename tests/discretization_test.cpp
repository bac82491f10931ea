// Weak forms with integrals over interior faces, and copies of a triangulation. Every case holds on any
// number of ranks, and ranks_test runs them on several.

#include "expression/calculus.h"
#include "fem/newton.h"
#include "fixtures.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(discretization_test)

/// The functions here lie in their spaces, and are integrated exactly. What is left is rounding, which the
/// derivatives on the smallest cells amplify some thousand times.
constexpr double rounding = 1e-9;

constexpr std::array all_kinds_of_cells{Cells::lines, Cells::triangles, Cells::mixed, Cells::tetrahedra,
                                        Cells::hexahedra};

/// It has no essential condition.
forms::Formulation neumann_problem(mesh::Mesh mesh, const std::string& more = "") {
  return problem_of(more + scalar_problem("-laplacian(u) + u = 0", {}), std::move(mesh));
}

/// Makes hanging nodes on two levels, alike on any number of ranks.
void refine_irregularly(fem::Triangulation& triangulation) {
  for (const int period : {3, 2}) {
    std::vector<bool> marked;
    for (const mesh::Subcell& cell : triangulation.active_cells())
      marked.push_back(cell.coarse_cell % period == 0 && is_zero(cell.lower));
    triangulation.refine(marked);
    triangulation.rebalance();
  }
}

Expr normal_derivative(int dim) {
  Expr sum;
  for (int axis = 0; axis < dim; ++axis)
    sum = sum + field(0, {axis}) * normal(axis);
  return sum;
}

Expr gradient_jump_penalty(int dim) {
  const Expr kink = jump(normal_derivative(dim));
  return kink * with_test_functions(kink);
}

fem::Discretization with_face_integral(const forms::Formulation& formulation,
                                       const fem::Triangulation& triangulation, int degree, Expr integrand) {
  forms::VariationalProblem problem = forms::galerkin_problem(formulation);
  problem.form = {.interior_faces = {{integrand}}};
  return {problem, triangulation, degree};
}

/// Checks a(u, u) for a bilinear face integral, from its residual and from its matrix. `function` is u.
void check_energy(const fem::Discretization& discretization, const forms::Formulation& formulation,
                  const std::string& function, double expected) {
  const fem::DofVector u =
      discretization.approximate(reference::as_function(formulas(formulation, {function})));
  fem::DofVector free_part = u;
  for (int i = 0; i < count(u.values()); ++i)
    if (discretization.assembler().is_constrained(discretization.space().first_owned_dof + i))
      free_part.values()[i] = 0;
  const fem::LinearizedForm form = discretization.linearize(discretization.form(), u, u);
  BOOST_TEST(std::abs(inner_product(free_part, form.residual) - expected) < rounding);
  BOOST_TEST(l2_norm(form.jacobian.matrix * free_part - form.residual) < rounding);
  BOOST_TEST(l2_norm(form.directional_derivative - form.residual) < rounding);
  BOOST_TEST(form.jacobian.matrix.is_symmetric());
  if (expected == 0)
    BOOST_TEST(l2_norm(form.residual) < rounding);
}

BOOST_AUTO_TEST_CASE(the_gradient_jump_penalty_measures_a_kink_and_nothing_else) {
  for (const Cells cells : all_kinds_of_cells)
    BOOST_TEST_CONTEXT("cells of kind " << static_cast<int>(cells)) {
      const int dim = dimension_of(cells);
      const forms::Formulation formulation = neumann_problem(box_mesh(cells, dim == 3 ? 2 : 4, 0.1));
      fem::Triangulation triangulation(formulation.coarse_mesh(), formulation.form.blocks);
      if (cells != Cells::tetrahedra)
        refine_irregularly(triangulation);
      const fem::Discretization discretization =
          with_face_integral(formulation, triangulation, 2, gradient_jump_penalty(dim));
      check_energy(discretization, formulation, dim == 1 ? "x^2" : "x^2 - 3*x*y + y", 0);
      // The derivative jumps by 2 (1 + y) on the plane x = 1/2, and 4 (1 + y)^2 has the integral 28/3.
      if (dim == 1)
        check_energy(discretization, formulation, "abs(x - 0.5)", 4);
      else
        check_energy(discretization, formulation, "abs(x - 0.5)*(1 + y)", 28.0 / 3);
    }
}

BOOST_AUTO_TEST_CASE(a_periodic_face_is_an_interior_face) {
  for (const Cells cells : {Cells::lines, Cells::triangles, Cells::hexahedra}) {
    const forms::Formulation formulation =
        neumann_problem(box_mesh(cells, 3), "periodic = [['left', 'right']]\n");
    fem::Triangulation triangulation(formulation.coarse_mesh(), formulation.form.blocks);
    refine_irregularly(triangulation);
    // The derivative of x (1 - x) is 1 on the left and -1 on the right.
    check_energy(with_face_integral(formulation, triangulation, 2, gradient_jump_penalty(formulation.dim())),
                 formulation, "x*(1 - x)", 4);
  }
}

BOOST_AUTO_TEST_CASE(each_face_counts_once_with_the_data_of_both_cells) {
  const forms::Formulation formulation = neumann_problem(box_mesh(Cells::quadrilaterals, 2));
  fem::Triangulation triangulation(formulation.coarse_mesh(), formulation.form.blocks);
  std::vector<bool> marked;
  for (const mesh::Subcell& cell : triangulation.active_cells())
    marked.push_back(cell.coarse_cell == 0);
  triangulation.refine(marked);
  const auto integral_of = [&](Expr integrand) {
    const fem::Discretization discretization =
        with_face_integral(formulation, triangulation, 1, integrand * mean(test_function(0)));
    const fem::DofVector residual = discretization.residual(discretization.form(), discretization.zero());
    return inner_product(residual, discretization.block_indicator(0));
  };
  // Two lines cross the square, and two of half the length cross its refined quarter.
  BOOST_TEST(std::abs(integral_of(1.0) - 3) < rounding);
  const Expr coefficient = select(compare(Op::less, coordinate(0), 0.5), 1.0, 10.0);
  BOOST_TEST(std::abs(integral_of(power(jump(coefficient), 2.0)) - 81) < rounding);
  // Cells of the sizes 1/4 and 1/2 meet along two sides of that quarter.
  const Expr cell_size(Symbol{Symbol::Kind::cell_size});
  BOOST_TEST(std::abs(integral_of(power(jump(cell_size), 2.0)) - 1.0 / 16) < rounding);
}

BOOST_AUTO_TEST_CASE(only_a_face_integral_couples_neighbours) {
  constexpr int n_cells = 8;
  const forms::Formulation formulation = neumann_problem(box_mesh(Cells::lines, n_cells));
  const fem::Triangulation triangulation(formulation.coarse_mesh(), formulation.form.blocks);
  const fem::Discretization discretization =
      with_face_integral(formulation, triangulation, 1, gradient_jump_penalty(1));
  // The matrices have three diagonals, and five.
  BOOST_TEST(discretization.matrix(forms::galerkin_problem(formulation).form).n_stored_entries() ==
             3 * n_cells + 1);
  BOOST_TEST(discretization.matrix(discretization.problem().form).n_stored_entries() == 5 * n_cells - 1);
}

BOOST_AUTO_TEST_CASE(interior_penalty_solves_the_simply_supported_plate) {
  const std::string solution = "(x - 2*x^3 + x^4)*(y - 2*y^3 + y^4)";
  const forms::Formulation formulation =
      problem_of(scalar_problem("laplacian(u) = 0", {{"all", "u = 0"}}), box_mesh(Cells::quadrilaterals, 4));
  const problem::Ansatz exact = formulas(formulation, {solution});
  const auto laplacian = [](Expr u) { return total_derivative(u, {0, 0}) + total_derivative(u, {1, 1}); };
  const Expr moment = laplacian(field(0));
  const Expr kink = jump(normal_derivative(2));
  const Expr test_moment = with_test_functions(moment);
  const Expr test_kink = with_test_functions(kink);
  // The method is stable once the penalty exceeds some multiple of degree^2 / h.
  const Expr penalty = 200.0 / mean(Expr(Symbol{Symbol::Kind::cell_size}));

  forms::VariationalProblem plate = forms::galerkin_problem(formulation);
  plate.form =
      forms::cell_form(moment * test_moment - laplacian(laplacian(exact.components[0])) * test_function(0));
  plate.form.interior_faces = {
      {penalty * kink * test_kink - mean(moment) * test_kink - mean(test_moment) * kink}};
  fem::Triangulation triangulation(formulation.coarse_mesh(), formulation.form.blocks);
  refine_irregularly(triangulation);
  // The solution lies in the space of degree 4, and the method is consistent.
  const fem::Discretization discretization(plate, triangulation, 4);
  const fem::NewtonResult root =
      fem::solve_by_newton(discretization, discretization.zero(), fem::Continuation::forbidden);
  BOOST_TEST(l2_distance(formulation, discretization.to_piecewise(root.solution.x), exact) < rounding);
}

BOOST_AUTO_TEST_CASE(an_integrand_must_be_linear_in_the_test_functions) {
  const Expr v = test_function(0);
  BOOST_CHECK_THROW(forms::test_terms(v * v), std::logic_error);
  BOOST_CHECK_THROW(forms::test_terms(v + field(0)), std::logic_error);
  BOOST_CHECK_THROW(forms::test_terms(jump(v)), std::logic_error);
}

bool have_same_cells(const fem::Triangulation& a, const fem::Triangulation& b) {
  return std::ranges::equal(a.active_cells(), b.active_cells(),
                            [](const mesh::Subcell& x, const mesh::Subcell& y) { return !(x < y || y < x); });
}

BOOST_AUTO_TEST_CASE(a_copy_of_a_triangulation_is_equal_and_independent) {
  for (const Cells cells : {Cells::lines, Cells::triangles, Cells::hexahedra}) {
    const forms::Formulation formulation = neumann_problem(box_mesh(cells, 2));
    fem::Triangulation original(formulation.coarse_mesh(), formulation.form.blocks);
    refine_irregularly(original);
    const long long n_cells = original.n_global_active_cells();
    fem::Triangulation copy(original);
    BOOST_TEST(have_same_cells(copy, original));
    copy.refine_all();
    BOOST_TEST(copy.n_global_active_cells() == n_cells << formulation.dim());
    BOOST_TEST(original.space(formulation.form.blocks, 1, fem::Coupling::cells).n_dofs <
               copy.space(formulation.form.blocks, 1, fem::Coupling::cells).n_dofs);
    original.refine_all();
    BOOST_TEST(have_same_cells(copy, original));
    BOOST_TEST((original.space(formulation.form.blocks, 2, fem::Coupling::cells).cell_dofs ==
                copy.space(formulation.form.blocks, 2, fem::Coupling::cells).cell_dofs));
  }
}

BOOST_AUTO_TEST_SUITE_END()
