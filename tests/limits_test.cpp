#include "forms/built_in_conditions.h"
#include "measure/maximize.h"
#include "network/builder.h"
#include "proof/common/scalar_model.h"
#include "proof/inequalities/coercivity_bound.h"
#include "shapes.h"

// Values that exist only as limits: at a 0/0, on the cut of an angle, and on a face where a formula changes
// its branch. Unless a check says otherwise, a tolerance of 0.01 is the 1% that figures are promised to, and
// one of 1e-6 allows for taking a limit slightly inside the cell.

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(limits_test)

forms::Formulation laplace(const std::vector<std::pair<std::string, std::string>>& conditions,
                           Cells cells = Cells::triangles, const std::string& more_tables = "") {
  return problem_of(scalar_problem("-laplacian(u) = 0", conditions) + more_tables, box_mesh(cells, 2));
}

/// The maximum of the absolute value of a formula on the unit square.
measure::Peak peak_of(const std::string& text) {
  const forms::Formulation formulation = laplace({{"all", "u = 0"}});
  const problem::Formula formula(formulas(formulation, {text}), {field(0) * field(0)});
  const auto square = [&](int, const mesh::MappedPoints& points) { return formula(points); };
  const std::vector<measure::Piece> pieces =
      measure::pieces_of(formulation.coarse_mesh(), mesh::all_coarse_cells(formulation.coarse_mesh()));
  measure::Peak peak = measure::maximize(formulation.coarse_mesh(), pieces, square, 1).at(0);
  peak.value = std::sqrt(peak.value);
  return peak;
}

BOOST_AUTO_TEST_CASE(any_function_of_the_points_can_be_measured) {
  // Plain C++, with no problem, expression or network. x sin(pi y) has the integral 1 / pi and the maximum 1.
  const mesh::CoarseMesh coarse_mesh = mesh::make_coarse_mesh(box_mesh(Cells::triangles, 2));
  const auto function = [](int, const mesh::MappedPoints& points) {
    Table values(1, points.size());
    for (int q = 0; q < points.size(); ++q)
      values[0][q] = points.x[q][0] * std::sin(pi * points.x[q][1]);
    return values;
  };
  std::vector<measure::Piece> pieces = measure::pieces_of(coarse_mesh, mesh::all_coarse_cells(coarse_mesh));
  // It is smooth and resolved, so both are exact but for rounding.
  BOOST_TEST(measure::integrate(coarse_mesh, pieces, function, {.floors = {0}}).at(0).value == 1 / pi,
             boost::test_tools::tolerance(1e-12));
  BOOST_TEST(measure::maximize(coarse_mesh, pieces, function, 1).at(0).value == 1.0,
             boost::test_tools::tolerance(1e-12));
}

BOOST_AUTO_TEST_CASE(rounding_wins_no_maximum) {
  // Each has a 0/0, near which rounding gives values far above the maximum. The search accepts values that
  // are smooth to 1e-3, so twice that is allowed.
  const std::vector<std::pair<std::string, double>> cases{
      {"sin(pi*x)/(1 - x)", pi},
      {"(1 - cos(1 - x))/(1 - x)^2", 0.5},
      {"(exp(x - 0.5) - 1 - (x - 0.5))/(x - 0.5)^2", 4 * (std::exp(0.5) - 1.5)},
      {"(sinh(x - y) - (x - y))/(x - y)^3 + 0*x", std::sinh(1) - 1},
      {"(y + 0.1 - 0.1)/(y + 1e-30) + x", 2}};
  for (const auto& [text, maximum] : cases) {
    const measure::Peak peak = peak_of(text);
    BOOST_TEST((!peak.is_unbounded && std::abs(peak.value / maximum - 1) < 2e-3), text << ": " << peak.value);
  }
}

BOOST_AUTO_TEST_CASE(cusps_layers_and_poles_are_no_rounding) {
  // Each is 1 at a point of the first grid, and well below that just beside it.
  for (const std::string text :
       {"1 - x^0.1", "1 - (x^2 + y^2)^0.25", "exp(-x/1e-8)", "1 - tanh((1 - y)/1e-7)"}) {
    const measure::Peak peak = peak_of(text);
    BOOST_TEST((!peak.is_unbounded && std::abs(peak.value - 1) < 1e-3), text << ": " << peak.value);
  }
  for (const std::string text : {"1/x", "log(x + y)", "1/sqrt((x - 0.3137)^2 + (y - 0.71)^2)",
                                 "1/y^0.1 + sin(pi*x)/(1 - x)", "(1 - cos(x))/x^3", "1/(x + y + 1e-20)"})
    BOOST_TEST(peak_of(text).is_unbounded, text);
}

