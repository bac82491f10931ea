#include "enclosure/unproven.h"
#include "fixtures.h"
#include "forms/built_in_conditions.h"
#include "loss_analysis/advice.h"
#include "loss_analysis/inequalities.h"
#include "loss_analysis/stability.h"
#include "program.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(stability_test)

forms::Formulation on_interval(const std::string& equation, const std::string& condition,
                               const std::string& more = "") {
  return problem_of(scalar_problem(equation, {{"all", condition}}) + more, box_mesh(Cells::lines, 4));
}

forms::Formulation shaped(const std::string& shapes) {
  return forms::load_formulation(io::parse_problem_file(
      scalar_problem("-laplacian(u) = 0", {{"all", "u = 0"}}) + "[geometry]\n" + shapes, "a.toml"));
}

std::array<loss::PointGroups, 3> points_of(const loss::Loss& loss,
                                           loss::Design design = loss::Design::random) {
  loss::Random random(7);
  return loss.draw(design, random);
}

BOOST_AUTO_TEST_CASE(the_inequalities_have_their_known_values) {
  BOOST_CHECK_CLOSE(loss_analysis::admissible_amplitude(10, 2, 0.1), 0.0049975, 1e-3);
  BOOST_CHECK_CLOSE(loss_analysis::published_amplitude(10, 2, 0.1), 0.0366025, 1e-3);
  BOOST_CHECK_CLOSE(loss_analysis::perturbation_bound(10, 2, loss_analysis::published_amplitude(10, 2, 0.1)),
                    0.7347, 1e-2);
  BOOST_TEST(loss_analysis::points_needed(1, 1, 0.1, 0.05) == 185);
  BOOST_TEST((loss_analysis::published_mcdiarmid(1.0 / 2397, 0.05) <= 0.1 &&
              loss_analysis::published_mcdiarmid(1.0 / 2396, 0.05) > 0.1));
  BOOST_CHECK_CLOSE(loss_analysis::bernstein(1, 0.01, 1000, 0.05), 0.017205, 1e-2);
  BOOST_CHECK_CLOSE(loss_analysis::mcdiarmid(1e-3, 0.05), 0.038702, 1e-2);
  // The best split just meets the tolerance.
  BOOST_CHECK_CLOSE(loss_analysis::mcdiarmid(9 / loss_analysis::points_needed(3, 4, 0.01, 0.05) +
                                                 1 / loss_analysis::points_needed(1, 4, 0.01, 0.05),
                                             0.025),
                    0.01, 1e-2);
}

BOOST_AUTO_TEST_CASE(c_depends_on_the_shape) {
  const forms::Formulation formulation = on_interval("u_xx = 0", "u = 0");
  const loss::Loss loss(formulation);
  for (const int k : {1, 7}) {
    const loss_analysis::Response response =
        loss_analysis::respond(loss, points_of(loss), formulas(formulation, {"0"}),
                               loss_analysis::sine_shape(formulation.problem, k), 0.05);
    BOOST_CHECK_CLOSE(response.c[loss::Loss::residual], std::pow(k * pi, 2), 0.1);
    // The mean of a squared sine.
    BOOST_CHECK_CLOSE(response.change / response.bound(), 0.5, 8);
  }
}

BOOST_AUTO_TEST_CASE(a_nonlinear_residual_is_not_linearised) {
  const forms::Formulation formulation = on_interval("u_xx + u^2 = 1", "u_x = 0");
  const loss::Loss loss(formulation);
  const loss_analysis::Perturbation found =
      loss_analysis::perturb(loss, points_of(loss), formulas(formulation, {"1"}), {"1", {1.0}}, 0.5);
  for (const loss_analysis::Response& row : found.responses) {
    BOOST_CHECK_CLOSE(row.change, std::pow(2 * row.delta + row.delta * row.delta, 2), 1e-6);
    BOOST_TEST(row.change <= row.bound() * (1 + 1e-9));
  }
  const double largest = std::sqrt(1 + std::sqrt(0.5)) - 1;
  BOOST_TEST((found.admissible.delta <= largest * (1 + 1e-9) && found.admissible.delta > 0.9 * largest));
}

