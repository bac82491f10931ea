#include "fixtures.h"
#include "program.h"
#include "proof/unproven.h"
#include "stability/advice.h"
#include "stability/inequalities.h"
#include "stability/stability.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(stability_test)

Problem on_interval(const std::string& equation, const std::string& condition, const std::string& more = "") {
  return problem_of(scalar_problem(equation, {{"all", condition}}) + more, box_mesh(Cells::lines, 4));
}

Problem shaped(const std::string& shapes) {
  return make_problem(parse_problem_file(
      scalar_problem("-laplacian(u) = 0", {{"all", "u = 0"}}) + "[geometry]\n" + shapes, "a.toml"));
}

std::array<Batches, 3> points_of(const Loss& loss, Design design = Design::random) {
  Random random(7);
  return loss.draw(design, random);
}

BOOST_AUTO_TEST_CASE(the_inequalities_have_their_known_values) {
  BOOST_CHECK_CLOSE(admissible_amplitude(10, 2, 0.1), 0.0049975, 1e-3);
  BOOST_CHECK_CLOSE(published_amplitude(10, 2, 0.1), 0.0366025, 1e-3);
  BOOST_CHECK_CLOSE(perturbation_bound(10, 2, published_amplitude(10, 2, 0.1)), 0.7347, 1e-2);
  BOOST_TEST(points_needed(1, 1, 0.1, 0.05) == 185);
  BOOST_TEST((published_mcdiarmid(1.0 / 2397, 0.05) <= 0.1 && published_mcdiarmid(1.0 / 2396, 0.05) > 0.1));
  BOOST_CHECK_CLOSE(bernstein(1, 0.01, 1000, 0.05), 0.017205, 1e-2);
  BOOST_CHECK_CLOSE(mcdiarmid(1e-3, 0.05), 0.038702, 1e-2);
  // The best split just meets the tolerance.
  BOOST_CHECK_CLOSE(
      mcdiarmid(9 / points_needed(3, 4, 0.01, 0.05) + 1 / points_needed(1, 4, 0.01, 0.05), 0.025), 0.01,
      1e-2);
}

BOOST_AUTO_TEST_CASE(c_depends_on_the_shape) {
  const Problem problem = on_interval("u_xx = 0", "u = 0");
  const Loss loss(problem);
  for (const int k : {1, 7}) {
    const Response response =
        respond(loss, points_of(loss), formulas(problem, {"0"}), sine_shape(problem, k), 0.05);
    BOOST_CHECK_CLOSE(response.c[Loss::residual], std::pow(k * pi, 2), 0.1);
    // The mean of a squared sine.
    BOOST_CHECK_CLOSE(response.change / response.bound(), 0.5, 8);
  }
}

BOOST_AUTO_TEST_CASE(a_nonlinear_residual_is_not_linearised) {
  const Problem problem = on_interval("u_xx + u^2 = 1", "u_x = 0");
  const Loss loss(problem);
  const Perturbation found = perturb(loss, points_of(loss), formulas(problem, {"1"}), {"1", {1.0}}, 0.5);
  for (const Response& row : found.responses) {
    BOOST_CHECK_CLOSE(row.change, std::pow(2 * row.delta + row.delta * row.delta, 2), 1e-6);
    BOOST_TEST(row.change <= row.bound() * (1 + 1e-9));
  }
  const double largest = std::sqrt(1 + std::sqrt(0.5)) - 1;
  BOOST_TEST((found.admissible.delta <= largest * (1 + 1e-9) && found.admissible.delta > 0.9 * largest));
}

BOOST_AUTO_TEST_CASE(no_change_exceeds_its_bounds) {
  const Problem problem = problem_of(scalar_problem("-laplacian(u) + u*u_y = 1", {{"left", "u = y"}}),
                                     box_mesh(Cells::mixed, 4, 0.2));
  const Loss loss(problem);
  for (int seed = 1; seed <= 6; ++seed)
    for (const Response& row :
         perturb(loss, points_of(loss), network_ansatz(problem, random_network({2, 6, 1}, "tanh", seed)),
                 sine_shape(problem, seed), 0.1)
             .responses)
      BOOST_TEST((row.change > 0 && row.change <= std::min(row.bound(), row.rms_bound)));
}

