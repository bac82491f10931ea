#include "forms/built_in_conditions.h"
#include "measure/point_values.h"
#include "typed_problems.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(verification_test)

mesh::Mesh square() {
  return box_mesh(Cells::triangles, 2);
}

/// r^(2/3) sin(2 angle/3) about the inner corner of the L-shape. The angle is cut outside the domain.
constexpr auto corner =
    "angle = 'atan2(x - y, -x - y) + 3*pi/4'\nr = 'sqrt(x^2 + y^2)'\nsingular = 'r^(2/3)*sin(2*angle/3)'\n";

BOOST_AUTO_TEST_CASE(a_known_error_is_found_in_every_norm) {
  for (const Cells cells : {Cells::lines, Cells::mixed, Cells::hexahedra})
    for (const std::string exact : {"", "[exact]\nu = 's'"}) {
      const forms::Formulation formulation = problem_of(
          scalar_problem("-laplacian(u) = -laplacian(s)", {{"all", "u = s"}}, "s = 'exp(x)'") + exact,
          box_mesh(cells, 2));
      const Verification verdict = verification_of(formulation, {"s + 1e-3*sin(pi*x)"});
      const double l2 = 1e-3 / std::sqrt(2);
      check_error(error_in(verdict, Norm::l2), l2);
      check_error(error_in(verdict, Norm::h1_semi), pi * l2);
      check_error(error_in(verdict, Norm::h1), std::hypot(1, pi) * l2);
      check_error(error_in(verdict, Norm::h2), std::hypot(1, pi, pi * pi) * l2, 0.025);
      check_error(error_in(verdict, Norm::c0), 1e-3);
      BOOST_CHECK_CLOSE(error_in(verdict, Norm::l2)->relative.value(), l2 / std::sqrt(std::expm1(2) / 2), 1);
      BOOST_CHECK_CLOSE(verdict.residuals.value().interior.l2.value(), pi * pi * l2, 0.1);
      BOOST_CHECK_CLOSE(verdict.residuals.value().interior.max.value(), pi * pi * 1e-3, 0.1);
      BOOST_CHECK_SMALL(verdict.residuals.value().boundary.l2.value() -
                            l2 * std::sqrt(2.0 * (formulation.dim() - 1)),
                        1e-6);
    }
}

BOOST_AUTO_TEST_CASE(the_uncertainty_holds_on_random_problems) {
  std::mt19937 random(3);
  std::uniform_real_distribution<double> uniform(0, 1);
  for (int trial = 0; trial < 8; ++trial) {
    std::array<double, 4> c{};
    std::generate(c.begin(), c.end(), [&] { return uniform(random); });
    const double size = std::pow(10, -1 - 4 * c[0]);
    const std::string definitions = fmt::format("s = 'sin({}*x*y + y)/(1 + {}*x^2)'\nk = '{}*(1 + x*y)'",
                                                9 * c[1], 20 * c[2], std::pow(10, 18 * c[3] - 9));
    const Verification verdict = verification_of(
        problem_of(scalar_problem("div(k*grad(u)) = div(k*grad(s))", {{"all", "u = s"}}, definitions),
                   box_mesh(Cells::mixed, 2, 0.2)),
        {fmt::format("s + {}*x", size)});
    check_error(error_in(verdict, Norm::l2), size / std::sqrt(3));
    check_error(error_in(verdict, Norm::h1_semi), size);
    check_error(error_in(verdict, Norm::c0), size);
  }
}

BOOST_AUTO_TEST_CASE(h2_exists_at_a_corner_only_if_the_solution_is_smooth) {
  for (const std::string exact : {"", "[exact]\nu = 's'"})
    for (const std::string solution : {"singular", "exp(x)*sin(y)", "exp(x)*sin(y) + 1e-3*singular"}) {
      const forms::Formulation formulation = problem_of(
          scalar_problem("laplacian(u) = 0", {{"all", "u = s"}}, corner + ("s = '" + solution + "'")) + exact,
          stored_mesh("lshape"));
      const Verification verdict = verification_of(formulation, {"s + 0.01*x"});
      check_error(error_in(verdict, Norm::h1_semi), 0.01 * std::sqrt(3));
      check_error(error_in(verdict, Norm::c0), 0.01);
      BOOST_TEST(error_in(verdict, Norm::h2).has_value() == !mentions({solution}, "singular"),
                 solution << exact);
    }
}

