#include "enclosure/continuity.h"
#include "enclosure/simplices.h"
#include "expression/calculus.h"
#include "expression/continuity.h"
#include "fixtures.h"
#include "forms/built_in_conditions.h"
#include "network/builder.h"
#include "proof/certificate.h"

#include <bit>

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(enclosure_property_test)

/// Texts of the problem file's language, in a field u of two variables.
class RandomExpressions {
public:
  explicit RandomExpressions(unsigned seed) : random_(seed) {}

  /// An expression whose operations are nested `depth` deep.
  std::string next(int depth) {
    if (depth == 0)
      return one_of({"x", "y", "0.3", "(-1.7)", "u", "u_x", "u_y", "u_xx", "u_yy", "u_xy", "laplacian(u)",
                     "laplacian(u)"});
    const std::string form = one_of({"({0} + {1})",
                                     "({0} - {1})",
                                     "({0} * {1})",
                                     "({0} / (2 + sin({1})))",
                                     "({0} / {1})",
                                     "({0})^2",
                                     "({0})^3",
                                     "(1 + ({0})^2)^sin({1})",
                                     "sin({0})",
                                     "cos({0})",
                                     "tan({0})",
                                     "exp(tanh({0}))",
                                     "log(1 + ({0})^2)",
                                     "sqrt(abs({0}))",
                                     "abs({0})",
                                     "sinh(atan({0}))",
                                     "cosh(sin({0}))",
                                     "atan2({0}, {1})",
                                     "min({0}, {1})",
                                     "max({0}, {1})",
                                     "({0} < {1})",
                                     "({0} >= {1})",
                                     "({0} == {1})",
                                     "({0} > 0 and {1} < 0.5)",
                                     "(not {0})",
                                     "if({0} > 0, {1}, {2})",
                                     "if({0}, {1}, {2})",
                                     "(laplacian(u) + ({0} > 0))",
                                     "(laplacian(u) + if({0} < {1}, 1, 8))"});
    const std::array<std::string, 3> parts{next(depth - 1), next(depth - 1), next(depth - 1)};
    return fmt::format(fmt::runtime(form), parts[0], parts[1], parts[2]);
  }

  std::string one_of(const std::vector<std::string>& texts) { return texts[random_() % texts.size()]; }
  double fraction() { return std::uniform_real_distribution<double>(0, 1)(random_); }

private:
  std::mt19937 random_;
};

/// The value at one point, by the floating-point evaluator with all derivatives up to order two, and with the
/// expression as it was typed.
double plain_value(Expr expression, const network::Network& network, const mesh::MappedPoints& at) {
  const network::DerivativeSet channels = network::DerivativeSet::holding(partials_up_to(2, 2));
  Table point(2, 1);
  std::copy_n(at.x[0].begin(), 2, point[0]);
  const Table jet = network::evaluate_at(network.graph, channels, point);
  return problem::evaluate(Tape({expression}), at, [&](const Symbol& symbol, double* row) {
    *row = jet[channels.index_of(symbol.partial)][0];
  })[0][0];
}

/// The plain value has rounding of its own. The allowed 1e-10 is empirical: it leaves six digits for
/// cancellation.
bool holds(const Interval& enclosure, double value) {
  const double rounding = 1e-10 * (1 + std::abs(value));
  return enclosure.lower - rounding <= value && value <= enclosure.upper + rounding;
}