BOOST_AUTO_TEST_CASE(no_change_exceeds_its_bounds) {
  const forms::Formulation formulation = problem_of(
      scalar_problem("-laplacian(u) + u*u_y = 1", {{"left", "u = y"}}), box_mesh(Cells::mixed, 4, 0.2));
  const loss::Loss loss(formulation);
  for (int seed = 1; seed <= 6; ++seed)
    for (const loss_analysis::Response& row :
         loss_analysis::perturb(loss, points_of(loss),
                                forms::checked_ansatz(formulation, random_network({2, 6, 1}, "tanh", seed)),
                                loss_analysis::sine_shape(formulation.problem, seed), 0.1)
             .responses)
      BOOST_TEST((row.change > 0 && row.change <= std::min(row.bound(), row.rms_bound)));
}

BOOST_AUTO_TEST_CASE(points_are_uniform_in_measure) {
  const forms::Formulation formulation =
      shaped("a = 'disk([0, 0], 2)'\nb = 'disk([0, 0], 1)'\ndomain = 'a - b'");
  for (const loss::Design design : {loss::Design::random, loss::Design::latin, loss::Design::sobol})
    for (const auto& [patches, truth] :
         {std::pair<mesh::CellsOrFaces, double>{mesh::all_coarse_cells(formulation.coarse_mesh()), 2.5},
          {mesh::boundary_faces(formulation.coarse_mesh()), 3.0}}) {
      loss::Random random(3);
      std::vector<double> squares;
      loss::Sampler(formulation.coarse_mesh(), patches)
          .draw(20000, design, random,
                [&](const mesh::MappedPoints& at) { squares.push_back(dot(at.x[0], at.x[0])); });
      BOOST_TEST(squares.size() == 20000);
      BOOST_TEST(std::abs(loss::mean_of(squares) - truth) <
                 4 * std::sqrt(loss::variance_of(squares) / 20000));
    }
}

BOOST_AUTO_TEST_CASE(the_spread_falls_as_the_root_of_the_points) {
  // The squared residual is x^2, whose variance is 4/45.
  const forms::Formulation formulation = on_interval("u_xx = x", "u = 0");
  for (const int points : {20, 200})
    BOOST_CHECK_CLOSE(loss_analysis::drawn_spread(loss::Loss(formulation), formulas(formulation, {"0"}),
                                                  points, loss::Design::random, 400, 1)
                          .measured.deviation,
                      std::sqrt(4.0 / 45 / points), 12);
}

loss_analysis::Stability stability_of(const forms::Formulation& formulation, const std::string& formula) {
  return loss_analysis::analyze_stability(formulation, formulas(formulation, {formula}), {1, 0.1, 0.95, 600});
}

BOOST_AUTO_TEST_CASE(the_spread_holds_peaks_that_draws_miss) {
  // Two Gaussians of width w, each with an integral of w sqrt(pi / p) for its power p. 4000 points miss both.
  const double w = 1e-7;
  const forms::Formulation formulation =
      on_interval(fmt::format("u_xx = exp(-((x - 0.3137)/{0})^2) + exp(-((x - 0.7719)/{0})^2)", w), "u = 0",
                  "[loss]\nresidual = { weight = 3, points = 1000 }");
  const double variance = 2 * w * std::sqrt(pi / 4) - std::pow(2 * w * std::sqrt(pi / 2), 2);
  const loss_analysis::Stability found = stability_of(formulation, "0");
  for (const loss_analysis::Spread& spread : found.spreads[static_cast<int>(loss::Design::random)])
    BOOST_CHECK_CLOSE(spread.deviation, 3 * std::sqrt(variance / spread.points), 0.5);
  BOOST_TEST(std::isnan(found.spreads[static_cast<int>(loss::Design::sobol)][0].deviation));
  check_mentions(joined(found.warnings), {"too seldom"});
}