BOOST_AUTO_TEST_CASE(singular_data_void_h2) {
  const Verification verdict = verification_of(
      problem_of(scalar_problem("-u_xx = 0.1875*x^-1.25", {{"all", "u = x"}}), box_mesh(Cells::lines, 4)),
      {"x"});
  check_error(error_in(verdict, Norm::l2), std::sqrt(1 / 2.5 - 2 / 2.75 + 1 / 3.0));
  BOOST_TEST(!error_in(verdict, Norm::h2).has_value());
  BOOST_TEST(!verdict.residuals.value().interior.l2);
  BOOST_TEST(!verdict.residuals.value().interior.max);
}

BOOST_AUTO_TEST_CASE(an_interface_shows_what_the_residual_misses) {
  for (const Cells cells : {Cells::lines, Cells::triangles}) {
    const Verification verdict =
        verification_of(problem_of(scalar_problem("div(if(x < 0.5, 1, 10)*grad(u)) = 0",
                                                  {{"left", "u = 0"}, {"right", "u = 1"}}),
                                   box_mesh(cells, 2)),
                        {"x"});
    check_error(error_in(verdict, Norm::c0), 9.0 / 22);
    BOOST_TEST(verdict.residuals.value().interior.max.value() == 0);
    BOOST_CHECK_CLOSE(verdict.residuals.value().interfaces.at(0).l2.value(), 9.0, 1e-6);
    check_mentions(error_in(verdict, Norm::h2).reason(), {"coefficient jumps"});
  }
}

BOOST_AUTO_TEST_CASE(an_interface_inside_a_cell) {
  const Verification verdict =
      verification_of(problem_of(scalar_problem("div(if(x < 0.3, 1, 10)*grad(u)) = 0", {{"all", "u = x"}}),
                                 box_mesh(Cells::lines, 2)),
                      {"x"});
  check_error(error_in(verdict, Norm::c0), 0.3 / 0.37 - 0.3);
  check_error(error_in(verdict, Norm::h1_semi),
              std::sqrt(0.3 * std::pow(1 / 0.37 - 1, 2) + 0.7 * std::pow(0.1 / 0.37 - 1, 2)));
  BOOST_CHECK_CLOSE(verdict.residuals.value().interfaces.at(0).max.value(), 9.0, 1e-6);
}

BOOST_AUTO_TEST_CASE(a_factor_that_jumps_outside_div_is_taken_literally) {
  const forms::Formulation formulation = problem_of(
      scalar_problem("if(x < 0.5, 1, 10)*u_xx = 0", {{"all", "u = x"}}), box_mesh(Cells::lines, 2));
  check_error(error_in(verification_of(formulation, {"x + 0.1"}), Norm::c0), 0.1);
}

BOOST_AUTO_TEST_CASE(jumping_boundary_values_void_h1) {
  const forms::Formulation formulation = problem_of(
      scalar_problem("laplacian(u) = 0",
                     {{"left", "u = 1"}, {"bottom", "u = 0"}, {"top", "u = s"}, {"right", "u = s"}},
                     "s = '2/pi*atan2(y, x)'"),
      square());
  const Verification verdict = verification_of(formulation, {"0.25"});
  check_error(error_in(verdict, Norm::c0), 0.75);
  // In polar coordinates, the integral of (2 t/pi - 1/4)^2 / (2 max(cos t, sin t)^2).
  double sum = 0;
  for (int i = 0; i < 20000; ++i) {
    const double t = (i + 0.5) * pi / 40000;
    sum += std::pow((2 * t / pi - 0.25) / std::max(std::cos(t), std::sin(t)), 2) * pi / 80000;
  }
  BOOST_CHECK_CLOSE(error_in(verdict, Norm::l2)->value, std::sqrt(sum), 0.01);
  check_mentions(error_in(verdict, Norm::h1).reason(), {"jump at (0, 0)"});
}

