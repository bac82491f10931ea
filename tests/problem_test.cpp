// Reading a problem: mistakes in its file, what follows from its equations, and the generic state.

#include "expression/calculus.h"
#include "fixtures.h"
#include "io/tables/csv.h"
#include "network/builder.h"
#include "support/files.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(problem_test)

forms::Formulation on_square(const std::string& text) {
  return problem_of(text, box_mesh(Cells::triangles, 2));
}

BOOST_AUTO_TEST_CASE(bad_files_name_the_line_and_the_mend) {
  const std::string poisson = "-laplacian(u) = 1";
  struct BadFile {
    std::string text;
    std::vector<std::string> expected_words;
  };
  const std::vector<BadFile> files{
      {"equation = { u = 'u = 1' }", {"test.toml:1", "Did you mean 'equations'"}},
      {"\nequations = { u = u_xx }", {"test.toml:2", "not valid TOML", "^"}},
      {"equations = { T = 'T_xx = 1' }", {"no field", "fields = { T"}},
      {"a" + joined(std::vector<std::string>(300), ".a") + " = 1", {"test.toml:1", "nested"}},
      {scalar_problem("-laplacian(u)", {}), {"test.toml:1", "'='"}},
      {scalar_problem("grad(u) = 0", {}), {"must be a scalar"}},
      {scalar_problem("laplacian(laplacian(u_x)) = 1", {}), {"above four is not supported"}},
      {scalar_problem("-laplacian(u) = sqrt(x - 0.5)", {}), {"test.toml:1", "NaN"}},
      {scalar_problem(poisson, {}, "k = nan"), {"test.toml:3", "NaN"}},
      {scalar_problem(poisson, {}, "x = 1"), {"test.toml:3", "coordinate"}},
      {scalar_problem(poisson, {{"lft", "u = 0"}}), {"test.toml:5", "Did you mean 'left'", "top (4)"}},
      {scalar_problem(poisson, {{"all", "u = 0"}, {"top", "u = 1"}}),
       {"test.toml:9", "conflicts with 'u = 0' (test.toml:6)"}},
      {scalar_problem(poisson, {{"all", "u = 0"}, {"top", "u_y = 1"}}), {"conflicts"}},
      {scalar_problem(poisson, {{"top", "u_y = 0"}, {"top", "u_y = u"}}), {"conflicts"}},
      {scalar_problem("-div(3*grad(u)) = 1", {{"top", "u_x = 1"}}),
       {"no multiple of the flux", "3*u_x*n[0] + 3*u_y*n[1]"}},
      {scalar_problem(poisson, {{"top", "u^2 = 1"}}), {"not linear"}},
      {scalar_problem(poisson, {}) + "[[boundary]]\nwhere = 'x > 1'\nconditions = ['u = 0']",
       {"selects no face"}},
      {scalar_problem("-laplacian(u) = region(\"sof\")", {}), {"Did you mean 'soft'"}}};
  for (const BadFile& file : files)
    check_mentions(message_of([&] { on_square(file.text); }), file.expected_words);
}

BOOST_AUTO_TEST_CASE(the_same_condition_may_stand_twice) {
  const forms::Formulation formulation =
      on_square(scalar_problem("u_xx + u_yy = 0", {{"all", "u = 0"}, {"top", "u = 0"}, {"left", "2*u = 0"}}));
  BOOST_TEST(formulation.warnings.empty());
}

BOOST_AUTO_TEST_CASE(what_is_not_elliptic_has_an_obstacle) {
  for (const std::string equation : {"u_y = u_xx", "u_xx = u_yy", "-div((x - 0.4)*grad(u)) = 1",
                                     "u_xx*u_yy = 1", "-div(region(\"soft\")*grad(u)) = 1"})
    BOOST_TEST(on_square(scalar_problem(equation, {{"all", "u = 0"}})).obstacle.has_value(), equation);
}

BOOST_AUTO_TEST_CASE(parts_without_a_condition_and_jumps_outside_div_are_reported) {
  const forms::Formulation formulation =
      on_square(scalar_problem("-k*laplacian(u) = 1", {{"left", "u = 0"}}, "k = 'if(x < 0.3, 1, 5)'"));
  check_mentions(joined(formulation.warnings), {"outside div", "bottom, right, top", "zero flux"});
  BOOST_TEST(
      on_square(scalar_problem("-(1 + abs(x - 0.3))*laplacian(u) = 1", {{"all", "u = 0"}})).warnings.empty());
}