BOOST_AUTO_TEST_CASE(the_spread_sums_both_terms) {
  // The squared residual is 36 x^2. The squared misfit is 0 at one end and 1 at the other, with variance 1/4.
  const forms::Formulation formulation =
      on_interval("u_xx = 0", "u = 0", "[loss]\nboundary = { weight = 5, points = 200 }");
  const loss_analysis::Spread spread =
      stability_of(formulation, "x^3").spreads[static_cast<int>(loss::Design::random)][2];
  BOOST_TEST(spread.points == 1000);
  BOOST_CHECK_CLOSE(spread.deviation, std::sqrt(36 * 36 * 4.0 / 45 / 1000 + 25 * 0.25 / 200), 1e-6);
}

BOOST_AUTO_TEST_CASE(variances_have_their_closed_forms) {
  const auto variance = [](const forms::Formulation& formulation, int term, const std::string& formula) {
    const loss::Loss loss(formulation);
    return loss_analysis::pointwise_variance(formulation.coarse_mesh(), loss, term,
                                             formulas(formulation, {formula}), loss.patches(term));
  };
  // On a circle of radius 2, x^2 is 2 + 2 cos(2 t).
  BOOST_CHECK_CLOSE(variance(shaped("a = 'disk([0, 0], 2)'"), loss::Loss::boundary, "x"), 2, 1e-3);
  // The mean of x^p is 1 / (1 + p) for p > -1, and else infinite.
  BOOST_CHECK_CLOSE(variance(on_interval("u_xx = x^(-1/8)", "u = 0"), loss::Loss::residual, "0"),
                    2 - 16.0 / 9, 1);
  BOOST_TEST(std::isnan(variance(on_interval("u_xx = x^(-1/3)", "u = 0"), loss::Loss::residual, "0")));
  BOOST_TEST(variance(on_interval("u_xx = 1e9", "u = 0"), loss::Loss::residual, "0") < 1e-20 * 1e36);
}

BOOST_AUTO_TEST_CASE(probabilistic_bounds_fail_no_more_often_than_stated) {
  // A squared residual of 0 or 1 is the hardest case. So is a narrow one, which most samples miss.
  for (const double share : {0.5, 0.002}) {
    const forms::Formulation formulation =
        on_interval(fmt::format("u_xx = (x < {})", share), "u = 0",
                    "[loss]\nresidual = { points = 100 }\nboundary = { weight = 0 }");
    const loss::Loss loss(formulation);
    const loss::TermFormula formula(loss.terms[loss::Loss::residual], formulas(formulation, {"0"}));
    std::array<int, 3> failures{};
    for (int seed = 0; seed < 1000; ++seed) {
      loss::Random random = loss::random_stream(seed, 0);
      const std::vector<double> squares =
          loss::squared_lengths(formula(loss.draw(loss::Loss::residual, 100, loss::Design::random, random)));
      const loss_analysis::Concentration bounds =
          loss_analysis::concentrate(loss, {1, 0}, {squares, {}}, 0.1, 0.2);
      failures[0] += std::abs(loss::mean_of(squares) - share) > bounds.mcdiarmid ? 1 : 0;
      failures[1] += std::abs(loss::mean_of(squares) - share) > bounds.bernstein ? 1 : 0;
      failures[2] += share > loss_analysis::mean_ceiling(squares, 1, 0.2) ? 1 : 0;
    }
    BOOST_TEST(*std::max_element(failures.begin(), failures.end()) <= 200);
    // The binomial distribution gives 35.
    BOOST_TEST((share != 0.5 || (failures[0] > 15 && failures[0] < 60)));
  }
}