BOOST_AUTO_TEST_CASE(a_distance_that_is_zero_over_zero_on_the_boundary) {
  // The error is 0.1 sin(pi x) sin(pi y), written so that rounding destroys it on all four faces.
  const forms::Formulation formulation = laplace({{"all", "u = x*y"}}, Cells::mixed);
  const Verification verification = verification_of(
      formulation, {"x*y + 0.1*(1 - cos(2*pi*x))/(2*sin(pi*x))*(1 - cos(2*pi*y))/(2*sin(pi*y))"});
  check_error(error_in(verification, Norm::c0), 0.1);
  check_error(error_in(verification, Norm::l2), 0.05);
  check_error(error_in(verification, Norm::h1_semi), 0.05 * pi * std::sqrt(2));
  BOOST_TEST(verification.residuals.value().interior.l2.value() == 0.1 * pi * pi,
             boost::test_tools::tolerance(0.01));
  BOOST_TEST(verification.residuals.value().interior.max.value() == 0.2 * pi * pi,
             boost::test_tools::tolerance(0.01));
  BOOST_TEST(verification.residuals.value().boundary.max.value() < 1e-6);
}

BOOST_AUTO_TEST_CASE(singular_terms_that_cancel_leave_no_residual) {
  const std::string harmonic = "(x^2 + y^2)^(1/3)*sin(2/3*atan2(y, x))";
  const forms::Formulation formulation = laplace({{"all", "u = " + harmonic}});
  const Verification verification = verification_of(formulation, {harmonic + " + 0.01*x*(1 - x)"});
  // Near the corner, the rounding of terms like r^(-4/3) is far above this residual. The maximum
  // meets that rounding where it is just too small to be recognised, so it gets twice the tolerance.
  BOOST_TEST(verification.residuals.value().interior.l2.value() == 0.02, boost::test_tools::tolerance(0.01));
  BOOST_TEST(verification.residuals.value().interior.max.value() == 0.02, boost::test_tools::tolerance(0.02));

  // The Laplacian of r^(3/2) is 9/4 r^(-1/2): a true pole stays.
  const ResidualNorms pole =
      verification_of(formulation, {harmonic + " + (x^2 + y^2)^0.75"}).residuals.value().interior;
  BOOST_TEST(!pole.max);
  BOOST_TEST(pole.l2.value() == 2.25 * std::sqrt(2 * std::asinh(1)), boost::test_tools::tolerance(0.01));
}

BOOST_AUTO_TEST_CASE(an_angle_at_its_cut_is_the_limit_from_inside) {
  // Below the negative x axis the angle tends to -pi, in the network and in the data.
  for (const std::string angle : {"atan2(y, x)", "if(atan2(y, x) < 0, atan2(y, x) + 2*pi, atan2(y, x))"}) {
    const forms::Formulation formulation = on_shape(
        "rectangle([-2, -1], [-1, 0])", scalar_problem("laplacian(u) = 0", {{"all", "u = " + angle}}));
    const Verification verification = verification_of(formulation, {angle + " + 0.01*x"});
    check_error(error_in(verification, Norm::c0), 0.02);
    check_error(error_in(verification, Norm::h1_semi), 0.01);
    BOOST_TEST(verification.residuals.value().boundary.max.value() == 0.02,
               boost::test_tools::tolerance(1e-6));
  }
}

BOOST_AUTO_TEST_CASE(a_comparison_that_selects_a_face_is_made_on_it) {
  for (const std::string lid : {"y == 1", "y >= 1", "not (y < 1)", "y > 1 - 1e-14"}) {
    const forms::Formulation formulation =
        on_shape("rectangle([0, 0], [1, 1])",
                 scalar_problem("laplacian(u) = 0", {{"all", "u = if(" + lid + ", sin(pi*x), 0)"}}));
    check_error(error_in(verification_of(formulation, {"0*x"}), Norm::c0), 1);
  }
}

BOOST_AUTO_TEST_CASE(a_coefficient_on_the_boundary_is_that_of_its_cell) {
  // The comparison fails right on the top, where the cells have k = 2. So u = y / 2.
  const forms::Formulation formulation =
      problem_of(scalar_problem("-div(k*grad(u)) = 0", {{"bottom", "u = 0"}, {"top", "k*u_y = 1"}},
                                "k = 'if(y < 1, 2, 7)'"),
                 box_mesh(Cells::triangles, 2));
  const Verification verification = verification_of(formulation, {"0.505*y"});
  check_error(error_in(verification, Norm::c0), 0.005);
  BOOST_TEST(verification.residuals.value().boundary.max.value() == 0.01, boost::test_tools::tolerance(1e-6));
}

BOOST_AUTO_TEST_CASE(the_proof_of_coercivity_takes_limits_too) {
  // The comparison holds on two faces, and nowhere inside. The Rayleigh quotient of 1 is 0.01 * 4 / 0.75,
  // which bounds the eigenvalue from above. The proof should lose less than a quarter of that.
  const forms::Formulation formulation =
      on_shape("polygon([[0, 0], [1, 0], [1, 0.5], [0.5, 0.5], [0.5, 1], [0, 1]])",
               scalar_problem("-laplacian(u) = 1",
                              {{"all", "dot(grad(u), n) + if(y >= 0.5 and x >= 0.5, 100, 0.01)*u = 0"}}));
  const double proven = proof::prove_least_eigenvalue(proof::scalar_model(formulation));
  BOOST_TEST((0.04 < proven && proven <= 0.04 / 0.75), proven);
}