BOOST_AUTO_TEST_CASE(a_narrow_source_on_a_gauss_point_is_not_taken_for_resolved) {
  // Far from the source, u is its integral times Green's function.
  for (const double node : {gauss(4).nodes[1], gauss(5).nodes[1]}) {
    const double centre = (13 + node) / 32;
    const forms::Formulation formulation =
        problem_of(scalar_problem(fmt::format("-u_xx + u = exp(-((x - {})/2e-5)^2)/2e-5", centre), {}),
                   box_mesh(Cells::lines, 1));
    BOOST_CHECK_CLOSE(solved_at(formulation, Point(0, 0, 0)),
                      std::sqrt(pi) * std::cosh(1 - centre) / std::sinh(1), 0.1);
  }
}

BOOST_AUTO_TEST_CASE(thin_layers_and_narrow_sources_are_resolved) {
  const std::vector<std::tuple<Cells, std::string, std::string>> cases{
      {Cells::lines, "-1e-6*u_xx + u_x = 0", "exp((x - 1)/1e-6)"},
      {Cells::quadrilaterals, "-2e-3*laplacian(u) + u_x = 0", "exp((x - 1)/2e-3)"},
      {Cells::lines, "-1e-8*u_xx + u = 0", "exp(-x/1e-4)"},
      {Cells::triangles, "laplacian(u) = laplacian(s)", "exp(-((x - 0.41)^2 + (y - 0.63)^2)/1e-6)"}};
  for (const auto& [cells, equation, solution] : cases) {
    const forms::Formulation formulation = problem_of(
        scalar_problem(equation, {{"all", "u = s"}}, "s = '" + solution + "'"), box_mesh(cells, 2));
    const Verification verdict = verification_of(formulation, {"0"});
    const double width = cells == Cells::triangles        ? pi * 1e-6
                         : cells == Cells::quadrilaterals ? 2e-3
                         : mentions({equation}, "u_x =")  ? 1e-6
                                                          : 1e-4;
    check_error(error_in(verdict, Norm::l2), std::sqrt(width / 2));
    check_error(error_in(verdict, Norm::c0), 1);
    BOOST_TEST(error_in(verdict, Norm::h2).reason() == "");
  }
}

BOOST_AUTO_TEST_CASE(a_floating_field_loses_its_mean) {
  const Verification verdict =
      verification_of(problem_of(scalar_problem("-laplacian(u) = pi^2*cos(pi*x)", {}), square()),
                      {"cos(pi*x) + 70 + 0.01*y"});
  check_error(error_in(verdict, Norm::c0), 0.005);
  BOOST_CHECK_CLOSE(error_in(verdict, Norm::l2)->solution_norm, std::sqrt(0.5), 0.01);
}

BOOST_AUTO_TEST_CASE(singular_problems_give_no_figure) {
  const std::string body = "fields = { u = 'vector' }\nequations = { u = 'div(sym(grad(u))) = 0' }\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {scalar_problem("-laplacian(u) = 1", {}), "must balance"},
      {scalar_problem("-laplacian(u) - 2*pi^2*u = 1", {{"all", "u = 0"}}), "resonance"},
      {scalar_problem("-laplacian(u) - 5*pi^2*u = sin(pi*x)*sin(pi*y)", {{"all", "u = 0"}}), "resonance"},
      {body, "rigid motion"},
      {body + boundaries({{"left", "u[0] = 0"}}), "rigid motion"},
      {"fields = { u = 'vector' }\nequations = { u = 'curl(curl(u)) = [1, 0]' }\n" +
           boundaries({{"all", "cross(n, u) = 0"}}),
       "gradients"},
      {scalar_problem("-laplacian(u) = 10*exp(u)", {{"all", "u = 0"}}), "History of the residual"}};
  for (const auto& [text, words] : cases) {
    const forms::Formulation formulation = problem_of(text, square());
    const Verification verification =
        reference::compare_with_solution(
            formulation, formulas(formulation, {formulation.components() == 1 ? "x" : "[x, y]"}))
            .verification;
    check_mentions(verification.failure.value_or(""), {words});
    BOOST_TEST(!error_in(verification, Norm::l2).has_value());
    BOOST_TEST(verification.residuals.value().interior.l2.has_value());
  }
}

