#include "fixtures.h"
#include "measure/maximize.h"
#include "numerics/polynomial.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(numerics_test)

BOOST_AUTO_TEST_CASE(rules_integrate_powers) {
  for (int points = 3; points < 14; ++points)
    for (const auto& [rule, degree, tolerance] :
         {std::tuple{gauss(points), 2 * points - 1, 1e-14}, {inset_lobatto(points), 2 * points - 3, 1e-6}}) {
      double sum = 0;
      for (int q = 0; q < points; ++q)
        sum += rule.weights[q] * std::pow(rule.nodes[q], degree);
      BOOST_TEST(std::abs(sum - 1.0 / (degree + 1)) < tolerance);
    }
}

BOOST_AUTO_TEST_CASE(polynomials_keep_their_derivatives) {
  const Grid nodes = tensor_grid(3, gauss(4).nodes);
  Table values(1, 64);
  for (int q = 0; q < 64; ++q) {
    const Point x = mesh::grid_point(nodes, q);
    values[0][q] = std::pow(x[0], 3) * x[1] * x[1] * x[2];
  }
  const Jets jets = evaluate(interpolate(3, 3, values), {{{1}, {0.5}, {0.25}}}, 2);
  const std::vector<double> wanted{0.0625, 0.1875, 0.25, 0.25, 0.375, 0.75, 0.75, 0.5, 1, 0};
  for (int k = 0; k < 10; ++k)
    BOOST_TEST(std::abs(jets.row(0, k)[0] - wanted[k]) < 1e-12);
}

measure::Integrand density_of(const std::string& text) {
  return [tape = Tape(Scope({2}).expression({text, ""}).entries)](int, const mesh::MappedPoints& at) {
    return problem::evaluate(tape, at);
  };
}

BOOST_AUTO_TEST_CASE(integrals_meet_their_error_or_diverge) {
  const mesh::CoarseMesh coarse_mesh = mesh::make_coarse_mesh(box_mesh(Cells::mixed, 3, 0.2));
  const auto integral = [&](const std::string& text) {
    std::vector<measure::Piece> pieces = measure::pieces_of(mesh::all_coarse_cells(coarse_mesh), 2);
    return measure::integrate(coarse_mesh, pieces, density_of(text), {6, 1e-4, {0}})[0];
  };
  const std::vector<std::pair<std::string, double>> cases{{"sin(60*x)^2", 0.5 - std::sin(120) / 240},
                                                          {"x^2 + y^2 < 0.49", 0.49 * pi / 4},
                                                          {"1/sqrt(x^2 + y^2)", 2 * std::asinh(1)}};
  for (const auto& [text, truth] : cases) {
    const measure::Integral found = integral(text);
    BOOST_TEST((!found.diverges && std::abs(found.value - truth) <= found.error + 1e-13 &&
                found.error < 2e-3 * truth),
               text);
  }
  BOOST_TEST(integral("1/(x^2 + y^2)").diverges);
  BOOST_TEST(integral("1 + 1e-3/(x^2 + y^2)^1.3").diverges);
}

BOOST_AUTO_TEST_CASE(peaks_are_found_or_unbounded) {
  const mesh::CoarseMesh coarse_mesh = mesh::make_coarse_mesh(box_mesh(Cells::triangles, 2));
  const auto peak = [&](const std::string& text) {
    return measure::maximize(coarse_mesh, measure::pieces_of(mesh::all_coarse_cells(coarse_mesh), 2),
                             density_of(text), 1)[0];
  };
  const measure::Peak found = peak("exp(-900*((x - 0.3141)^2 + (y - 0.777)^2)) + 0.99*(x > 0.9)");
  BOOST_TEST(std::abs(found.value - 1) < 1e-9);
  BOOST_TEST(length(found.at - Point(0.3141, 0.777, 0)) < 1e-5);
  BOOST_TEST(peak("x/(x^2 + y^2)").is_unbounded);
  BOOST_TEST(std::abs(peak("sin(x)/x").value - 1) < 1e-9);
}

BOOST_AUTO_TEST_SUITE_END()