BOOST_AUTO_TEST_CASE(a_piecewise_derivative_of_what_may_jump_is_reported) {
  const auto with_equation = [](const std::string& equation) {
    return on_square(scalar_problem(equation, {{"all", "u = 0"}}));
  };
  for (const std::string operand : {"if(u > 0.5, 2*u, u)", "u*if(x > 0.5, 2, 1)", "2*u + atan2(u - 0.5, -1)",
                                    "u + abs(u - 0.5)/(u - 0.5)"})
    check_mentions(joined(with_equation("-laplacian(u) + grad(" + operand + ")[0] = 1").warnings),
                   {"piece by piece"});
  for (const std::string equation :
       {"-laplacian(u + if(u < 0, u, if(u < 1, 0, u - 1))) = 1", "-div(if(x > 0.5, 2, 1)*grad(u)) = 1",
        "-laplacian(u) + if(x > 0.7, 1, 0)*div([if(x < 0.3, x, 0.3)*u, 0]) = 1"}) {
    const forms::Formulation formulation = with_equation(equation);
    BOOST_TEST((!formulation.obstacle && formulation.warnings.empty()), equation);
  }
  for (const std::string term : {"(x > 0.5)*div([(x > 0.5)*u, 0])", "(u > 0.5)*div([(x > 0.5) + u, 0])",
                                 "u_x*div([(x > 0.5)*u, 0])", "div([(u > 0.5) + x, 0])^2"})
    check_mentions(joined(with_equation("-laplacian(u) + " + term + " = 1").warnings), {"piece by piece"});
}

BOOST_AUTO_TEST_CASE(the_product_rule_is_not_applied_to_a_factor_that_jumps) {
  const forms::Formulation divided =
      on_square(scalar_problem("-if(u > 0.5, 2, 1)*laplacian(u) = 0", {{"all", "u = x"}}));
  check_mentions(joined(divided.warnings), {"outside div"});
  BOOST_TEST(std::ranges::all_of(divided.form.all_fluxes(), is_affine));
  const forms::Formulation two_phases =
      on_square("fields = { v = 'vector', p = 'scalar' }\n"
                "equations = { v = 'grad(p)/if(x < 0.5, 1, 4) - laplacian(v) = 0', p = 'div(v) = 0' }");
  check_mentions(two_phases.obstacle.value().reason, {"outside div", "pressure"});
}

BOOST_AUTO_TEST_CASE(elements_follow_from_the_equations) {
  const auto roles = [](const std::string& text) { return on_square(text).form.roles; };
  const std::vector<forms::Role> nedelec(2, forms::Role::edge);
  BOOST_CHECK(roles("fields = { E = 'vector' }\nequations = { E = 'curl(curl(E)) + E = 0' }") == nedelec);
  BOOST_CHECK(roles("fields = { E = 'vector' }\nequations = { E = 'grad(div(E)) - laplacian(E) + E = 0' }") ==
              nedelec);
  BOOST_CHECK(roles("fields = { a = 'scalar', b = 'scalar' }\nequations = { a = 'b_xy - a_yy + a = 0', b = "
                    "'a_xy - b_xx + b = 0' }") == nedelec);
  BOOST_CHECK(roles("fields = { E = 'vector' }\nequations = { E = 'curl(curl(E)) - grad(div(E)) = 0' }") ==
              std::vector(2, forms::Role::primal));
  const forms::Formulation stokes =
      on_square("fields = { q = 'scalar', a = 'vector' }\nequations = { a = 'grad(q) = "
                "laplacian(a)', q = 'div(a) = 0' }\n" +
                boundaries({{"all", "a = 0"}}));
  BOOST_CHECK(stokes.form.roles ==
              (std::vector{forms::Role::multiplier, forms::Role::primal, forms::Role::primal}));
  BOOST_TEST(stokes.constant_null_space == std::vector{0});
}