BOOST_AUTO_TEST_CASE(points_are_uniform_in_measure) {
  const Problem problem = shaped("a = 'disk([0, 0], 2)'\nb = 'disk([0, 0], 1)'\ndomain = 'a - b'");
  for (const Design design : {Design::random, Design::latin, Design::sobol})
    for (const auto& [patches, truth] :
         {std::pair{all_boxes(problem.domain), 2.5}, {boundary_sides(problem.domain), 3.0}}) {
      Random random(3);
      std::vector<double> squares;
      Sampler(problem.domain, patches).draw(20000, design, random, [&](const Sample& at) {
        squares.push_back(dot(at.x[0], at.x[0]));
      });
      BOOST_TEST(squares.size() == 20000);
      BOOST_TEST(std::abs(mean_of(squares) - truth) < 4 * std::sqrt(variance_of(squares) / 20000));
    }
}

BOOST_AUTO_TEST_CASE(the_spread_falls_as_the_root_of_the_points) {
  // The squared residual is x^2, whose variance is 4/45.
  const Problem problem = on_interval("u_xx = x", "u = 0");
  for (const int points : {20, 200})
    BOOST_CHECK_CLOSE(drawn_spread(Loss(problem), formulas(problem, {"0"}), points, Design::random, 400, 1)
                          .measured.deviation,
                      std::sqrt(4.0 / 45 / points), 12);
}

Stability stability_of(const Problem& problem, const std::string& formula) {
  return analyze_stability(problem, formulas(problem, {formula}), {1, 0.1, 0.95, 600});
}

BOOST_AUTO_TEST_CASE(the_spread_holds_peaks_that_draws_miss) {
  // Two Gaussians of width w, each with an integral of w sqrt(pi / p) for its power p. 4000 points miss both.
  const double w = 1e-7;
  const Problem problem =
      on_interval(fmt::format("u_xx = exp(-((x - 0.3137)/{0})^2) + exp(-((x - 0.7719)/{0})^2)", w), "u = 0",
                  "[loss]\nresidual = { weight = 3, points = 1000 }");
  const double variance = 2 * w * std::sqrt(pi / 4) - std::pow(2 * w * std::sqrt(pi / 2), 2);
  const Stability found = stability_of(problem, "0");
  for (const Spread& spread : found.spreads[static_cast<int>(Design::random)])
    BOOST_CHECK_CLOSE(spread.deviation, 3 * std::sqrt(variance / spread.points), 0.5);
  BOOST_TEST(std::isnan(found.spreads[static_cast<int>(Design::sobol)][0].deviation));
  check_mentions(joined(found.warnings), {"too seldom"});
}

BOOST_AUTO_TEST_CASE(the_spread_sums_both_terms) {
  // The squared residual is 36 x^2. The squared misfit is 0 at one end and 1 at the other, with variance 1/4.
  const Problem problem = on_interval("u_xx = 0", "u = 0", "[loss]\nboundary = { weight = 5, points = 200 }");
  const Spread spread = stability_of(problem, "x^3").spreads[static_cast<int>(Design::random)][2];
  BOOST_TEST(spread.points == 1000);
  BOOST_CHECK_CLOSE(spread.deviation, std::sqrt(36 * 36 * 4.0 / 45 / 1000 + 25 * 0.25 / 200), 1e-6);
}

