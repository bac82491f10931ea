#include "enclosure/unproven.h"
#include "fixtures.h"
#include "forms/built_in_conditions.h"
#include "loss/statistics.h"
#include "loss_analysis/advice.h"
#include "loss_analysis/inequalities.h"
#include "loss_analysis/stability.h"
#include "measure/residuals.h"
#include "program.h"

// The loss, its points, and the analyses of source/loss_analysis. The tolerance of BOOST_CHECK_CLOSE is in
// per cent. All seeds are fixed, so a statistical check passes always or never.

using namespace pinncheck;
using namespace pinncheck::loss_analysis;
using namespace pinncheck::testing;
using loss::Design;
using loss::TermKind;

BOOST_AUTO_TEST_SUITE(stability_test)

/// `analyze_perturbation` tabulates so many amplitudes if the loss is finite at all of them.
constexpr int n_amplitudes = 7;

forms::Formulation on_interval(const std::string& equation, const std::string& condition,
                               const std::string& more_tables = "") {
  return problem_of(scalar_problem(equation, {{"all", condition}}) + more_tables, box_mesh(Cells::lines, 4));
}

forms::Formulation laplace_on(const std::string& geometry) {
  return forms::load_formulation(io::parse_problem_file(
      scalar_problem("-laplacian(u) = 0", {{"all", "u = 0"}}) + "[geometry]\n" + geometry, "a.toml"));
}

loss::ByTerm<loss::PointGroups> points_of(const loss::Loss& loss, Design design = Design::random) {
  loss::Random random(7);
  return loss.draw(design, random);
}

/// |R|^2 of the residual term, for u = 0.
std::vector<double> squared_residuals(const forms::Formulation& formulation, const loss::Loss& loss,
                                      int n_points, Design design, loss::Random random) {
  const loss::TermFormula formula(loss::term_of(loss.terms, TermKind::residual),
                                  formulas(formulation, {"0"}));
  return loss::squared_lengths(formula(loss.draw(TermKind::residual, n_points, design, random)));
}

Stability stability_of(const forms::Formulation& formulation, const problem::Ansatz& ansatz) {
  // The time limit is never reached, so the load of the machine changes no result.
  return analyze_stability(formulation, ansatz,
                           {.seed = 1, .tolerance = 0.1, .confidence = 0.95, .seconds = 600});
}

BOOST_AUTO_TEST_CASE(the_inequalities_have_their_known_values) {
  // The tolerances are the digits that are written here.
  BOOST_CHECK_CLOSE(admissible_amplitude(10, 2, 0.1), 0.0049975, 1e-3);
  BOOST_CHECK_CLOSE(published_amplitude(10, 2, 0.1), 0.0366025, 1e-3);
  BOOST_CHECK_CLOSE(perturbation_bound(10, 2, published_amplitude(10, 2, 0.1)), 0.7347, 1e-2);
  BOOST_TEST(points_needed(1, 1, 0.1, 0.05) == 185);
  BOOST_TEST(published_mcdiarmid(1.0 / 2397, 0.05) <= 0.1);
  BOOST_TEST(published_mcdiarmid(1.0 / 2396, 0.05) > 0.1);
  BOOST_CHECK_CLOSE(bernstein(1, 0.01, 1000, 0.05), 0.017205, 1e-2);
  BOOST_CHECK_CLOSE(mcdiarmid(1e-3, 0.05), 0.038702, 1e-2);
  // The best split between the ranges 3 and 1 just meets the tolerance, but for rounding the points up.
  const double w = 9 / points_needed(3, 4, 0.01, 0.05) + 1 / points_needed(1, 4, 0.01, 0.05);
  BOOST_CHECK_CLOSE(mcdiarmid(w, 0.025), 0.01, 1e-2);
}

BOOST_AUTO_TEST_CASE(c_depends_on_the_shape) {
  const forms::Formulation formulation = on_interval("u_xx = 0", "u = 0");
  const loss::Loss loss(formulation);
  for (const int k : {1, 7}) {
    const Response response = response_to(loss, points_of(loss), formulas(formulation, {"0"}),
                                          sine_shape(formulation.problem, k), 0.05);
    // One of the 1000 points lies close to a crest.
    BOOST_CHECK_CLOSE(response.c.at(TermKind::residual), std::pow(k * pi, 2), 0.1);
    // The mean of a squared sine, with a standard error of 2.2%.
    BOOST_CHECK_CLOSE(response.change / response.bound(), 0.5, 8);
  }
}

