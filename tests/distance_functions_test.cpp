// Networks times distance functions, whose quotients are 0 / 0 in the corners.

#include "forms/built_in_conditions.h"
#include "known_errors.h"
#include "network/builder.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(distance_functions_test)

/// The solution is 1 + x, so a distance function is itself the error.
Manufactured plate() {
  return {.head = "equations = { u = 'laplacian(u) = 0' }",
          .definitions = "a = 'x*(1 - x)'\nb = 'y - y^2'",
          .conditions = {{"all", "u = su"}},
          .solution = {{"u", "1 + x"}},
          .cells = Cells::quadrilaterals,
          .proven = {"u.l2", "u.h1_semi", "u.c0"}};
}

BOOST_AUTO_TEST_CASE(quotients_and_r_functions_are_enclosed) {
  for (const std::string function : {"a*b/(a + b)", "a + b - sqrt(a^2 + b^2)", "a*b/sqrt(a^2 + b^2)*exp(x)",
                                     "sin(pi*x)*sin(pi*y)/(sin(pi*x) + sin(pi*y))"})
    check_known_error(plate(), {function}, 1.05);
}

BOOST_AUTO_TEST_CASE(three_slanted_walls) {
  Manufactured triangle = plate();
  triangle.cells.reset();
  triangle.shape = "polygon([[0, 0], [1, 0], [0, 1]])";
  triangle.definitions = "b = '1 - x - y'";
  check_known_error(triangle, {"x*y*b/(x*y + x*b + y*b)"}, 1.05);
}

BOOST_AUTO_TEST_CASE(a_distance_function_within_the_graph_is_seen) {
  // a b / (a + b) times a layer whose output is 2. It is largest in the middle, where a = b = 1/4.
  network::GraphBuilder builder(2);
  const network::Operands walls = builder.multiply(builder.input(), builder.affine(builder.input(), -1, 1));
  const network::Operands distance =
      builder.divide(builder.multiply({walls[0]}, {walls[1]}), builder.add({walls[0]}, {walls[1]}));
  const network::Operands hidden =
      builder.apply(network::Function::cos, builder.dense(builder.input(), std::vector<double>(32, 1e-9)));
  const network::Operands output =
      builder.multiply(distance, builder.dense(hidden, std::vector<double>(16, 0.125)));
  const forms::Formulation formulation =
      problem_of(scalar_problem("laplacian(u) = 0", {{"all", "u = 0"}}), box_mesh(Cells::triangles, 2));
  const proof::Certificate found = proof::certify_network(
      formulation,
      forms::checked_ansatz(formulation,
                            {"graph", std::make_shared<const network::Graph>(builder.finish(output))}),
      1.02, 600);
  BOOST_TEST((found.uniform_error.lower <= 0.25 && found.uniform_error.upper >= 0.25 - 1e-12 &&
              found.uniform_error.upper < 0.26));
  BOOST_TEST(found.energy_error.upper < 1.05 * found.energy_error.lower);
}

BOOST_AUTO_TEST_CASE(what_is_unbounded_stays_so) {
  const forms::Formulation formulation = plate().formulation();
  // A denominator that changes sign, a true pole, a gradient like 1 / r, and a jump whose gradient is
  // bounded.
  const std::vector<std::pair<std::string, std::string>> cases{
      {"a*b/(a - b/3)", "u.c0"},
      {"a/(a + b)^2", "u.c0"},
      {"a/(a + b)", "u.h1_semi"},
      {"atan(1/(x - 0.3))", "u.h1_semi"},
      {"atan(1/(x - 0.001))/(1 + atan(1/(x - 0.001))^2)", "u.h1_semi"}};
  for (const auto& [function, key] : cases)
    BOOST_TEST(std::isinf(proof::certify_network(formulation, formulas(formulation, {function}), 1.1, 600)
                              .error(key)
                              .upper),
               function);
}

BOOST_AUTO_TEST_SUITE_END()