BOOST_AUTO_TEST_CASE(an_ansatz_in_space_and_time_is_differentiated_by_both) {
  // u = a t N(x, c t) with the network N(x, s) = sin(x - 2 s), and the parameters a and c.
  network::GraphBuilder builder(2);
  const network::Operands wave = builder.activate("sin", builder.dense(builder.input(), {1.0, -2.0}));
  const Expr time = independent_variable({.space = 1, .has_time = true}, 1);
  const auto parameter = [](int k) { return Expr(Symbol{Symbol::Kind::parameter, k}); };
  const problem::Ansatz ansatz{.dim = 1,
                               .components = {parameter(0) * time * Expr(Symbol{Symbol::Kind::output, 0})},
                               .graph = std::make_shared<const network::Graph>(builder.finish(wave)),
                               .inputs = {coordinate(0), parameter(1) * time},
                               .has_time = true};
  Scope scope({.variables = ansatz.variables(), .fields = {{"u"}}});
  const problem::Formula formula(ansatz, scope.expression({"[u, u_t - laplacian(u), u_xt]", ""}).entries);

  const mesh::CoarseMesh coarse_mesh = mesh::make_coarse_mesh(box_mesh(Cells::lines, 1));
  mesh::MappedPoints points = mesh::mapped_quadrature(coarse_mesh, mesh::Subcell{}, gauss(3));
  BOOST_CHECK_THROW(formula(points, {1, 1}), std::logic_error);
  constexpr double t = 0.7;
  constexpr double c = 0.25;
  points = mesh::at_time(points, t);
  BOOST_CHECK_THROW(formula(points), std::logic_error);
  for (const double a : {1.0, -3.0}) {
    const Table values = formula(points, {a, c});
    for (int q = 0; q < points.size(); ++q) {
      const double sine = std::sin(points.x[q][0] - 2 * c * t);
      const double cosine = std::cos(points.x[q][0] - 2 * c * t);
      BOOST_CHECK_SMALL(values[0][q] - a * t * sine, 1e-13);
      BOOST_CHECK_SMALL(values[1][q] - a * (sine - 2 * c * t * cosine + t * sine), 1e-13);
      BOOST_CHECK_SMALL(values[2][q] - a * (cosine + 2 * c * t * sine), 1e-13);
    }
  }
}

BOOST_AUTO_TEST_CASE(generic_values_are_distinct) {
  constexpr int n_components = 30;
  std::vector<double> values;
  for (int component = 0; component < n_components; ++component)
    for (const Partial& partial : partials_up_to(4, 4))
      values.push_back(problem::generic_value(component, partial));
  std::ranges::sort(values);
  BOOST_TEST(values.front() >= 0.25);
  BOOST_TEST(values.back() <= 0.75);
  // A hundred times the tolerance of `vanishes`, so that no difference of two passes for zero.
  const auto are_close = [](double lower, double upper) { return upper - lower < 1e-9; };
  BOOST_TEST((std::ranges::adjacent_find(values, are_close) == values.end()));
}

BOOST_AUTO_TEST_CASE(no_signed_sum_of_partials_seems_to_vanish) {
  const mesh::CoarseMesh square = mesh::make_coarse_mesh(box_mesh(Cells::quadrilaterals, 1));
  BOOST_TEST(!problem::vanishes(field(0) - field(0, {0}) - field(0, {1}) + field(0, {0, 0}),
                                {mesh::mapped_quadrature(square, mesh::Subcell{}, gauss(1))}));
  // All sums of the ten partials up to order 2 in 3D, with the factors -1, 0 and 1. Only the empty one is
  // zero.
  std::vector<double> sums{0.0};
  for (const Partial& partial : partials_up_to(3, 2)) {
    const double value = problem::generic_value(0, partial);
    for (const double sum : std::vector(sums))
      append(sums, {sum - value, sum + value});
  }
  BOOST_TEST(std::ranges::count_if(sums, [](double sum) { return std::abs(sum) < 1e-9; }) == 1);
}

