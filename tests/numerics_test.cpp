#include "fixtures.h"
#include "measure/maximize.h"
#include "numerics/dense.h"
#include "numerics/polynomial.h"
#include "numerics/sparse.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(numerics_test)

/// For results of size 1 that are exact but for rounding: some fifty times the machine epsilon.
constexpr double rounding_tolerance = 1e-14;

void check_close(const std::vector<double>& values, const std::vector<double>& expected, double tolerance) {
  BOOST_REQUIRE(values.size() == expected.size());
  for (int k = 0; k < count(expected); ++k)
    BOOST_TEST(std::abs(values[k] - expected[k]) < tolerance,
               k << ": " << values[k] << " for " << expected[k]);
}

std::vector<double> entries_of(const Table& table) {
  return {table[0], table[table.rows()]};
}

Table matrix_of(const std::vector<std::vector<double>>& rows) {
  Table matrix(count(rows), count(rows[0]));
  for (int i = 0; i < matrix.rows(); ++i)
    std::ranges::copy(rows[i], matrix[i]);
  return matrix;
}

BOOST_AUTO_TEST_CASE(partials_stand_at_their_positions) {
  BOOST_CHECK(partials_up_to(2, 2) == (std::vector<Partial>{{}, {0}, {1}, {0, 0}, {0, 1}, {1, 1}}));
  const std::vector<Partial> partials = partials_up_to(4, 4);
  BOOST_REQUIRE(count(partials) == 70); // C(8, 4)
  for (int k = 0; k < count(partials); ++k)
    BOOST_TEST(partial_position(4, partials[k]) == k);
}

double error_for_power(const Quadrature& quadrature, int degree) {
  double sum = 0;
  for (int q = 0; q < count(quadrature.nodes); ++q)
    sum += quadrature.weights[q] * std::pow(quadrature.nodes[q], degree);
  return std::abs(sum - 1.0 / (degree + 1));
}

BOOST_AUTO_TEST_CASE(quadratures_integrate_powers) {
  // The end nodes are moved by 1e-5. That costs a fraction of as much in the degrees from n to 2n - 3.
  constexpr double inset_tolerance = 1e-6;
  for (int n = 3; n < 14; ++n) {
    BOOST_TEST(error_for_power(gauss(n), 2 * n - 1) < rounding_tolerance);
    BOOST_TEST(error_for_power(inset_lobatto(n), n - 1) < rounding_tolerance);
    BOOST_TEST(error_for_power(inset_lobatto(n), 2 * n - 3) < inset_tolerance);
    BOOST_TEST(error_for_power(uniform(n), 1) < rounding_tolerance);
  }
}

BOOST_AUTO_TEST_CASE(polynomials_keep_their_derivatives) {
  const Grid nodes = tensor_grid(3, gauss(4).nodes);
  Table values(1, 4 * 4 * 4);
  for (int q = 0; q < values.points(); ++q) {
    const Point x = mesh::grid_point(nodes, q);
    values[0][q] = std::pow(x[0], 3) * x[1] * x[1] * x[2];
  }
  const Jets jets = evaluate(interpolate(3, 3, values), {{{1}, {0.5}, {0.25}}}, 2);
  // x^3 y^2 z with its derivatives by x, y, z, xx, xy, xz, yy, yz and zz. P_3'' reaches 60, and magnifies the
  // rounding of the coefficients by as much.
  check_close(entries_of(jets.table), {0.0625, 0.1875, 0.25, 0.25, 0.375, 0.75, 0.75, 0.5, 1, 0},
              100 * rounding_tolerance);
}

BOOST_AUTO_TEST_CASE(products_take_tables_by_rows) {
  const Table a = matrix_of({{1, 2, 3}, {4, 5, 6}});
  BOOST_TEST(times(a, {1, 0, -2}) == (std::vector<double>{-5, -8}));
  BOOST_TEST(times(a, {1, -1}, Transpose::yes) == (std::vector<double>{-3, -3, -3}));
  BOOST_TEST(entries_of(times_transposed(a, matrix_of({{1, 0, 0}, {0, 1, 1}}))) ==
             (std::vector<double>{1, 5, 4, 11}));
  BOOST_TEST(entries_of(times_transposed(Table(1, 0), Table(2, 0))) == (std::vector<double>{0, 0}));
}

BOOST_AUTO_TEST_CASE(gram_matrices_are_right_in_every_band) {
  // Both sizes span several bands, and 193 leaves a band of one row.
  Table a(193, 250);
  std::mt19937 random(1);
  std::generate(a[0], a[a.rows()], [&] { return std::uniform_real_distribution<double>(-1, 1)(random); });
  for (const bool of_columns : {false, true}) {
    const auto entry = [&](int i, int k) { return of_columns ? a[k][i] : a[i][k]; };
    const int n_terms = of_columns ? a.rows() : a.points();
    const Table gram = lower_gram(a, of_columns ? GramOf::columns : GramOf::rows);
    BOOST_REQUIRE(gram.rows() == (of_columns ? a.points() : a.rows()));
    int n_wrong = 0;
    for (int i = 0; i < gram.rows(); ++i)
      for (int j = 0; j <= i; ++j) {
        double sum = 0;
        for (int k = 0; k < n_terms; ++k)
          sum += entry(i, k) * entry(j, k);
        if (!(std::abs(gram[i][j] - sum) < n_terms * rounding_tolerance))
          ++n_wrong;
      }
    BOOST_TEST(n_wrong == 0);
  }
}

