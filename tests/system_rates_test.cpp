// Orders of convergence for systems, against manufactured solutions, and the Jacobian against differences.

#include "fem/discretization.h"
#include "fixtures.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(system_rates_test)

/// (part, condition)
using Conditions = std::vector<std::pair<std::string, std::string>>;

/// An equation for a vector v, in which the definition s is the exact solution.
forms::Formulation vector_problem(const std::string& equation, const Conditions& conditions,
                                  const std::string& definitions, mesh::Mesh mesh) {
  const std::string solution =
      mesh.dim == 2 ? "[sin(x + 2*y), cos(2*x)*exp(y)]" : "[sin(x + 2*y), cos(2*z)*exp(y), sin(x*z + y)]";
  return problem_of(
      fmt::format("fields = {{ v = 'vector' }}\nequations = {{ v = '{}' }}\n[define]\ns = '{}'\n{}\n{}",
                  equation, solution, definitions, boundaries(conditions)),
      std::move(mesh));
}

/// A momentum equation beside div(v) = 0. The exact velocity is s and the exact pressure q, and `load` is
/// their stress.
forms::Formulation flow_problem(const std::string& equation, const Conditions& conditions,
                                mesh::Mesh mesh = box_mesh(Cells::mixed, 4, 0.1)) {
  const std::string solution =
      mesh.dim == 2 ? "curl(sin(x + 1)*exp(y))" : "curl([sin(y*z), sin(x + z), cos(x)*exp(y)])";
  return problem_of(
      fmt::format(
          "fields = {{ v = 'vector', p = 'scalar' }}\nequations = {{ v = '{}', p = 'div(v) = 0' "
          "}}\n[define]\nnu = 0.5\ns = '{}'\n"
          "q = 'cos(pi*x)*exp(y)'\nstress = '2*nu*sym(grad(v)) - p*I'\nload = '2*nu*sym(grad(s)) - q*I'\n{}",
          equation, solution, boundaries(conditions)),
      std::move(mesh));
}

/// The L2 error of one field must fall with `order` when the cells are halved. The meshes are so coarse that
/// the rate may be a little lower, though well above the next order down, and that it may be higher.
void check_rate(const forms::Formulation& formulation, const std::vector<std::string>& exact, int degree,
                int field, double order) {
  const double rate = convergence_rate(formulation, exact, degree, field);
  constexpr double max_shortfall = 0.35;
  constexpr double max_excess = 1.2;
  BOOST_TEST((rate > order - max_shortfall && rate < order + max_excess),
             formulation.problem.equations[0].source.text << " in " << formulation.dim() << "D has order "
                                                          << rate);
}

/// The definitions of the stress of v and of s, for Lamé's first parameter and a shear modulus of 1.
std::string hooke(double lambda) {
  return fmt::format(
      "lam = {}\nstress = '2*sym(grad(v)) + lam*div(v)*I'\nload = '2*sym(grad(s)) + lam*div(s)*I'", lambda);
}

BOOST_AUTO_TEST_CASE(elasticity_in_both_forms_with_a_true_traction) {
  for (const Cells cells : {Cells::triangles, Cells::hexahedra})
    for (const std::string equation :
         {"-div(stress) = -div(load)", "laplacian(v) + (lam + 1)*grad(div(v)) = div(load)"}) {
      Conditions conditions{{"left", "v = s"},
                            {"right", "dot(stress, n) = dot(load, n)"},
                            {"top", "dot(stress - load, n) = 0"},
                            {"bottom", "v[1] = s[1]"},
                            {"bottom", "stress[0][1] = load[0][1]"}};
      if (cells == Cells::hexahedra)
        append(conditions, {{"bottom", "stress[2][1] = load[2][1]"}, {"back", "v = s"}, {"front", "v = s"}});
      check_rate(vector_problem(equation, conditions, hooke(2), box_mesh(cells, 3, 0.1)), {"s"}, 2, 0, 3);
    }
}