BOOST_AUTO_TEST_CASE(other_designs_break_the_bound) {
  // The mean square is 1/2. A Latin hypercube of two points has both in the two quadrants, or neither.
  const forms::Formulation formulation =
      problem_of(scalar_problem("laplacian(u) = ((x - 0.5)*(y - 0.5) > 0)", {{"all", "u = 0"}}),
                 box_mesh(Cells::quadrilaterals, 2));
  const loss::Loss loss(formulation);
  for (int seed = 0; seed < 20; ++seed) {
    loss::Random random(seed);
    BOOST_TEST(std::abs(loss::mean_of(loss::squared_lengths(
                            loss::TermFormula(loss.terms[0], formulas(formulation, {"0"}))(
                                loss.draw(0, 2, loss::Design::latin, random)))) -
                        0.5) == 0.5);
  }
  BOOST_CHECK_CLOSE(loss_analysis::mcdiarmid(0.5, 0.7358 / 2), 0.5, 0.1);
  // Sobol's 16 points, shifted alike, all see one value of this residual, so the spread does not fall.
  const forms::Formulation wave = on_interval("u_xx = sin(16*pi*x)", "u = 0");
  BOOST_CHECK_CLOSE(
      loss_analysis::drawn_spread(loss::Loss(wave), formulas(wave, {"0"}), 16, loss::Design::sobol, 200, 1)
          .measured.deviation,
      std::sqrt(0.125), 10);
}

BOOST_AUTO_TEST_CASE(sobolev_losses_have_their_closed_forms) {
  // On the unit circle, x has the mean square 1/2, and so has each of its tangential derivatives.
  const forms::Formulation disk = shaped("a = 'disk([0, 0], 1)'");
  const forms::Formulation line = on_interval("u_xx = 0", "u = x");
  for (int order = 0; order <= 2; ++order) {
    const loss::Loss round(disk, order);
    BOOST_CHECK_CLOSE(loss::mean_squares(round, formulas(disk, {"x"}),
                                         points_of(round, loss::Design::latin))[loss::Loss::boundary],
                      0.5 * (order + 1), 3);
    const loss::Loss straight(line, order);
    BOOST_CHECK_CLOSE(loss::mean_squares(straight, formulas(line, {"x^4/12"}),
                                         points_of(straight, loss::Design::sobol))[loss::Loss::residual],
                      0.2 + (order > 0 ? 4.0 / 3 : 0) + (order > 1 ? 4 : 0), 1);
  }
}

BOOST_AUTO_TEST_CASE(a_small_mean_misfit_does_not_bound_the_error) {
  // A harmonic error with a peak of 1, and an L2 norm of 0.0125 on the boundary.
  const forms::Formulation formulation =
      problem_of(scalar_problem("laplacian(u) = 0", {{"all", "u = 0"}}), box_mesh(Cells::quadrilaterals, 2));
  const problem::Ansatz peak = formulas(formulation, {"1e-4*(y + 1e-4)/((x - 0.5)^2 + (y + 1e-4)^2)"});
  BOOST_CHECK_CLOSE(
      measure::measure_residuals(formulation, {}, peak, mesh::all_coarse_cells(formulation.coarse_mesh()))
          .boundary.l2.value_or(0),
      0.012534, 0.5);
  const double bound = loss_analysis::uniform_bound(formulation, peak, 0, 0, {}).value();
  BOOST_TEST((bound >= 1 && bound < 1.03));
}

BOOST_AUTO_TEST_CASE(uniform_bounds_hold_or_are_refused) {
  const forms::Formulation load = on_interval("-u_xx = 1", "u = 0");
  BOOST_CHECK_CLOSE(loss_analysis::uniform_bound(load, formulas(load, {"-0.01"}), 1, 1, {}).value(), 0.135,
                    1e-6);
  const forms::Formulation resonant = on_interval("-u_xx - 9*u = 0", "u = 0");
  const double bound =
      loss_analysis::uniform_bound(resonant, formulas(resonant, {"cos(3*x - 1.5)/cos(1.5)"}), 0, 0, {})
          .value();
  BOOST_TEST((bound >= 14.137 && std::isfinite(bound)));
  const forms::Formulation layers = on_interval("div(if(x < 0.5, 1, 10)*grad(u)) = 0", "u = x");
  check_mentions(message_of<enclosure::Unproven>(
                     [&] { loss_analysis::uniform_bound(layers, formulas(layers, {"x"}), 0, 0, {}); }),
                 {"may jump"});
}