BOOST_AUTO_TEST_CASE(dense_systems_are_solved_or_refused) {
  check_close(solve_dense(matrix_of({{0, 2}, {1, 1}}), {4, 3}), {1, 2}, rounding_tolerance);
  BOOST_CHECK_THROW(solve_dense(matrix_of({{1, 2}, {2, 4}}), {1, 1}), ComputationError);
  // The symmetric part is [[2, 1], [1, 2]].
  check_close(symmetric_eigenvalues(matrix_of({{2, 2}, {0, 2}})), {1, 3}, rounding_tolerance);

  // [[2, 1], [1, 3]], whose inverse is [[3, -1], [-1, 2]] / 5. The upper triangle must not be read.
  const Table lower = matrix_of({{2, NAN}, {1, 3}});
  check_close(inverse_forms(lower, matrix_of({{1, 0, 1}, {0, 1, 1}})), {0.6, 0.4, 0.6}, rounding_tolerance);
  check_close(solve_factored(cholesky_factor(lower, 1).value(), {5, 9}), {1, 2}, rounding_tolerance);
  BOOST_TEST(!cholesky_factor(lower, -1.5).has_value());
}

BOOST_AUTO_TEST_CASE(sparse_systems_are_solved_or_refused) {
  // tridiag(-1, 2, -1), with its middle entry given in two parts.
  const std::vector<SparseEntry> entries{{0, 0, 2},  {1, 0, -1}, {1, 1, 0.5},
                                         {2, 1, -1}, {2, 2, 2},  {1, 1, 1.5}};
  check_close(solve_definite(entries, {0, 0, 4}), {1, 2, 3}, rounding_tolerance);
  BOOST_CHECK_THROW(solve_definite({{0, 0, 1}, {1, 0, 1}, {1, 1, 1}}, {1, 1}), ComputationError);
}

measure::Integrand integrand_of(const std::string& text) {
  const Tape tape(Scope({.variables = {.space = 2}}).expression({text, ""}).entries);
  return [tape](int, const mesh::MappedPoints& points) { return problem::evaluate(tape, points); };
}

BOOST_AUTO_TEST_CASE(integrals_meet_their_error_or_diverge) {
  const mesh::CoarseMesh coarse_mesh = mesh::make_coarse_mesh(box_mesh(Cells::mixed, 3, 0.2));
  constexpr double requested_tolerance = 1e-4;
  const auto integral_of = [&](const std::string& text) {
    std::vector<measure::Piece> pieces = measure::pieces_of(coarse_mesh, mesh::all_coarse_cells(coarse_mesh));
    return measure::integrate(coarse_mesh, pieces, integrand_of(text), {6, requested_tolerance, {0}}).at(0);
  };
  // Over the unit square: an oscillation, a jump along a circle, and a singularity at a corner.
  const std::vector<std::pair<std::string, double>> cases{{"sin(60*x)^2", 0.5 - std::sin(120) / 240},
                                                          {"x^2 + y^2 < 0.49", 0.49 * pi / 4},
                                                          {"1/sqrt(x^2 + y^2)", 2 * std::asinh(1)}};
  for (const auto& [text, exact] : cases) {
    const measure::Integral integral = integral_of(text);
    BOOST_TEST(!integral.diverges, text);
    // The estimate leaves out the rounding of the sum over all pieces.
    BOOST_TEST(std::abs(integral.value - exact) <= integral.error + 10 * rounding_tolerance, text);
    // Along a jump, the limit on the number of points may be reached before the tolerance.
    BOOST_TEST(integral.error < 20 * requested_tolerance * exact, text);
  }
  BOOST_TEST(integral_of("1/(x^2 + y^2)").diverges);
  BOOST_TEST(integral_of("1 + 1e-3/(x^2 + y^2)^1.3").diverges);
}

BOOST_AUTO_TEST_CASE(maxima_are_found_or_unbounded) {
  const mesh::CoarseMesh coarse_mesh = mesh::make_coarse_mesh(box_mesh(Cells::triangles, 2));
  const auto maximum_of = [&](const std::string& text) {
    const std::vector<measure::Piece> pieces =
        measure::pieces_of(coarse_mesh, mesh::all_coarse_cells(coarse_mesh));
    return measure::maximize(coarse_mesh, pieces, integrand_of(text), 1).at(0);
  };
  // At a distance d, the narrow peak is lower by 900 d^2. So these tolerances ask for d of about 1e-6, which
  // only a local search can reach. The wide plateau must not distract from it.
  constexpr double value_tolerance = 1e-9;
  constexpr double position_tolerance = 1e-5;
  const measure::Peak peak = maximum_of("exp(-900*((x - 0.3141)^2 + (y - 0.777)^2)) + 0.99*(x > 0.9)");
  BOOST_TEST(std::abs(peak.value - 1) < value_tolerance);
  BOOST_TEST(length(peak.at - Point(0.3141, 0.777, 0)) < position_tolerance);
  BOOST_TEST(maximum_of("x/(x^2 + y^2)").is_unbounded);
  // The singularity at x = 0 is removable.
  BOOST_TEST(std::abs(maximum_of("sin(x)/x").value - 1) < value_tolerance);
}

BOOST_AUTO_TEST_SUITE_END()