BOOST_AUTO_TEST_CASE(a_nonlinear_residual_is_not_linearised) {
  // At u = 1 + delta the residual is 2 delta + delta^2 everywhere, so the bound is attained but for rounding.
  const forms::Formulation formulation = on_interval("u_xx + u^2 = 1", "u_x = 0");
  const loss::Loss loss(formulation);
  const Perturbation perturbation =
      analyze_perturbation(loss, points_of(loss), formulas(formulation, {"1"}), {"1", {1.0}}, 0.5);
  BOOST_TEST(count(perturbation.responses) == n_amplitudes);
  for (const Response& response : perturbation.responses) {
    BOOST_CHECK_CLOSE(response.change, std::pow(2 * response.delta + response.delta * response.delta, 2),
                      1e-6);
    BOOST_TEST(response.change <= response.bound() * (1 + 1e-9));
  }
  // The search may end two of its steps of 5% short.
  const double largest = std::sqrt(1 + std::sqrt(0.5)) - 1;
  BOOST_TEST(perturbation.admissible.delta <= largest * (1 + 1e-9));
  BOOST_TEST(perturbation.admissible.delta > 0.9 * largest);
}

BOOST_AUTO_TEST_CASE(no_change_exceeds_its_bounds) {
  const forms::Formulation formulation = problem_of(
      scalar_problem("-laplacian(u) + u*u_y = 1", {{"left", "u = y"}}), box_mesh(Cells::mixed, 4, 0.2));
  const loss::Loss loss(formulation);
  for (int seed = 1; seed <= 6; ++seed) {
    const problem::Ansatz ansatz =
        forms::checked_ansatz(formulation, random_network({2, 6, 1}, "tanh", seed));
    const Perturbation perturbation =
        analyze_perturbation(loss, points_of(loss), ansatz, sine_shape(formulation.problem, seed), 0.1);
    BOOST_TEST(count(perturbation.responses) == n_amplitudes);
    for (const Response& response : perturbation.responses) {
      BOOST_TEST(response.change > 0);
      BOOST_TEST(response.change <= response.bound());
      BOOST_TEST((response.change <= response.rms_bound && std::isfinite(response.rms_bound)));
    }
  }
}

BOOST_AUTO_TEST_CASE(points_are_uniform_in_measure) {
  constexpr int n_points = 20000;
  const forms::Formulation annulus =
      laplace_on("a = 'disk([0, 0], 2)'\nb = 'disk([0, 0], 1)'\ndomain = 'a - b'");
  const auto check_mean_of_r_squared = [&](const mesh::CellsOrFaces& support, Design design,
                                           double expected) {
    loss::Random random(3);
    std::vector<double> squares;
    loss::Sampler(annulus.coarse_mesh(), support)
        .draw(n_points, design, random,
              [&](const mesh::MappedPoints& point) { squares.push_back(dot(point.x[0], point.x[0])); });
    BOOST_TEST(count(squares) == n_points);
    const double standard_error = std::sqrt(loss::variance_of(squares) / n_points);
    BOOST_TEST(std::abs(loss::mean_of(squares) - expected) < 4 * standard_error);
  };
  for (const Design design : {Design::random, Design::latin, Design::sobol}) {
    check_mean_of_r_squared(mesh::all_coarse_cells(annulus.coarse_mesh()), design, 2.5);
    check_mean_of_r_squared(mesh::boundary_faces(annulus.coarse_mesh()), design, 3.0);
  }
}

BOOST_AUTO_TEST_CASE(a_design_gives_flat_and_curved_faces_points_by_their_areas) {
  // The disk is a third of the boundary of a half ball. Independent points would miss that by 0.0033 in the
  // mean, and the bounds on the Jacobians are looser on the sphere by far more.
  constexpr int n_points = 20000;
  const forms::Formulation half_ball =
      laplace_on("domain = 'ball([0, 0, 0], 1) & box([-2, -2, 0], [2, 2, 2])'");
  const loss::Sampler sampler(half_ball.coarse_mesh(), mesh::boundary_faces(half_ball.coarse_mesh()));
  loss::Random random(3);
  double on_disk = 0;
  sampler.draw(n_points, Design::latin, random,
               [&](const mesh::MappedPoints& point) { on_disk += std::abs(point.x[0][2]) < 1e-9 ? 1 : 0; });
  BOOST_TEST(std::abs(on_disk / n_points - 1.0 / 3) < 0.002);
}