BOOST_AUTO_TEST_CASE(the_chain_is_sharp_for_the_weakest_mode) {
  const forms::Formulation formulation = on_interval("u_xx = 2", "u = 0");
  for (const double t : {1e-2, 1e-4}) {
    const loss_analysis::Stability found = loss_analysis::analyze_stability(
        formulation, formulas(formulation, {fmt::format("x*(x - 1) + {}*sin(pi*x)", t)}),
        {1, 0.1, 0.95, 600});
    const loss_analysis::ErrorChain chain = found.chain.value_or(loss_analysis::ErrorChain{});
    BOOST_CHECK_CLOSE(chain.dual_norm, t * pi * pi / std::sqrt(2 * (1 + pi * pi)), 0.01);
    BOOST_CHECK_CLOSE(chain.bound.value_or(0), t * std::sqrt((1 + pi * pi) / 2), 0.01);
    // So the error goes as the root of the loss.
    BOOST_CHECK_CLOSE(std::sqrt(found.sobolev_losses[0].value_or(0)), t * pi * pi / std::sqrt(2), 4);
    BOOST_TEST((found.uniform.value_or(loss_analysis::UniformBound{}).value() > t &&
                found.uniform.value_or(loss_analysis::UniformBound{}).value() < 1.3 * t));
  }
}

BOOST_AUTO_TEST_CASE(what_the_loss_cannot_see_is_named) {
  const forms::Formulation formulation = problem_of(
      scalar_problem("-div(q) = 0", {{"all", "u = x"}}, "q = 'grad(u)'"), box_mesh(Cells::lines, 4));
  problem::Ansatz ansatz = formulas(formulation, {"if(x < 0.4, 0, 1)"});
  ansatz.direct_quantities["q"] = {5.0};
  const loss_analysis::Stability found =
      loss_analysis::analyze_stability(formulation, ansatz, {1, 0.1, 0.95, 600});
  BOOST_TEST((found.sobolev_losses[0] == 0 && !found.uniform));
  check_mentions(joined(found.warnings), {"own q", "no ratio"});
  check_mentions(joined(loss_analysis::advice_from(found)), {"jump"});
}

BOOST_AUTO_TEST_CASE(the_command_covers_systems_and_ranks) {
  for (const auto& [name, shape, ranks] :
       {std::tuple{"kovasznay", "'[y, 0, 1]'", 1}, {"maxwell", "x*y", 2}}) {
    const auto found =
        run_program(fmt::format("stability --json {} --shape {}", example(name), shape), ranks).json();
    BOOST_TEST(found["generalization"]["c0_bound"].is_null());
    BOOST_TEST(found["perturbation"]["shapes"].size() == 4);
    BOOST_TEST((found["chain"]["bound"].is_null() ||
                found["chain"]["bound"] > 0.99 * found["chain"]["error"].get<double>()));
    BOOST_TEST(found["chain"]["dual_norm"] > 0);
  }
  for (const char* options : {"--confidence 95", "--tolerance 0", "--shape 0", "--shape u", "--seed -1"})
    BOOST_TEST(run_program(fmt::format("stability {} {}", example("poisson1d"), options)).status == 2,
               options);
}

BOOST_AUTO_TEST_CASE(the_paper_is_rerun) {
  const TemporaryFolder folder;
  const auto table = run_program("--json --seeds 2 --steps 300 --out " + folder.path().string(), 1, "-paper")
                         .json()["table"];
  for (const char* key : {"change_over_bound", "change_over_rms_bound"})
    for (const double ratio : table[key]["ours"])
      BOOST_TEST((ratio > 0 && ratio <= 1));
  for (const double ratio : table["std_ratio"]["ours"])
    BOOST_CHECK_CLOSE(ratio, std::sqrt(10), 60);
  check_mentions(read_file(folder.path() / "report.html", ""), {"Table 2", "Largest error, elasticity"});
}

BOOST_AUTO_TEST_SUITE_END()