BOOST_AUTO_TEST_CASE(nearly_incompressible) {
  check_rate(vector_problem("-div(stress) = -div(load)", {{"all", "v = s"}}, hooke(1e4),
                            box_mesh(Cells::quadrilaterals, 4)),
             {"s"}, 4, 0, 4);
  const std::string text = "fields = { v = 'vector', p = 'scalar' }\nequations = { v = '-div(2*sym(grad(v - "
                           "s)) - p*I) = grad(q)', p = 'div(v - s) + (p - q)/1e8 = 0' }\n"
                           "[define]\ns = 'curl(sin(x)*exp(y))'\nq = 'x*sin(y)'\n";
  check_rate(problem_of(text + boundaries({{"left", "v = s"},
                                           {"right", "v = s"},
                                           {"top", "v = s"},
                                           {"bottom", "dot(2*sym(grad(v - s)) - (p - q)*I, n) = 0"}}),
                        box_mesh(Cells::triangles, 3)),
             {"s", "q"}, 2, 0, 3);
}

BOOST_AUTO_TEST_CASE(stokes_and_navier_stokes) {
  for (const Cells cells : {Cells::mixed, Cells::hexahedra})
    for (const std::string inertia : {"", "dot(grad(v), v) - dot(grad(s), s)"}) {
      const forms::Formulation formulation =
          flow_problem(inertia + " - nu*laplacian(v) + grad(p) = -div(load)", {{"all", "v = s"}},
                       box_mesh(cells, cells == Cells::mixed ? 4 : 3, 0.1));
      check_rate(formulation, {"s", "q"}, 2, 0, 3);
      check_rate(formulation, {"s", "q"}, 2, 1, 2);
    }
}

BOOST_AUTO_TEST_CASE(a_traction_beside_the_laplacian_equals_the_stress_form) {
  for (const std::string equation :
       {"-div(stress) = -div(load)", "-nu*laplacian(v) + grad(p) = -div(load)"}) {
    const forms::Formulation formulation =
        flow_problem(equation, {{"left", "v = s"},
                                {"bottom", "v = s"},
                                {"top", "dot(stress, n) = dot(load, n)"},
                                {"right", "dot(stress, n) = dot(load, n)"}});
    BOOST_TEST(formulation.constant_null_space.empty());
    check_rate(formulation, {"s", "q"}, 3, 0, 4);
    check_rate(formulation, {"s", "q"}, 3, 1, 3);
  }
}

BOOST_AUTO_TEST_CASE(slip_on_slanted_walls) {
  const Conditions conditions{{"wall", "dot(v, n) = dot(s, n)"},
                              {"wall", "cross(n, dot(stress - load, n)) = 0"}};
  mesh::Mesh mesh = stored_mesh("lshape");
  for (Point& x : mesh.nodes)
    x = {0.8 * x[0] - 0.6 * x[1], 0.6 * x[0] + 0.8 * x[1], 0};
  check_rate(vector_problem("-div(stress) = -div(load)", conditions, hooke(1), mesh), {"s"}, 2, 0, 3);
}

BOOST_AUTO_TEST_CASE(every_usual_outlet_gives_poiseuille_flow) {
  const std::vector<Conditions> outlets{{{"right", "p = 3"}},
                                        {{"right", "p = 3"}, {"right", "v = 0"}},
                                        {{"right", "u_x = 0"}, {"right", "v_x = 0"}, {"right", "p = 3"}},
                                        {{"right", "u_x - p = -3"}, {"right", "v_x = 0"}},
                                        {{"right", "u = y*(1 - y)"}, {"right", "v = 0"}, {"right", "p = 3"}}};
  for (const std::string viscous :
       {"u = 'u*u_x + v*u_y + p_x = u_xx + u_yy'\nv = 'u*v_x + v*v_y + p_y = v_xx + v_yy'",
        "u = 'div([2*u_x - p, u_y + v_x]) = 0'\nv = 'div([u_y + v_x, 2*v_y - p]) = 0'"})
    for (Conditions conditions : outlets) {
      for (const std::string wall : {"left", "top", "bottom"})
        append(conditions, {{wall, "u = y*(1 - y)"}, {wall, "v = 0"}});
      const forms::Formulation formulation = problem_of(
          "fields = { u = 'scalar', v = 'scalar', p = 'scalar' }\n[equations]\np = 'u_x + v_y = 0'\n" +
              viscous + "\n" + boundaries(conditions),
          box_mesh(Cells::triangles, 2));
      const fem::Solution solution = fem::solve_on(
          formulation, fem::Triangulation(formulation.coarse_mesh(), formulation.form.blocks), 2);
      // The solution lies in the space, so only the error of Newton's method is left.
      for (int field = 0; field < 3; ++field)
        BOOST_TEST(l2_distance(formulation, solution.fields,
                               formulas(formulation, {"y*(1 - y)", "0", "5 - 2*x"}), field) < 1e-10,
                   boundaries(conditions));
    }
}