BOOST_AUTO_TEST_CASE(the_spread_falls_as_the_root_of_the_points) {
  // The squared residual is x^2, whose variance is 4/45. 400 draws have a standard error of 3.5%.
  const forms::Formulation formulation = on_interval("u_xx = x", "u = 0");
  for (const int n_points : {20, 200}) {
    const DrawnSpread spread =
        drawn_spread(loss::Loss(formulation), formulas(formulation, {"0"}), n_points, Design::random, 400, 1);
    BOOST_CHECK_CLOSE(spread.measured, std::sqrt(4.0 / 45 / n_points), 12);
  }
}

BOOST_AUTO_TEST_CASE(the_spread_holds_peaks_that_draws_miss) {
  // Two Gaussians of width w, each with an integral of w sqrt(pi / p) for its power p. 4000 points miss both.
  const double w = 1e-7;
  const forms::Formulation formulation =
      on_interval(fmt::format("u_xx = exp(-((x - 0.3137)/{0})^2) + exp(-((x - 0.7719)/{0})^2)", w), "u = 0",
                  "[loss]\nresidual = { weight = 3, points = 1000 }");
  const double variance = 2 * w * std::sqrt(pi / 4) - std::pow(2 * w * std::sqrt(pi / 2), 2);
  const Stability stability = stability_of(formulation, formulas(formulation, {"0"}));
  BOOST_TEST(stability.spreads.at(Design::random).size() == 4);
  // The quadrature aims at 0.1% of the spread, by an estimate.
  for (const Spread& spread : stability.spreads.at(Design::random))
    BOOST_CHECK_CLOSE(spread.deviation.value(), 3 * std::sqrt(variance / spread.n_points), 0.5);
  BOOST_TEST(!stability.spreads.at(Design::sobol).at(0).deviation);
  check_mentions(joined(stability.warnings), {"too seldom"});
}

BOOST_AUTO_TEST_CASE(the_spread_sums_both_terms) {
  // The squared residual is 36 x^2. On the boundary it is 0 at one end and 1 at the other, with variance 1/4.
  // The quadrature is exact for both.
  const forms::Formulation formulation =
      on_interval("u_xx = 0", "u = 0", "[loss]\nboundary = { weight = 5, points = 200 }");
  const Spread spread =
      stability_of(formulation, formulas(formulation, {"x^3"})).spreads.at(Design::random).at(2);
  BOOST_TEST(spread.n_points == 1000);
  BOOST_CHECK_CLOSE(spread.deviation.value(), std::sqrt(36 * 36 * 4.0 / 45 / 1000 + 25 * 0.25 / 200), 1e-6);
}

BOOST_AUTO_TEST_CASE(variances_have_their_closed_forms) {
  const auto variance = [](const forms::Formulation& formulation, TermKind kind, const std::string& formula) {
    const loss::Loss loss(formulation);
    return pointwise_variance(formulation.coarse_mesh(), loss, kind, formulas(formulation, {formula}),
                              loss.support(kind));
  };
  // On a circle of radius 2, x^2 is 2 + 2 cos(2 t). The tolerance is for the polynomials that follow it.
  BOOST_CHECK_CLOSE(variance(laplace_on("a = 'disk([0, 0], 2)'"), TermKind::boundary, "x").value(), 2.0,
                    1e-3);
  // The mean of x^p is 1 / (1 + p) for p > -1, and else infinite. At a pole the quadrature's error is only
  // roughly estimated, so this allows five times its tolerance.
  BOOST_CHECK_CLOSE(variance(on_interval("u_xx = x^(-1/8)", "u = 0"), TermKind::residual, "0").value(),
                    2 - 16.0 / 9, 1);
  BOOST_TEST(!variance(on_interval("u_xx = x^(-1/3)", "u = 0"), TermKind::residual, "0"));
  // A constant has none. Subtracting the squared mean, 1e36, would leave 1e-16 of that.
  BOOST_TEST(variance(on_interval("u_xx = 1e9", "u = 0"), TermKind::residual, "0").value() < 1e-20 * 1e36);
}