BOOST_AUTO_TEST_CASE(enclosures_hold_the_values_of_random_expressions_and_networks) {
  const forms::Formulation formulation =
      problem_of(scalar_problem("-laplacian(u) = 0", {{"all", "u = 0"}}), box_mesh(Cells::mixed, 2, 0.2));
  const enclosure::GeometryEncloser encloser(formulation.coarse_mesh(), 4);
  RandomExpressions random(1);
  int narrow = 0;
  int compared = 0;
  for (unsigned trial = 0; trial < 1500; ++trial) {
    const std::string text = random.next(1 + static_cast<int>(trial % 3));
    const std::string activation = random.one_of({"tanh", "sin", "gelu", "silu", "softplus", "relu", "elu"});
    const network::Network network = random_network({2, 5, 4, 1}, activation, trial, 2);
    Expr expression;
    try {
      expression = expanded(Scope(formulation.problem.vocabulary).expression({text, ""}).entries[0]);
    } catch (const InputError&) {
      // It divides by a constant zero.
      continue;
    }
    const problem::Ansatz ansatz = forms::checked_ansatz(formulation, network);
    mesh::Subcell subcell{static_cast<int>(trial % formulation.coarse_mesh().cells.size())};
    for (unsigned halving = 0; halving < trial % 7; ++halving)
      subcell = mesh::children(subcell, 2)[static_cast<int>(4 * random.fraction())];
    const enclosure::Cases cases = enclosure::EnclosedFormula(ansatz, {expression})(encloser(subcell));
    const problem::Formula formula(ansatz, {expression});
    narrow += cases[0].rows[0].remainder < 1e-3 ? 1 : 0;
    for (int point = 0; point < 8; ++point) {
      const mesh::MappedPoints at =
          mesh::mapped_point(formulation.coarse_mesh(), subcell,
                             subcell.lower + subcell.size * Point(random.fraction(), random.fraction(), 0));
      const double value = plain_value(expression, network, at);
      if (!std::isfinite(value))
        continue;
      ++compared;
      BOOST_TEST_CONTEXT(text << " with " << activation << ", trial " << trial << ": " << value) {
        BOOST_TEST(std::ranges::any_of(
            cases, [&](const enclosure::Case& c) { return holds(c.rows[0].range(), value); }));
        // Training and `verify` carry a Laplacian in one channel too. The sum then rounds differently, and
        // the root of a rounding error is 1e-8.
        BOOST_TEST(std::abs(formula(at)[0][0] - value) <= 1e-6 * (1 + std::abs(value)));
      }
    }
  }
  // Wide enclosures would hold anything, and so would any enclosure of no points. There are 12000 in all.
  BOOST_TEST(compared > 10000);
  BOOST_TEST(narrow > 600);
}

BOOST_AUTO_TEST_CASE(a_compared_second_derivative_is_not_summed) {
  const forms::Formulation formulation = problem_of(
      scalar_problem("-laplacian(u) + 8*(u_xx > 0) = 4", {{"all", "u = 0"}}), box_mesh(Cells::triangles, 2));
  // The network is x^2 - 3 y^2, so the residual is 4 + 8 - 4.
  network::GraphBuilder builder(2);
  const network::Operands output = builder.dense(builder.multiply(builder.input(), builder.input()), {1, -3});
  const problem::Ansatz ansatz = forms::checked_ansatz(
      formulation, {"saddle", std::make_shared<const network::Graph>(builder.finish(output))});
  const enclosure::Enclosure residual = proof::certify_network(formulation, ansatz, 1.02, 600).residual;
  BOOST_TEST((residual.lower <= 8 && 8 <= residual.upper && residual.upper < 1.02 * residual.lower));
}

BOOST_AUTO_TEST_CASE(a_laplacian_takes_one_channel_inside_any_function) {
  const forms::Formulation formulation =
      problem_of(scalar_problem("-laplacian(u) = 0", {{"all", "u = 0"}}), box_mesh(Cells::triangles, 2));
  const problem::Ansatz ansatz = forms::checked_ansatz(formulation, random_network({2, 5, 1}, "tanh", 1));
  const auto is_summed = [&](const std::string& text) {
    Exprs rows{ansatz.substituted(Scope(formulation.problem.vocabulary).expression({text, ""}).entries[0])};
    return !problem::smallest_derivative_set(rows).combined.empty();
  };
  BOOST_TEST(is_summed("(1 + x)*laplacian(u) + u*u_x"));
  BOOST_TEST(is_summed("sin(laplacian(u)) + (laplacian(u) > x)"));
  BOOST_TEST(!is_summed("laplacian(u) + (u_yy < 1)"));
  BOOST_TEST(!is_summed("laplacian(u) + if(u_xx, 1, 2)"));
}

BOOST_AUTO_TEST_CASE(a_choice_on_a_varying_test_may_jump) {
  const auto is_continuous = [](const std::string& text) {
    return expression::is_continuous(Scope({.variables = {.space = 2}}).expression({text, ""}).entries[0]);
  };
  // It is 1 where x > 0.5 and y > 0.5, and else 0.
  BOOST_TEST(!is_continuous("if((1 - (x < 0.5))*(x - 0.5)*max(y - 0.5, 0), 1, 0)"));
  BOOST_TEST(is_continuous("if(1 - (x < 0.5), x, 0.5)"));
  BOOST_TEST(!is_continuous("0.5*abs(x - 0.5)/(x - 0.5)"));
  BOOST_TEST(!is_continuous("y*x/abs(x)"));
  BOOST_TEST(is_continuous("x/(1 + abs(x))"));
}