BOOST_AUTO_TEST_CASE(near_resonance_is_no_singularity) {
  const forms::Formulation formulation =
      problem_of(scalar_problem("-laplacian(u) - (2*pi^2 - 1e-4)*u = 1e-4*s", {{"all", "u = 0"}},
                                "s = 'sin(pi*x)*sin(pi*y)'"),
                 square());
  check_error(error_in(verification_of(formulation, {"0.9*s"}), Norm::l2), 0.05);
}

BOOST_AUTO_TEST_CASE(rounding_and_the_cap_widen_the_uncertainty) {
  const std::string text =
      scalar_problem("-laplacian(u) = -laplacian(s)", {{"all", "u = s"}}, "s = 'sin(5*x*y)'");
  const Verification capped =
      verification_of(problem_of(text + "[discretization]\nmax_unknowns = 300", square()), {"s + 1e-4"});
  check_error(error_in(capped, Norm::l2), 1e-4, 1e3);
  check_mentions(joined(capped.warnings), {"--max-unknowns"});
  const Verification perfect = verification_of(problem_of(text, square()), {"s"});
  BOOST_TEST(error_in(perfect, Norm::l2)->value <= error_in(perfect, Norm::l2)->uncertainty);
  BOOST_TEST(error_in(perfect, Norm::l2)->uncertainty < 1e-11);
  check_mentions(joined(perfect.warnings), {"double precision"});
}

BOOST_AUTO_TEST_CASE(a_wrong_exact_solution_is_refused) {
  const std::string text =
      scalar_problem("div(if(x < 0.5, 1, 3)*grad(u)) = 0", {{"left", "u = 0"}, {"right", "u = 1"}}) +
      "[exact]\nu = ";
  const std::vector<std::pair<std::string, std::string>> cases{{"'x^2'", "misses 'div"},
                                                               {"'2*x'", "'u = 1' on right"},
                                                               {"'x'", "flux jumps by 2"},
                                                               {"'x > 0.5'", "it jumps"}};
  for (const auto& entry : cases)
    check_mentions(message_of([&] { verification_of(problem_of(text + entry.first, square()), {"x"}); }),
                   {"[exact]", entry.second});
  check_error(
      error_in(verification_of(problem_of(text + "'min(1.5*x, 0.5 + x/2)'", square()), {"x"}), Norm::c0),
      0.25);
}

BOOST_AUTO_TEST_CASE(relu_has_no_h2_and_elu_has) {
  const forms::Formulation formulation =
      problem_of(scalar_problem("-laplacian(u) = 0", {{"all", "u = x"}}), square());
  for (const std::string activation : {"relu", "elu"}) {
    const Verification verdict = verification_of_ansatz(
        formulation, forms::checked_ansatz(formulation, random_network({2, 12, 1}, activation, 4)));
    BOOST_TEST(mentions(verdict.warnings, "ReLU") == (activation == "relu"));
    BOOST_TEST(error_in(verdict, Norm::h2).has_value() == (activation == "elu"));
    BOOST_TEST(error_in(verdict, Norm::h1).reason() == "");
  }
}