/// How often each bound has failed.
struct Failures {
  int mcdiarmid = 0;
  int bernstein = 0;
  int expectation = 0;
};

/// In 1000 draws of 100 points, for a squared residual that is 1 on this fraction of the domain and else 0.
/// Each bound may fail with a probability of 0.2.
Failures count_failures(double fraction) {
  constexpr double failure = 0.2;
  const forms::Formulation formulation =
      on_interval(fmt::format("u_xx = (x < {})", fraction), "u = 0",
                  "[loss]\nresidual = { points = 100 }\nboundary = { weight = 0 }");
  const loss::Loss loss(formulation);
  Failures failures;
  for (int seed = 0; seed < 1000; ++seed) {
    const std::vector<double> squares =
        squared_residuals(formulation, loss, 100, Design::random, loss::random_stream(seed, 0));
    const Concentration bounds =
        concentration_bounds(loss, {{TermKind::residual, 1}, {TermKind::boundary, 0}},
                             {{TermKind::residual, squares}}, 0.1, failure);
    // A bound that is not finite says nothing, and counts as failed.
    const auto fails = [](double value, double bound) {
      return value <= bound && std::isfinite(bound) ? 0 : 1;
    };
    const double deviation = std::abs(loss::mean_of(squares) - fraction);
    failures.mcdiarmid += fails(deviation, bounds.mcdiarmid);
    failures.bernstein += fails(deviation, bounds.bernstein);
    failures.expectation += fails(fraction, expectation_bound(squares, 1, failure));
  }
  return failures;
}

BOOST_AUTO_TEST_CASE(probabilistic_bounds_fail_no_more_often_than_stated) {
  // Even odds give the largest variance. A narrow peak is hard too, since most draws miss it.
  const Failures even = count_failures(0.5);
  for (const Failures& failures : {even, count_failures(0.002)})
    BOOST_TEST(std::max({failures.mcdiarmid, failures.bernstein, failures.expectation}) <= 200);
  // Nor is the bound needlessly wide: the binomial distribution gives 35 failures, give or take 6.
  BOOST_TEST(even.mcdiarmid > 15);
  BOOST_TEST(even.mcdiarmid < 60);
}

BOOST_AUTO_TEST_CASE(other_designs_break_the_bound) {
  // The mean square is 1/2. A Latin hypercube of two points has both in the two quadrants, or neither.
  const forms::Formulation formulation =
      problem_of(scalar_problem("laplacian(u) = ((x - 0.5)*(y - 0.5) > 0)", {{"all", "u = 0"}}),
                 box_mesh(Cells::quadrilaterals, 2));
  const loss::Loss loss(formulation);
  for (int seed = 0; seed < 20; ++seed) {
    const std::vector<double> squares =
        squared_residuals(formulation, loss, 2, Design::latin, loss::Random(seed));
    BOOST_TEST(squares.size() == 2);
    BOOST_TEST(std::abs(loss::mean_of(squares) - 0.5) == 0.5);
  }
  // Independent points would deviate so far with a probability of at most 2 / e.
  BOOST_CHECK_CLOSE(mcdiarmid(0.5, 0.7358 / 2), 0.5, 0.1);
  // Sobol's 16 points, shifted alike, all see one value of this residual, so the spread does not fall. 200
  // draws have a standard error of 2.5%.
  const forms::Formulation wave = on_interval("u_xx = sin(16*pi*x)", "u = 0");
  BOOST_CHECK_CLOSE(drawn_spread(loss::Loss(wave), formulas(wave, {"0"}), 16, Design::sobol, 200, 1).measured,
                    std::sqrt(0.125), 10);
}