BOOST_AUTO_TEST_CASE(a_test_of_a_root_may_jump_where_that_ends) {
  const auto is_continuous = [](const std::string& text) {
    return expression::is_continuous(Scope({.variables = {.space = 2}}).expression({text, ""}).entries[0]);
  };
  // Left of 0.25 the power is NaN and the test fails, so the value falls from 1 to 0 there.
  BOOST_TEST(!is_continuous("if((x - 0.25)^2.5 < 1, (x - 0.25)^2.5, 1)"));
  BOOST_TEST(is_continuous("if(sqrt(x^2 + y^2) < 1, sqrt(x^2 + y^2), 1)"));
  BOOST_TEST(is_continuous("if(x/sqrt(1 + x^2 + y^2) < 0.3, x/sqrt(1 + x^2 + y^2), 0.3)"));
  // The same, with the power in a network. A square is defined everywhere.
  for (const double exponent : {2.5, 2.0}) {
    network::GraphBuilder builder(1);
    const network::Operands power =
        builder.apply(network::Function::power, builder.affine(builder.input(), 1, -0.25), exponent);
    const Expr output(Symbol{Symbol::Kind::output, 0});
    const problem::Ansatz ansatz{.dim = 1,
                                 .components = {select(compare(Op::less, output, 1.0), output, 1.0)},
                                 .graph = std::make_shared<const network::Graph>(builder.finish(power)),
                                 .inputs = {coordinate(0)}};
    BOOST_TEST(enclosure::is_continuous(ansatz) == (exponent == 2));
  }
}

BOOST_AUTO_TEST_CASE(a_test_of_an_undefined_output_counts_both_ways) {
  const forms::Formulation formulation =
      problem_of(scalar_problem("-laplacian(u) = 0", {{"all", "u = 0"}}), box_mesh(Cells::lines, 1));
  // The network is sqrt(x - 0.25). Left of 0.25 it is NaN, so the test fails and the field is 100.
  network::GraphBuilder builder(1);
  const network::Operands root =
      builder.apply(network::Function::power, builder.affine(builder.input(), 1, -0.25), 0.5);
  const Expr output(Symbol{Symbol::Kind::output, 0});
  const problem::Ansatz ansatz{.dim = 1,
                               .components = {select(compare(Op::less, output, 5.0), 0.0, 100.0)},
                               .graph = std::make_shared<const network::Graph>(builder.finish(root)),
                               .inputs = {coordinate(0)}};
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  BOOST_TEST(problem::Formula(ansatz, {field(0)})(
                 mesh::mapped_point(coarse_mesh, mesh::Subcell{0}, {0.1, 0, 0}))[0][0] == 100);
  const enclosure::EnclosedGeometry geometry = enclosure::GeometryEncloser(coarse_mesh, 4)(mesh::Subcell{0});
  const double upper =
      enclosure::supremum_on(geometry, enclosure::EnclosedFormula(ansatz, {field(0)})(geometry), 0, 1).upper;
  BOOST_TEST((upper >= 100 && upper < 101));
}

BOOST_AUTO_TEST_CASE(tetrahedra_fill_a_hexahedron_or_are_refused) {
  // With no faces listed, the cell is treated as one inside a mesh, whose faces may be warped.
  mesh::Mesh mesh{.source = "", .dim = 3, .cells = {{.nodes = {0, 1, 2, 3, 4, 5, 6, 7}}}};
  // A mirrored cube with edges of 4.
  mesh.nodes = {{4, 0, 0}, {0, 0, 0}, {4, 4, 0}, {0, 4, 0}, {4, 0, 4}, {0, 0, 4}, {4, 4, 4}, {0, 4, 4}};
  const enclosure::Simplices simplices = enclosure::refined(enclosure::to_simplices(mesh));
  Interval volume;
  for (const enclosure::Simplex& simplex : simplices.cells)
    volume = volume + enclosure::geometry_of(simplices, simplex).volume;
  // 192 terms, each with a few dozen roundings.
  BOOST_TEST((volume.contains(64) && volume.radius() < 1e-10));
  // The Jacobian of this one is above 2 on a grid of 11^3 points, and yet one of its tetrahedra is inverted.
  mesh.nodes = {{0, 2, 2}, {4, -2, 1}, {0, 4, -2}, {4, 4, 0}, {2, 0, 3}, {4, 0, 4}, {0, 4, 3}, {4, 4, 4}};
  check_mentions(message_of<enclosure::Unproven>([&] { enclosure::to_simplices(mesh); }), {"distorted"});
}