BOOST_AUTO_TEST_CASE(variances_have_their_closed_forms) {
  const auto variance = [](const Problem& problem, int term, const std::string& formula) {
    const Loss loss(problem);
    return pointwise_variance(problem.domain, loss, term, formulas(problem, {formula}), loss.patches(term));
  };
  // On a circle of radius 2, x^2 is 2 + 2 cos(2 t).
  BOOST_CHECK_CLOSE(variance(shaped("a = 'disk([0, 0], 2)'"), Loss::boundary, "x"), 2, 1e-3);
  // The mean of x^p is 1 / (1 + p) for p > -1, and else infinite.
  BOOST_CHECK_CLOSE(variance(on_interval("u_xx = x^(-1/8)", "u = 0"), Loss::residual, "0"), 2 - 16.0 / 9, 1);
  BOOST_TEST(std::isnan(variance(on_interval("u_xx = x^(-1/3)", "u = 0"), Loss::residual, "0")));
  BOOST_TEST(variance(on_interval("u_xx = 1e9", "u = 0"), Loss::residual, "0") < 1e-20 * 1e36);
}

BOOST_AUTO_TEST_CASE(probabilistic_bounds_fail_no_more_often_than_stated) {
  // A squared residual of 0 or 1 is the hardest case. So is a narrow one, which most samples miss.
  for (const double share : {0.5, 0.002}) {
    const Problem problem = on_interval(fmt::format("u_xx = (x < {})", share), "u = 0",
                                        "[loss]\nresidual = { points = 100 }\nboundary = { weight = 0 }");
    const Loss loss(problem);
    const TermFormula formula(loss.terms[Loss::residual], formulas(problem, {"0"}));
    std::array<int, 3> failures{};
    for (int seed = 0; seed < 1000; ++seed) {
      Random random = random_stream(seed, 0);
      const std::vector<double> squares =
          squared_lengths(formula(loss.draw(Loss::residual, 100, Design::random, random)));
      const Concentration bounds = concentrate(loss, {1, 0}, {squares, {}}, 0.1, 0.2);
      failures[0] += std::abs(mean_of(squares) - share) > bounds.mcdiarmid ? 1 : 0;
      failures[1] += std::abs(mean_of(squares) - share) > bounds.bernstein ? 1 : 0;
      failures[2] += share > mean_ceiling(squares, 1, 0.2) ? 1 : 0;
    }
    BOOST_TEST(*std::max_element(failures.begin(), failures.end()) <= 200);
    // The binomial distribution gives 35.
    BOOST_TEST((share != 0.5 || (failures[0] > 15 && failures[0] < 60)));
  }
}

BOOST_AUTO_TEST_CASE(other_designs_break_the_bound) {
  // The mean square is 1/2. A Latin hypercube of two points has both in the two quadrants, or neither.
  const Problem problem =
      problem_of(scalar_problem("laplacian(u) = ((x - 0.5)*(y - 0.5) > 0)", {{"all", "u = 0"}}),
                 box_mesh(Cells::quadrilaterals, 2));
  const Loss loss(problem);
  for (int seed = 0; seed < 20; ++seed) {
    Random random(seed);
    BOOST_TEST(std::abs(mean_of(squared_lengths(TermFormula(loss.terms[0], formulas(problem, {"0"}))(
                            loss.draw(0, 2, Design::latin, random)))) -
                        0.5) == 0.5);
  }
  BOOST_CHECK_CLOSE(mcdiarmid(0.5, 0.7358 / 2), 0.5, 0.1);
  // Sobol's 16 points, shifted alike, all see one value of this residual, so the spread does not fall.
  const Problem wave = on_interval("u_xx = sin(16*pi*x)", "u = 0");
  BOOST_CHECK_CLOSE(
      drawn_spread(Loss(wave), formulas(wave, {"0"}), 16, Design::sobol, 200, 1).measured.deviation,
      std::sqrt(0.125), 10);
}

BOOST_AUTO_TEST_CASE(sobolev_losses_have_their_closed_forms) {
  // On the unit circle, x has the mean square 1/2, and so has each of its tangential derivatives.
  const Problem disk = shaped("a = 'disk([0, 0], 1)'");
  const Problem line = on_interval("u_xx = 0", "u = x");
  for (int order = 0; order <= 2; ++order) {
    const Loss round(disk, order);
    BOOST_CHECK_CLOSE(
        mean_squares(round, formulas(disk, {"x"}), points_of(round, Design::latin))[Loss::boundary],
        0.5 * (order + 1), 3);
    const Loss straight(line, order);
    BOOST_CHECK_CLOSE(mean_squares(straight, formulas(line, {"x^4/12"}),
                                   points_of(straight, Design::sobol))[Loss::residual],
                      0.2 + (order > 0 ? 4.0 / 3 : 0) + (order > 1 ? 4 : 0), 1);
  }
}