BOOST_AUTO_TEST_CASE(sobolev_losses_have_their_closed_forms) {
  // On the unit circle, x has the mean square 1/2, and so has each of its tangential derivatives. On the
  // interval, the residual x^2 and its derivatives have 1/5, 4/3 and 4. The tolerances are for the sampling,
  // with 200 and 1000 evenly spread points.
  const forms::Formulation disk = laplace_on("a = 'disk([0, 0], 1)'");
  const forms::Formulation line = on_interval("u_xx = 0", "u = x");
  const std::array on_line{0.2, 0.2 + 4.0 / 3, 0.2 + 4.0 / 3 + 4};
  for (int order = 0; order <= 2; ++order) {
    const loss::Loss disk_loss(disk, order);
    const auto disk_means =
        loss::mean_squares(disk_loss, formulas(disk, {"x"}), points_of(disk_loss, Design::latin));
    BOOST_CHECK_CLOSE(disk_means.at(TermKind::boundary), 0.5 * (order + 1), 3);
    const loss::Loss line_loss(line, order);
    const auto line_means =
        loss::mean_squares(line_loss, formulas(line, {"x^4/12"}), points_of(line_loss, Design::sobol));
    BOOST_CHECK_CLOSE(line_means.at(TermKind::residual), on_line.at(order), 1);
  }
}

BOOST_AUTO_TEST_CASE(a_small_mean_misfit_does_not_bound_the_error) {
  // A harmonic error with a peak of 1, and an L2 norm of 0.0125 on the boundary. That is promised to 1%.
  const forms::Formulation formulation =
      problem_of(scalar_problem("laplacian(u) = 0", {{"all", "u = 0"}}), box_mesh(Cells::quadrilaterals, 2));
  const problem::Ansatz peak = formulas(formulation, {"1e-4*(y + 1e-4)/((x - 0.5)^2 + (y + 1e-4)^2)"});
  const measure::Residuals residuals =
      measure::measure_residuals(formulation, {}, peak, mesh::all_coarse_cells(formulation.coarse_mesh()));
  BOOST_CHECK_CLOSE(residuals.boundary.l2.value(), 0.012534, 0.5);
  // The proof of a supremum stops within 2%.
  const double bound = uniform_bound(formulation, peak, 0, 0, {}).value();
  BOOST_TEST(bound >= 1);
  BOOST_TEST(bound < 1.03);
}

BOOST_AUTO_TEST_CASE(uniform_bounds_hold_or_are_refused) {
  // The solution peaks at 1/8, and the bound is attained but for rounding.
  const forms::Formulation loaded = on_interval("-u_xx = 1", "u = 0");
  BOOST_CHECK_CLOSE(uniform_bound(loaded, formulas(loaded, {"-0.01"}), 1, 1, {}).value(), 0.135, 1e-6);
  // With no maximum principle, an error of 1 at both ends grows to 1 / cos(1.5).
  const forms::Formulation resonant = on_interval("-u_xx - 9*u = 0", "u = 0");
  const double bound =
      uniform_bound(resonant, formulas(resonant, {"cos(3*x - 1.5)/cos(1.5)"}), 0, 0, {}).value();
  BOOST_TEST((bound >= 14.137 && std::isfinite(bound)));
  const forms::Formulation layers = on_interval("div(if(x < 0.5, 1, 10)*grad(u)) = 0", "u = x");
  check_mentions(
      message_of<enclosure::Unproven>([&] { uniform_bound(layers, formulas(layers, {"x"}), 0, 0, {}); }),
      {"may jump"});
}

BOOST_AUTO_TEST_CASE(the_chain_is_sharp_for_the_weakest_mode) {
  // The error is t sin(pi x), the first eigenfunction, which the finite elements resolve to well within
  // 0.01%.
  const forms::Formulation formulation = on_interval("u_xx = 2", "u = 0");
  for (const double t : {1e-2, 1e-4}) {
    const Stability stability =
        stability_of(formulation, formulas(formulation, {fmt::format("x*(x - 1) + {}*sin(pi*x)", t)}));
    const ErrorChain& chain = stability.chain.value();
    BOOST_CHECK_CLOSE(chain.dual_norm, t * pi * pi / std::sqrt(2 * (1 + pi * pi)), 0.01);
    BOOST_CHECK_CLOSE(chain.bound.value(), t * std::sqrt((1 + pi * pi) / 2), 0.01);
    // So the error goes as the root of the loss, which has a standard error of 1.1%.
    BOOST_CHECK_CLOSE(std::sqrt(stability.total_loss), t * pi * pi / std::sqrt(2), 4);
    // The bound is 1.007 t with the exact L2 norm of the residual. The rest is the margin for the confidence.
    BOOST_TEST(stability.uniform_bound.value().value() > t);
    BOOST_TEST(stability.uniform_bound.value().value() < 1.3 * t);
  }
}