/// The unit square in two triangles, whose bottom edge is an arc about (0.5, 4), all moved by `shift` along
/// x.
mesh::CoarseMesh square_with_arc(double shift) {
  mesh::Mesh mesh = box_mesh(Cells::triangles, 1);
  for (mesh::Cell& cell : mesh.cells) {
    mesh::Corners on_bottom = 0;
    for (int corner = 0; corner < 3; ++corner)
      on_bottom |= mesh.nodes[cell.nodes[corner]][1] == 0 ? 1U << corner : 0;
    if (std::popcount(on_bottom) == 2)
      cell.spherical_manifolds.push_back({on_bottom, {0.5 + shift, 4, 0}});
  }
  for (Point& node : mesh.nodes)
    node[0] += shift;
  return mesh::make_coarse_mesh(mesh);
}

BOOST_AUTO_TEST_CASE(tangents_allow_for_the_distance_from_a_circle) {
  // Move all mappings down, so that they miss the circle by nearly this much: the arc's normal is within 8
  // degrees of y.
  constexpr double miss = 1e-6;
  mesh::CoarseMesh coarse_mesh = square_with_arc(0);
  for (mesh::CoarseCell& cell : coarse_mesh.cells)
    cell.mapping.coefficients[1][0] -= miss;
  const enclosure::GeometryEncloser encloser(coarse_mesh, 8);
  int arcs = 0;
  for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh)) {
    if (mesh::spherical_manifold_of(coarse_mesh, face) == nullptr)
      continue;
    ++arcs;
    const enclosure::EnclosedGeometry geometry = encloser(face);
    const enclosure::ModelVector ray{geometry.x[0] - 0.5, geometry.x[1] - 4.0, 0.0};
    const enclosure::ModelVector& tangent = geometry.tangents[1 - face.face.axis()];
    BOOST_TEST(dot(ray, ray).at({}).contains(16.25));
    BOOST_TEST(dot(ray, tangent).at({}).contains(0));
    BOOST_TEST(geometry.normal[1].range().upper < -0.99);
    // Markov's inequality gives sqrt(68) degree^2 times the distance.
    BOOST_TEST(tangent[0].remainder > std::sqrt(68) * 81 * miss);
    BOOST_TEST(tangent[0].remainder < 10 * 81 * miss);
  }
  BOOST_TEST(arcs == 2);
}

BOOST_AUTO_TEST_CASE(tangents_allow_for_rounding_that_leaves_a_circle) {
  // So far out, each coordinate of a mapping may be off by 2e-8, and so the arc by sqrt(2) times that.
  constexpr double shift = 1e6;
  const double miss = std::sqrt(2) * 2e-14 * shift;
  const mesh::CoarseMesh coarse_mesh = square_with_arc(shift);
  const enclosure::GeometryEncloser encloser(coarse_mesh, 8);
  int arcs = 0;
  for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh)) {
    if (mesh::spherical_manifold_of(coarse_mesh, face) == nullptr)
      continue;
    ++arcs;
    const double remainder = encloser(face).tangents[1 - face.face.axis()][0].remainder;
    BOOST_TEST((remainder > std::sqrt(68) * 81 * miss && std::isfinite(remainder)));
  }
  BOOST_TEST(arcs == 2);
}

BOOST_AUTO_TEST_CASE(a_covering_allows_for_the_error_of_the_mappings) {
  const auto lowest_y = [](const mesh::CoarseMesh& coarse_mesh) {
    double lowest = HUGE_VAL;
    for (const problem::IntervalPoint& vertex : enclosure::covering(coarse_mesh, 20000).vertices)
      lowest = std::min(lowest, vertex[1].lower);
    return lowest;
  };
  // The exact domain reaches down to here, although the mappings are moved up by two spacings of the grid.
  const double bottom = 4 - std::sqrt(16.25);
  mesh::CoarseMesh coarse_mesh = square_with_arc(0);
  BOOST_TEST(lowest_y(coarse_mesh) <= bottom);
  for (mesh::CoarseCell& cell : coarse_mesh.cells)
    cell.mapping.coefficients[1][0] += 0.02;
  check_mentions(message_of<enclosure::Unproven>([&] { lowest_y(coarse_mesh); }), {"too coarsely"});
  // So far from the origin, the grid's indices would overflow.
  check_mentions(message_of<enclosure::Unproven>([&] { lowest_y(square_with_arc(1e8)); }), {"too coarsely"});
}

BOOST_AUTO_TEST_SUITE_END()
