#include "fixtures.h"
#include "io/tables/csv.h"
#include "support/files.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(problem_test)

forms::Formulation on_square(const std::string& text) {
  return problem_of(text, box_mesh(Cells::triangles, 2));
}

BOOST_AUTO_TEST_CASE(bad_files_name_the_line_and_the_mend) {
  const std::string poisson = "-laplacian(u) = 1";
  const std::vector<std::pair<std::string, std::vector<std::string>>> cases{
      {"equation = { u = 'u = 1' }", {"test.toml:1", "Did you mean 'equations'"}},
      {"\nequations = { u = u_xx }", {"test.toml:2", "not valid TOML", "^"}},
      {"equations = { T = 'T_xx = 1' }", {"no field", "fields = { T"}},
      {scalar_problem("-laplacian(u)", {}), {"test.toml:1", "'='"}},
      {scalar_problem("grad(u) = 0", {}), {"must be a scalar"}},
      {scalar_problem("laplacian(laplacian(u)) = 1", {}), {"above two is not supported"}},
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
  for (const auto& entry : cases)
    check_mentions(message_of([&] { on_square(entry.first); }), entry.second);
}

BOOST_AUTO_TEST_CASE(the_same_condition_may_stand_twice) {
  const forms::Formulation formulation =
      on_square(scalar_problem("u_xx + u_yy = 0", {{"all", "u = 0"}, {"top", "u = 0"}, {"left", "2*u = 0"}}));
  BOOST_TEST(formulation.warnings.empty());
}

BOOST_AUTO_TEST_CASE(what_is_not_elliptic_has_an_obstacle) {
  for (const std::string equation :
       {"u_y = u_xx", "u_xx = u_yy", "u_x + u = 1", "-div((x - 0.4)*grad(u)) = 1", "u_xx*u_yy = 1",
        "-div(region(\"soft\")*grad(u)) = 1"})
    BOOST_TEST(on_square(scalar_problem(equation, {{"all", "u = 0"}})).obstacle.has_value(), equation);
}

BOOST_AUTO_TEST_CASE(open_parts_and_outer_jumps_are_reported) {
  const forms::Formulation formulation =
      on_square(scalar_problem("-k*laplacian(u) = 1", {{"left", "u = 0"}}, "k = 'if(x < 0.3, 1, 5)'"));
  check_mentions(joined(formulation.warnings), {"outside div", "bottom, right, top", "zero flux"});
  BOOST_TEST(
      on_square(scalar_problem("-(1 + abs(x - 0.3))*laplacian(u) = 1", {{"all", "u = 0"}})).warnings.empty());
}

BOOST_AUTO_TEST_CASE(elements_follow_from_the_equations) {
  const auto roles = [](const std::string& text) { return on_square(text).form.roles; };
  const std::vector<forms::Role> edges(2, forms::Role::edge);
  BOOST_CHECK(roles("fields = { E = 'vector' }\nequations = { E = 'curl(curl(E)) + E = 0' }") == edges);
  BOOST_CHECK(roles("fields = { E = 'vector' }\nequations = { E = 'grad(div(E)) - laplacian(E) + E = 0' }") ==
              edges);
  BOOST_CHECK(roles("fields = { a = 'scalar', b = 'scalar' }\nequations = { a = 'b_xy - a_yy + a = 0', b = "
                    "'a_xy - b_xx + b = 0' }") == edges);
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

BOOST_AUTO_TEST_CASE(tables_read_alike_however_they_were_saved) {
  TemporaryFolder folder;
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

BOOST_AUTO_TEST_SUITE_END()