BOOST_AUTO_TEST_CASE(maxwell) {
  for (const Cells cells : {Cells::triangles, Cells::quadrilaterals, Cells::tetrahedra, Cells::hexahedra}) {
    Conditions conditions{{"left", "cross(n, v) = cross(n, s)"},
                          {"top", "v = s"},
                          {"bottom", "cross(v - s, n) = 0"},
                          {"right", "cross(n, curl(v - s)) = 0"}};
    if (dimension_of(cells) == 3)
      append(conditions, {{"back", "v = s"}, {"front", "cross(n, curl(v - s)) = cross(n, cross(n, v - s))"}});
    const mesh::Mesh mesh = box_mesh(cells, cells == Cells::tetrahedra ? 1 : 2, 0.1);
    for (const int degree : {2, 3})
      check_rate(
          vector_problem("curl((1 + x)*curl(v)) + v = curl((1 + x)*curl(s)) + s", conditions, "", mesh),
          {"s"}, degree, 0, degree);
  }
}

/// Two coupled equations with small nonlinear terms in their fluxes, sources and conditions.
forms::Formulation random_system(std::mt19937& random) {
  const std::vector<std::string> factors{"a", "b", "a_x", "b_y", "a_y", "x*y", "sin(a*b)", "exp(b_x)", "b^2"};
  std::vector<std::string> terms(7);
  for (std::string& term : terms) {
    const std::string& first = factors[random() % factors.size()];
    term = fmt::format("0.1*{}*tanh({})", first, factors[random() % factors.size()]);
  }
  return problem_of(
      fmt::format("fields = {{ a = 'scalar', b = 'scalar' }}\n[equations]\na = '-div(3*grad(a) + [{}, {}]) "
                  "+ {} = 1'\nb = '(3 + a^2)*laplacian(b) = {} + {}'\n",
                  terms[0], terms[1], terms[2], terms[3], terms[4]) +
          boundaries(
              {{"left", "a = y"}, {"right", "a_x + a*b = " + terms[5]}, {"right", "b_x = " + terms[6]}}),
      box_mesh(Cells::mixed, 2, 0.1));
}

BOOST_AUTO_TEST_CASE(the_jacobian_matches_differences_on_random_operators) {
  // A central difference errs by step^2 and by 1e-16 / step, both far below the tolerance.
  constexpr double step = 1e-6;
  constexpr double tolerance = 1e-7;
  std::mt19937 random(7);
  std::uniform_real_distribution<double> uniform(-0.3, 0.3);
  for (int trial = 0; trial < 20; ++trial) {
    const forms::Formulation formulation = random_system(random);
    const fem::Triangulation triangulation(formulation.coarse_mesh(), formulation.form.blocks);
    const fem::Discretization discretization(forms::galerkin_problem(formulation), triangulation, 2);
    const fem::CompiledForm& form = discretization.form();
    const auto random_vector = [&] {
      fem::DofVector vector = discretization.zero();
      std::ranges::generate(vector.values(), [&] { return uniform(random) / 5; });
      return vector;
    };
    const fem::DofVector u = random_vector();
    const fem::DofVector direction =
        discretization.distribute_constraints(random_vector(), fem::Inhomogeneity::zero);
    const fem::DofVector difference = discretization.residual(form, u + step * direction) -
                                      discretization.residual(form, u - step * direction);
    const fem::DofVector product =
        discretization.linearize(form, u, discretization.zero()).jacobian.matrix * direction;
    BOOST_TEST(l2_norm(product - 0.5 / step * difference) < tolerance * l2_norm(product));
  }
}

BOOST_AUTO_TEST_SUITE_END()