BOOST_AUTO_TEST_CASE(generic_values_have_no_equal_differences) {
  // In an arithmetic progression modulo 1, many differences would be equal to rounding.
  std::vector<double> values;
  for (const int component : {0, 1})
    for (const Partial& partial : partials_up_to(2, 4))
      values.push_back(problem::generic_value(component, partial));
  BOOST_TEST_REQUIRE(values.size() == 30);
  std::vector<double> differences;
  for (int i = 0; i < count(values); ++i)
    for (int j = 0; j < i; ++j)
      differences.push_back(std::abs(values[i] - values[j]));
  std::ranges::sort(differences);
  for (int k = 1; k < count(differences); ++k)
    BOOST_TEST(differences[k] - differences[k - 1] > 1e-9);
}

BOOST_AUTO_TEST_CASE(the_generic_state_is_the_same_in_jets_and_in_expressions) {
  const mesh::CoarseMesh coarse_mesh = mesh::make_coarse_mesh(box_mesh(Cells::hexahedra, 1));
  const mesh::MappedPoints points = mesh::mapped_quadrature(coarse_mesh, mesh::Subcell{}, gauss(1));
  const Jets state = problem::generic_state(points, 2, 4);
  for (const Partial& partial : partials_up_to(3, 4)) {
    const Expr symbol = field(1, partial);
    BOOST_TEST(problem::evaluate(Tape({symbol}), points, state)[0][0] ==
               problem::at_generic_state(symbol).value());
  }
  // Components do not repeat the values of one another.
  BOOST_TEST(!problem::vanishes(field(0, {0, 0, 0}) - field(1), {points}));
}

BOOST_AUTO_TEST_CASE(tables_read_alike_however_they_were_saved) {
  TemporaryFolder folder;
  // Plain; with a byte order mark and Windows line ends; with decimal commas; and with blanks between
  // columns.
  for (const std::string text : {"0.5,-1\n2,3.25\n", "\xEF\xBB\xBFX,Y,u\r\n0.5,-1,7\r\n\r\n2,3.25,8",
                                 "# title\nx;y\n0,5;-1\n2;3,25\n", "% note\n 0.5 \t -1\n2   3.25\n"}) {
    const std::vector<io::PointRow> rows = io::read_points(folder.store("p.csv", text), 2);
    BOOST_TEST(rows.size() == 2);
    BOOST_TEST(rows.at(0).coordinates == (std::vector{0.5, -1.0}));
    BOOST_TEST(rows.at(1).coordinates == (std::vector{2.0, 3.25}));
  }
  for (const std::string text :
       {"x,y\n0.5,nan\n", "x,y\n0.5\n", "x,y\n#N/A,0.5\n1.0,2\n", "1.5,2\n0.5,abc\n"})
    check_mentions(message_of([&] { io::read_points(folder.store("p.csv", text), 2); }), {"p.csv:2"});
  BOOST_TEST(io::read_points(folder.store("p.csv", ",y,x\n0,0.25,0.5\n"), 2).at(0).coordinates ==
             (std::vector{0.5, 0.25}));
}

BOOST_AUTO_TEST_CASE(a_condition_holds_on_whole_faces) {
  const auto load = [](const std::string& factor) {
    return problem_of(
        scalar_problem("laplacian(u) = 0", {{"left", "u = 0"}, {"right", factor + "*(u - 1) = 0"}}),
        box_mesh(Cells::quadrilaterals, 2));
  };
  check_mentions(message_of([&] { load("max(0, 0.02 - abs(y - 0.52))"); }),
                 {"a part of that face", "'where'"});
  // This one is left out on the whole of the lower face.
  BOOST_TEST(mentions(load("max(0, y - 0.5)").warnings, "No condition"));
}

BOOST_AUTO_TEST_CASE(a_condition_that_changes_its_kind_within_a_face_gets_no_reference) {
  const auto posed_with = [](const std::string& coefficient) {
    return problem_of(scalar_problem("laplacian(u) = 0", {{"right", "u + " + coefficient + "*u_x = 1"}}),
                      box_mesh(Cells::quadrilaterals, 1));
  };
  // No mesh follows these kinks.
  check_mentions(posed_with("max(0, y - sin(y) - 0.14)").obstacle.value().reason,
                 {"holds a derivative on another", "where"});
  check_mentions(message_of([&] { posed_with("(1e-200 + max(0, y - sin(y) - 0.14))"); }),
                 {"too small to solve for", "where"});
}

BOOST_AUTO_TEST_SUITE_END()