BOOST_AUTO_TEST_CASE(what_the_loss_cannot_see_is_named) {
  const forms::Formulation formulation = problem_of(
      scalar_problem("-div(q) = 0", {{"all", "u = x"}}, "q = 'grad(u)'"), box_mesh(Cells::lines, 4));
  problem::Ansatz ansatz = formulas(formulation, {"if(x < 0.4, 0, 1)"});
  ansatz.direct_quantities["q"] = {5.0};
  const Stability stability = stability_of(formulation, ansatz);
  BOOST_TEST(stability.total_loss == 0);
  BOOST_TEST(!stability.uniform_bound);
  check_mentions(joined(stability.warnings), {"own q", "no ratio"});
  check_mentions(joined(advice_from(stability)), {"jump"});
}

BOOST_AUTO_TEST_CASE(more_points_than_any_training_has_get_advice) {
  // McDiarmid's bound needs sup|r|^4 log(1 / delta) / (2 tolerance^2) points or more, and sup|r| = 2 a.
  const forms::Formulation formulation = on_interval("u_xx = 0", "u = 0");
  const auto advice_for = [&](double a) {
    return advice_from(stability_of(formulation, formulas(formulation, {fmt::format("{}*x*(1 - x)", a)})));
  };
  BOOST_TEST(mentions(advice_for(1e4), "beyond any training"));
  BOOST_TEST(!mentions(advice_for(1e-2), "beyond any training"));
}

/// Runs the command on an example that is a system, and returns its chain. `at` throws for a missing key.
nlohmann::json chain_of_system(const std::string& name, const std::string& shape, int n_ranks) {
  const nlohmann::json result =
      run_program(fmt::format("stability --json {} --shape {}", example(name), shape), n_ranks).json();
  BOOST_TEST(result.at("generalization").at("c0_bound").is_null());
  BOOST_TEST(result.at("perturbation").at("shapes").size() == 4);
  const nlohmann::json& chain = result.at("chain");
  BOOST_TEST(chain.at("dual_norm").get<double>() > 0);
  BOOST_TEST(chain.at("error").get<double>() > 0);
  return chain;
}

BOOST_AUTO_TEST_CASE(the_command_covers_systems_and_ranks) {
  // Linearised at this flow, the operator is not coercive, so Brezzi's bounds do not apply.
  const nlohmann::json flow = chain_of_system("kovasznay", "'[y, 0, 1]'", 1);
  BOOST_TEST(flow.at("alpha").get<double>() < 0);
  BOOST_TEST(flow.at("bound").is_null());
  // This form is the inner product of H(curl), so the error splits into the lifting and an orthogonal rest of
  // the size of the dual norm. Their sum is at most sqrt(2) times the error. Both are estimated to 1%.
  const nlohmann::json maxwell = chain_of_system("maxwell", "x*y", 2);
  const double ratio = maxwell.at("bound").get<double>() / maxwell.at("error").get<double>();
  BOOST_TEST(ratio > 0.99);
  BOOST_TEST(ratio < 1.01 * std::sqrt(2));
  for (const char* options : {"--confidence 95", "--tolerance 0", "--shape 0", "--shape u", "--seed -1"})
    BOOST_TEST(run_program(fmt::format("stability {} {}", example("poisson1d"), options)).status == 2,
               options);
}

BOOST_AUTO_TEST_CASE(the_paper_is_rerun) {
  const TemporaryFolder folder;
  const nlohmann::json table =
      run_program("--json --seeds 2 --steps 300 --out " + folder.path().string(), 1, "-paper")
          .json()
          .at("table");
  const auto values_of = [&](const std::string& key) {
    auto values = table.at(key).at("ours").get<std::vector<double>>();
    BOOST_TEST(values.size() == 2, key);
    return values;
  };
  for (const char* key : {"change_over_bound", "change_over_rms_bound"})
    for (const double ratio : values_of(key))
      BOOST_TEST((ratio > 0 && ratio <= 1), key);
  // A ratio of two spreads from 50 draws each has a standard error of 14%, and more if the residual has
  // peaks.
  for (const double ratio : values_of("std_ratio"))
    BOOST_CHECK_CLOSE(ratio, std::sqrt(10), 60);
  check_mentions(read_file(folder.path() / "report.html", ""), {"Table 2", "Largest error, elasticity"});
}

BOOST_AUTO_TEST_SUITE_END()