BOOST_AUTO_TEST_CASE(a_small_mean_misfit_does_not_bound_the_error) {
  // A harmonic error with a peak of 1, and an L2 norm of 0.0125 on the boundary.
  const Problem problem =
      problem_of(scalar_problem("laplacian(u) = 0", {{"all", "u = 0"}}), box_mesh(Cells::quadrilaterals, 2));
  const Ansatz peak = formulas(problem, {"1e-4*(y + 1e-4)/((x - 0.5)^2 + (y + 1e-4)^2)"});
  BOOST_CHECK_CLOSE(measure_residuals(problem, {}, peak, all_boxes(problem.domain)).boundary.l2.value_or(0),
                    0.012534, 0.5);
  const double bound = uniform_bound(problem, peak, 0, 0, {}).value();
  BOOST_TEST((bound >= 1 && bound < 1.03));
}

BOOST_AUTO_TEST_CASE(uniform_bounds_hold_or_are_refused) {
  const Problem load = on_interval("-u_xx = 1", "u = 0");
  BOOST_CHECK_CLOSE(uniform_bound(load, formulas(load, {"-0.01"}), 1, 1, {}).value(), 0.135, 1e-6);
  const Problem resonant = on_interval("-u_xx - 9*u = 0", "u = 0");
  const double bound =
      uniform_bound(resonant, formulas(resonant, {"cos(3*x - 1.5)/cos(1.5)"}), 0, 0, {}).value();
  BOOST_TEST((bound >= 14.137 && std::isfinite(bound)));
  const Problem layers = on_interval("div(if(x < 0.5, 1, 10)*grad(u)) = 0", "u = x");
  check_mentions(message_of<Unproven>([&] { uniform_bound(layers, formulas(layers, {"x"}), 0, 0, {}); }),
                 {"may jump"});
}

BOOST_AUTO_TEST_CASE(the_chain_is_sharp_for_the_weakest_mode) {
  const Problem problem = on_interval("u_xx = 2", "u = 0");
  for (const double t : {1e-2, 1e-4}) {
    const Stability found = analyze_stability(
        problem, formulas(problem, {fmt::format("x*(x - 1) + {}*sin(pi*x)", t)}), {1, 0.1, 0.95, 600});
    const ErrorChain chain = found.chain.value_or(ErrorChain{});
    BOOST_CHECK_CLOSE(chain.dual_norm, t * pi * pi / std::sqrt(2 * (1 + pi * pi)), 0.01);
    BOOST_CHECK_CLOSE(chain.bound.value_or(0), t * std::sqrt((1 + pi * pi) / 2), 0.01);
    // So the error goes as the root of the loss.
    BOOST_CHECK_CLOSE(std::sqrt(found.sobolev_losses[0].value_or(0)), t * pi * pi / std::sqrt(2), 4);
    BOOST_TEST((found.uniform.value_or(UniformBound{}).value() > t &&
                found.uniform.value_or(UniformBound{}).value() < 1.3 * t));
  }
}

BOOST_AUTO_TEST_CASE(what_the_loss_cannot_see_is_named) {
  const Problem problem = problem_of(scalar_problem("-div(q) = 0", {{"all", "u = x"}}, "q = 'grad(u)'"),
                                     box_mesh(Cells::lines, 4));
  Ansatz ansatz = formulas(problem, {"if(x < 0.4, 0, 1)"});
  ansatz.direct["q"] = {5.0};
  const Stability found = analyze_stability(problem, ansatz, {1, 0.1, 0.95, 600});
  BOOST_TEST((found.sobolev_losses[0] == 0 && !found.uniform));
  check_mentions(joined(found.warnings), {"own q", "no ratio"});
  check_mentions(joined(advice_from(found)), {"jump"});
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