BOOST_AUTO_TEST_CASE(edge_elements_are_right_at_a_corner_where_nodal_ones_are_not) {
  const std::string text =
      "fields = { E = 'vector' }\nequations = { E = 'curl(curl(E)) + E = grad(singular)' }\n[define]\n" +
      std::string(corner) +
      boundaries({{"all", "cross(n, E) = if(r < 0.9999, 0, cross(n, grad(singular)))"}});
  const forms::Formulation formulation = problem_of(text, stored_mesh("lshape"));
  const Verification verdict = verification_of(formulation, {"grad(singular) + [0.2, 0]"});
  check_error(error_in(verdict, Norm::hcurl), 0.2 * std::sqrt(3));
  BOOST_TEST(!error_in(verdict, Norm::h1).has_value());
  BOOST_TEST(!error_in(verdict, Norm::c0).has_value());
  const forms::Formulation nodal =
      problem_of(text + "[discretization]\nelement = 'lagrange'", stored_mesh("lshape"));
  const auto distance = [](const forms::Formulation& own) {
    fem::Triangulation triangulation(own.problem.coarse_mesh, own.form.blocks);
    triangulation.refine_all();
    return l2_distance(own, fem::solve_on(own, triangulation, 4).fields, formulas(own, {"grad(singular)"}));
  };
  BOOST_TEST(distance(nodal) > 3 * distance(formulation));
}

BOOST_AUTO_TEST_CASE(the_other_solution_of_bratu_is_pointed_out) {
  // u = 2 log(cosh(t/4)/cosh(t (x - 1/2)/2)) for each root t of t = sqrt(2) cosh(t/4).
  const forms::Formulation formulation = problem_of(
      scalar_problem("u_xx + exp(u) = 0", {{"all", "u = 0"}}, "t = 10.9387028"), box_mesh(Cells::lines, 4));
  const Verification verdict = verification_of(formulation, {"2*log(cosh(t/4)/cosh(t*(x - 0.5)/2))"});
  BOOST_CHECK_CLOSE(error_in(verdict, Norm::c0)->value, 4.091467 - 0.140539, 1e-3);
  check_mentions(joined(verdict.warnings), {"another solution"});
  BOOST_TEST(!mentions(verification_of(formulation, {"0"}).warnings, "another solution"));
}

BOOST_AUTO_TEST_CASE(derived_quantities_are_compared) {
  const forms::Formulation formulation =
      problem_of(scalar_problem("-div(flux) = -2", {{"all", "u = x^2"}}, "flux = 'grad(u)'") +
                     "[quantities]\ntwice = '2*u'\n[network]\noutputs = { u = 'x^2 + 0.1 + 0*out[0]', flux = "
                     "'[2*x, 0.3]' }",
                 square());
  const Verification verdict =
      verification_of_ansatz(formulation, forms::checked_ansatz(formulation, random_network({2, 1}, "", 1)));
  check_error(error_in(verdict, Norm::l2, 1), 0.3);
  check_error(error_in(verdict, Norm::c0, 2), 0.2);
}

BOOST_AUTO_TEST_CASE(the_cavity_converges_unaided_at_reynolds_1000) {
  const forms::Formulation formulation =
      forms::load_formulation(io::read_problem_file(PROJECT_FOLDER "/examples/cavity/problem.toml"));
  std::vector<std::string> warnings;
  const fem::PiecewisePolynomial fields =
      reference::solve_problem(formulation, 2e-3, warnings).solution.fields;
  const Table values = measure::values_at(
      formulation.coarse_mesh(), fields.active_cells, fem::as_function(fields), 3,
      measure::locate_rows(formulation.problem, {{1, {0.5, 0.1717}}, {2, {0.1578, 0.5}}}, ""));
  // Botella and Peyret, Computers & Fluids 27 (1998): the extreme speeds on the centre lines.
  BOOST_CHECK_CLOSE(values[0][0], -0.3885698, 0.3);
  BOOST_CHECK_CLOSE(values[1][1], 0.3769447, 0.3);
}

BOOST_AUTO_TEST_SUITE_END()