/// x^2 - 0.09 left of `threshold`, and a tenth of that right of it.
network::Network two_networks(double threshold, int n_inputs) {
  network::GraphBuilder builder(n_inputs);
  const network::Operands x{builder.input()[0]};
  const network::Operands left = builder.affine(builder.multiply(x, x), 1, -0.09);
  const network::Operands chosen =
      builder.choose(builder.affine(x, -1, threshold), left, builder.affine(left, 0.1, 0));
  return {"two", std::make_shared<const network::Graph>(builder.finish(chosen))};
}

BOOST_AUTO_TEST_CASE(each_network_meets_its_own_material) {
  // Each branch has the residual 0.2 in its material, and a continuous flux. The network switches at the
  // interface, or beside it by the rounding of single precision. A wrong branch would make a jump of 5.
  const std::string text =
      scalar_problem("div(k*grad(u)) = 1.8", {{"all", "u = (x^2 - 0.09)/k"}}, "k = 'if(x > 0.3, 10, 1)'");
  for (const auto& [shape, dim] : {std::pair{"interval(0, 1)", 1}, {"rectangle([0, 0], [1, 1])", 2}})
    for (const double threshold : {0.3, static_cast<double>(0.3F), 0.3 - 2e-8}) {
      const forms::Formulation formulation = on_shape(shape, text);
      const Verification verification = verification_of_ansatz(
          formulation, forms::checked_ansatz(formulation, two_networks(threshold, dim)));
      BOOST_TEST(verification.residuals.value().interior.max.value() == 0.2,
                 boost::test_tools::tolerance(1e-6));
      BOOST_TEST(verification.residuals.value().interior.l2.value() == 0.2,
                 boost::test_tools::tolerance(1e-6));
      BOOST_TEST(verification.residuals.value().interfaces.at(0).max.value() < 1e-5);
      BOOST_TEST(error_in(verification, Norm::h1).has_value());
    }
}

std::string refusal_of(const forms::Formulation& formulation, const network::Network& network) {
  return message_of([&] { forms::checked_ansatz(formulation, network); });
}

BOOST_AUTO_TEST_CASE(a_condition_that_is_built_in_is_asked_for) {
  const auto with_output = [](const std::string& output, Cells cells) {
    return laplace({{"left", "u = 0"}}, cells, "[network]\noutputs = { u = '" + output + "' }");
  };
  const network::Network line = random_network({1, 8, 1}, "tanh", 1);
  const network::Network plane = random_network({2, 8, 1}, "tanh", 1);
  check_mentions(refusal_of(with_output("x + x*(1 - x)*out[0]", Cells::lines), line),
                 {"no condition on u", "right"});
  check_mentions(refusal_of(with_output("sin(pi*x)*exp(out[0])", Cells::lines), line), {"right"});
  // A plain formula has no loss from which a condition could be missing.
  check_mentions(refusal_of(with_output("sin(pi*x) + 0*out[0]", Cells::lines), line), {"nothing was thrown"});
  check_mentions(refusal_of(with_output("3 + y*out[0]", Cells::triangles), plane), {"given on bottom,"});
  check_mentions(refusal_of(with_output("sin(x) + (1 - y)*out[0]", Cells::triangles), plane),
                 {"given on top,"});
  // A plain network, and one whose flux is zero by construction.
  check_mentions(refusal_of(with_output("x*out[0]", Cells::lines), line), {"nothing was thrown"});
  check_mentions(refusal_of(with_output("x*out[0]", Cells::triangles), plane), {"nothing was thrown"});
  check_mentions(refusal_of(with_output("y^2*out[0]", Cells::triangles), plane), {"nothing was thrown"});
}

BOOST_AUTO_TEST_CASE(a_condition_that_is_built_into_the_graph_is_asked_for) {
  network::GraphBuilder builder(1);
  const network::Operands x = builder.input();
  const network::Operands hidden = builder.activate("tanh", builder.dense(x, {1, -2, 0.5, 3, 0.7}));
  const network::Operands bubble = builder.multiply(x, builder.affine(x, -1, 1));
  const network::Operands output =
      builder.affine(builder.multiply(bubble, builder.dense(hidden, {1, 1, 1, 1, 1})), 1, 293);
  check_mentions(refusal_of(laplace({{"left", "u = 293"}}, Cells::lines),
                            {"graph", std::make_shared<const network::Graph>(builder.finish(output))}),
                 {"no condition on u", "right"});
}

BOOST_AUTO_TEST_CASE(a_test_that_is_no_comparison_has_its_limit_too) {
  // The formula is 0 at x = 0 alone, so its trace there is 1.
  const forms::Formulation formulation =
      problem_of(scalar_problem("u_xx = 0", {{"left", "u = 0"}}), box_mesh(Cells::lines, 2));
  for (const std::string formula : {"if(x, 1, 0)", "x and 2", "0 or x"})
    BOOST_TEST(verification_of(formulation, {formula}).residuals.value().boundary.max.value() == 1, formula);
}

BOOST_AUTO_TEST_SUITE_END()
