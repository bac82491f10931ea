// The typed interface of pinncheck.h, as a user's program calls it.

#include "fixtures.h"
#include "program.h"

#include <pinncheck/pinncheck.h>

#include <malloc.h>

using namespace pinncheck;
using namespace pinncheck::testing;

namespace {

Problem on_unit_interval(const std::string& equation, const std::string& condition,
                         const std::string& definitions = "") {
  return Problem::parse(scalar_problem(equation, {{"all", condition}}, definitions) +
                        "[geometry]\na = 'interval(0, 1)'\n");
}

/// Its solution is k sin(pi x).
Problem sine_problem() {
  return on_unit_interval("-u_xx = k*pi^2*sin(pi*x)", "u = 0", "k = 1");
}

/// amplitude * sin(pi x + phase) + offset
Network sine_network(double amplitude, double phase = 0, double offset = 0) {
  return Network::from_layers({{1, 1, {pi}, {phase}}, {1, 1, {amplitude}, {offset}}}, "sin");
}

/// Counts the lines of progress that announce a linear or an eigenvalue problem.
Monitor counting_solves(int& n_solves) {
  return {.on_progress = [&n_solves](const std::string& line) {
    if (mentions({line}, "solving") || mentions({line}, "Constants"))
      ++n_solves;
  }};
}

long long n_dofs(const Reference& reference) {
  return reference.summary().value().n_dofs;
}

} // namespace

BOOST_AUTO_TEST_SUITE(api_test)

BOOST_AUTO_TEST_CASE(a_reference_is_refined_only_when_a_network_needs_it) {
  int n_solves = 0;
  Reference reference(sine_problem(), {.monitor = counting_solves(n_solves)});
  const auto check = [&](double excess) {
    const Network network = sine_network(1 + excess);
    reference.refine_for({network});
    const Verification verification = reference.verify(network);
    check_error(error_in(verification, Norm::l2), excess / std::sqrt(2));
    check_error(error_in(verification, Norm::h1_semi), excess * pi / std::sqrt(2));
    check_error(error_in(verification, Norm::c0), excess);
    // The discrete alpha lies above the true one, and converges fast.
    BOOST_CHECK_CLOSE(*verification.coercivity.value().alpha_upper, pi * pi / (1 + pi * pi), 1e-3);
  };
  BOOST_TEST((n_solves == 0 && !reference.summary()));
  check(0.1);
  const long long coarse = n_dofs(reference);
  BOOST_TEST(std::exchange(n_solves, 0) > 0);
  check(0.1);
  check(0.2);
  BOOST_TEST(n_solves == 0);

  check(1e-7);
  const long long fine = n_dofs(reference);
  BOOST_TEST((std::exchange(n_solves, 0) > 0 && fine > coarse));
  check(1e-7);
  check(0.1);
  BOOST_TEST((n_solves == 0 && n_dofs(reference) == fine));
}

BOOST_AUTO_TEST_CASE(a_reference_at_its_limit_does_not_try_again) {
  // The first stops at rounding, and the second at its cap.
  for (const std::string limit : {"", "[discretization]\nmax_unknowns = 60\n"}) {
    int n_solves = 0;
    Reference reference(Problem::parse(scalar_problem("-u_xx = pi^2*sin(pi*x)", {{"all", "u = 0"}}) +
                                       "[geometry]\na = 'interval(0, 1)'\n" + limit),
                        {.monitor = counting_solves(n_solves)});
    const Network perfect = sine_network(1);
    reference.refine_for({perfect});
    n_solves = 0;
    BOOST_TEST(reference.refine_for({perfect}).shortfall.has_value());
    BOOST_TEST(n_solves == 0);
    const Verification verification = reference.verify(perfect);
    BOOST_TEST(error_in(verification, Norm::l2)->value <= error_in(verification, Norm::l2)->uncertainty);
    BOOST_TEST(mentions(verification.warnings, limit.empty() ? "double precision" : "--max-unknowns"));

    const Network rough = sine_network(1.1);
    BOOST_TEST(!reference.refine_for({rough}).shortfall);
    BOOST_TEST(!mentions(reference.verify(rough).warnings, "uncertainty"));
  }
}

BOOST_AUTO_TEST_CASE(verify_reports_the_uncertainty_that_it_has) {
  Reference reference(sine_problem());
  const Network good = sine_network(1 + 1e-11);
  const Verification too_early = reference.verify(good);
  check_mentions(too_early.failure.value_or(""), {"refine_for"});
  BOOST_TEST((!error_in(too_early, Norm::l2) && too_early.residuals.value().interior.l2.has_value()));

  reference.refine_for({sine_network(2)});
  const Verification verification = reference.verify(good);
  const NormError error = *error_in(verification, Norm::h1_semi);
  BOOST_TEST(std::abs(error.value - 1e-11 * pi / std::sqrt(2)) <= error.uncertainty);
  BOOST_TEST(mentions(verification.warnings, "not refined for this network"));
}

BOOST_AUTO_TEST_CASE(some_norms_alone) {
  const Network network = sine_network(1 + 1e-8);
  Reference whole(sine_problem());
  whole.refine_for({network}, {Norm::l2});
  const long long for_l2 = n_dofs(whole);
  const Verification verification =
      whole.verify(network, {.norms = {Norm::l2}, .residuals = false, .coercivity = false});
  check_error(error_in(verification, Norm::l2), 1e-8 / std::sqrt(2));
  BOOST_TEST(
      (verification.errors[0].norms.size() == 1 && !verification.residuals && !verification.coercivity));
  whole.refine_for({network});
  BOOST_TEST(n_dofs(whole) > for_l2);

  Reference partial(sine_problem(), {.norms = {Norm::h1_semi, Norm::c0}});
  partial.refine_for({network});
  const Verification two = partial.verify(network);
  BOOST_TEST(two.errors[0].norms.size() == 2);
  check_error(error_in(two, Norm::h1_semi), 1e-8 * pi / std::sqrt(2));
  BOOST_CHECK_CLOSE(two.errors[0].worst_point.at(0), 0.5, 10);
  check_mentions(message_of([&] { partial.refine_for({network}, {Norm::h2}); }), {"h2", "options"});
  check_mentions(message_of([&] { return whole.verify(network, {.norms = {Norm::hcurl}}); }),
                 {"hcurl", "no field"});
}

BOOST_AUTO_TEST_CASE(a_narrow_peak_is_found_with_the_maximum_alone) {
  constexpr double width = 2e-5;
  for (const double place : {0.1234, 0.3071, 0.6523, 0.8816}) {
    const Problem problem = Problem::parse(
        scalar_problem("u_xx = 0", {{"all", "u = 0"}}) +
        "[geometry]\na = 'interval(0, 1)'\n[network]\noutputs = { u = '0.01*sin(pi*x) + out[0]' }\n");
    // (tanh(t + 1) - tanh(t - 1)) / 2 has the height tanh(1).
    const Network bump = Network::from_layers(
        {{1, 2, {1 / width, 1 / width}, {1 - place / width, -1 - place / width}}, {2, 1, {0.5, -0.5}}},
        "tanh");
    Reference reference(problem, {.norms = {Norm::c0}});
    reference.refine_for({bump});
    check_error(error_in(reference.verify(bump, {.residuals = false}), Norm::c0),
                std::tanh(1) + 0.01 * std::sin(pi * place));
  }
}

BOOST_AUTO_TEST_CASE(squares_beyond_the_range_of_doubles_give_no_false_error) {
  for (const double amplitude : {1e155, 1e200}) {
    Reference reference(sine_problem());
    const Network diverged = sine_network(amplitude);
    reference.refine_for({diverged});
    BOOST_TEST(!error_in(reference.verify(diverged), Norm::c0));
  }
  Reference reference(sine_problem().with("k", 1e-170));
  const Network tiny = sine_network(1.1e-170);
  reference.refine_for({tiny});
  const NormError error = *error_in(reference.verify(tiny), Norm::c0);
  BOOST_TEST(std::abs(error.value - 1e-171) <= error.uncertainty);
}

BOOST_AUTO_TEST_CASE(a_step_under_div_counts_whatever_its_factor) {
  const auto problem_with = [](const std::string& equation, const std::string& more = "") {
    return Problem::parse(scalar_problem(equation, {{"all", "u = 0"}}) +
                          "[geometry]\na = 'interval(0, 1)'\n" + more);
  };
  const Network zero = sine_network(0);
  // The flux u' - H(x - 1/2) is -1/2, so u = |x - 1/2| / 2 - 1/4. The term in u changes that by under 1e-6.
  for (const std::string equation : {"(1 + u^2)*(-u_xx + div(if(x > 0.5, 1, 0) + 1e-6*u)) = 0",
                                     "(1 + x)*(-u_xx + div(0.5*abs(x - 0.5)/(x - 0.5) + 1e-6*u)) = 0"}) {
    Reference reference(problem_with(equation), {.norms = {Norm::c0}});
    reference.refine_for({zero});
    BOOST_CHECK_CLOSE(error_in(reference.verify(zero, {.residuals = false}), Norm::c0).value().value, 0.25,
                      1.0);
  }
  // Away from the step, [exact] satisfies this equation.
  const auto against_exact = [&] {
    Reference reference(
        problem_with("-u_xx + grad(if(u > 0.5, 1, 0))[0] = pi^2*sin(pi*x)", "[exact]\nu = 'sin(pi*x)'\n"));
    reference.refine_for({zero});
    (void)reference.verify(zero);
  };
  check_mentions(message_of<ComputationError>(against_exact), {"[exact] cannot be checked"});
}

BOOST_AUTO_TEST_CASE(rounding_in_a_normal_imposes_no_inflow_condition) {
  // A unit square with a side along b. With s = dot(b, x), the solution is cosh(1 - s) / cosh(1).
  for (const auto& [b, corners] : std::vector<std::array<std::string, 2>>{
           {"[1, 0]", "[0, 0], [1, 0], [1, 1], [0, 1]"},
           {"[0.8, 0.6]", "[0, 0], [0.8, 0.6], [0.2, 1.4], [-0.6, 0.8]"}}) {
    const std::string inflow = "(2 + y)*min(dot(" + b + ", n), 0)*(u - 1) = 0";
    Reference reference(Problem::parse(scalar_problem("-laplacian(u) + u = 0", {{"all", inflow}}) +
                                       "[geometry]\na = 'polygon([" + corners + "])'\n"),
                        {.norms = {Norm::l2}});
    const Network zero = Network::from_layers({{2, 1, {0, 0}, {0}}}, "tanh");
    reference.refine_for({zero});
    check_error(error_in(reference.verify(zero, {.residuals = false}), Norm::l2),
                std::sqrt(0.5 + std::sinh(2) / 4) / std::cosh(1));
  }
}

BOOST_AUTO_TEST_CASE(errors_are_measured_against_exact_in_any_order_of_calls) {
  const auto with_exact = [](const std::string& equation) {
    return Problem::parse(scalar_problem(equation, {{"all", "u = 0"}}) +
                          "[geometry]\na = 'interval(0, 1)'\n[exact]\nu = 'sin(pi*x)'\n");
  };
  const Network network = sine_network(1.01);
  // Newton's method finds the solution zero, and [exact] is another.
  Reference two_solutions(with_exact("u_xx + pi^2*u + u*(u - sin(pi*x)) = 0"));
  two_solutions.refine_to(1e-6);
  check_mentions(two_solutions.verify(network).failure.value_or(""), {"refine_for"});
  BOOST_TEST(std::abs(two_solutions.evaluate({0.5}).values.at(0)) < 1e-9);
  BOOST_TEST(mentions(two_solutions.evaluate({0.5}).warnings, "need not be"));
  two_solutions.refine_for({network});
  check_error(error_in(two_solutions.verify(network), Norm::c0), 0.01);
  BOOST_TEST(two_solutions.evaluate({0.5}).values.at(0) == 1);

  // An equation of first order has no reference.
  Reference unsolvable(with_exact("u_x = pi*cos(pi*x)"));
  BOOST_CHECK_THROW(unsolvable.refine_to(1e-6), ComputationError);
  unsolvable.refine_for({network});
  BOOST_CHECK_THROW(unsolvable.refine_to(1e-6), ComputationError);
  check_error(error_in(unsolvable.verify(network), Norm::c0), 0.01);
  BOOST_TEST((unsolvable.evaluate({0.5}).values.at(0) == 1 && !unsolvable.summary()));
}

BOOST_AUTO_TEST_CASE(a_stop_at_any_time_leaves_the_reference_as_it_was) {
  int questions_left = -1;
  Reference reference(sine_problem(), {.monitor = {.should_stop = [&] { return questions_left-- == 0; }}});
  const Network network = sine_network(1 + 1e-7);
  reference.refine_for({sine_network(2)});
  const long long before = n_dofs(reference);
  int n_stops = 0;
  for (int patience = 0; n_dofs(reference) == before; patience = 2 * patience + 1) {
    questions_left = patience;
    try {
      reference.refine_for({network});
    } catch (const Interrupted&) {
      ++n_stops;
      BOOST_REQUIRE(n_dofs(reference) == before);
    }
  }
  questions_left = -1;
  BOOST_TEST(n_stops > 3);
  check_error(error_in(reference.verify(network), Norm::l2), 1e-7 / std::sqrt(2));
}

BOOST_AUTO_TEST_CASE(values_at_points_and_other_parameters) {
  const Problem problem = sine_problem().with("k", 3);
  BOOST_TEST((problem.dim() == 1 && problem.component_names() == std::vector<std::string>{"u"}));
  Reference reference(problem);
  check_mentions(message_of<ComputationError>([&] { return reference.evaluate({0.5}); }), {"refine_to"});
  const Refinement refinement = reference.refine_to(1e-9);
  BOOST_TEST((!refinement.shortfall && refinement.warnings.empty()));
  const std::vector<double> values = reference.evaluate({0.5, 1.0 / 6}).values;
  BOOST_TEST(values == std::vector({3.0, 1.5}), 1e-6 % boost::test_tools::tolerance()
                                                    << boost::test_tools::per_element());
  BOOST_TEST(reference.evaluate({}).values.empty());
  check_mentions(message_of([&] { return reference.evaluate({0.5, 1.5}); }), {"index 1", "outside"});
  check_mentions(message_of([&] { return reference.evaluate({NAN}); }), {"NaN"});
  check_mentions(message_of([&] { return problem.with("kk", 1); }), {"'kk'"});
  check_mentions(message_of([&] { return problem.with("k", NAN); }), {"'k'", "finite"});
}

BOOST_AUTO_TEST_CASE(values_are_given_only_where_the_reference_is_accurate) {
  // The solution is 1, but for layers at both ends that the reference need not resolve.
  Reference reference(on_unit_interval("-1e-8*u_xx + u = 1", "u = 0"), {.within = "abs(x - 0.5) < 0.1"});
  reference.refine_to(1e-6);
  BOOST_CHECK_CLOSE(reference.evaluate({0.5}).values.at(0), 1.0, 1e-3);
  check_mentions(message_of([&] {
                   return reference.evaluate({0.5, 1e-4});
                 }),
                 {"index 1", "abs(x - 0.5) < 0.1"});
}

BOOST_AUTO_TEST_CASE(a_mesh_file_is_read_once) {
  TemporaryFolder folder;
  const std::filesystem::path mesh =
      folder.store("a.msh", read_file(PROJECT_FOLDER "/examples/poisson1d/mesh.msh", "mesh"));
  const Problem problem = Problem::parse(
      "mesh = 'a.msh'\n" + scalar_problem("u_xx = 0", {{"all", "u = k"}}, "k = 1"), folder.path());
  std::filesystem::remove(mesh);
  Reference reference(problem.with("k", 2));
  reference.refine_to(1e-6);
  BOOST_CHECK_CLOSE(reference.evaluate({0.5}).values.at(0), 2.0, 1e-9);
}

BOOST_AUTO_TEST_CASE(a_singular_problem_still_has_residuals) {
  Reference reference(on_unit_interval("u_xx + pi^2*u = 0", "u = 0"));
  const Network network = sine_network(1, 0, 0.5);
  for (int attempt = 0; attempt < 2; ++attempt)
    check_mentions(message_of<ComputationError>([&] { reference.refine_for({network}); }), {"singular"});
  const Verification verification = reference.verify(network);
  check_mentions(verification.failure.value_or(""), {"singular"});
  BOOST_CHECK_CLOSE(verification.residuals.value().interior.l2.value(), pi * pi / 2, 1e-6);
}

BOOST_AUTO_TEST_CASE(other_solutions_are_sought_on_request) {
  int n_solves = 0;
  // Besides zero, the pendulum has a solution of amplitude near 1.
  Reference reference(on_unit_interval("u_xx + 11.2*sin(u) = 0", "u = 0"),
                      {.monitor = counting_solves(n_solves)});
  const Network network = sine_network(1);
  reference.refine_for({network});
  BOOST_TEST(mentions(reference.verify(network).warnings, "None was sought"));
  n_solves = 0;
  BOOST_TEST(mentions(reference.verify(network, {.norms = {Norm::h1}, .other_solutions = true}).warnings,
                      "has another solution"));
  BOOST_TEST(n_solves == 0);
}

BOOST_AUTO_TEST_CASE(bad_networks_are_refused) {
  check_mentions(message_of([] { return Network::from_layers({{1, 1, {1}}}, "tahn"); }), {"'tanh'"});
  check_mentions(message_of([] { return Network::from_layers({{1, 2, {1}}}, "tanh"); }), {"ayer 1"});
  check_mentions(message_of([] { return Network::from_onnx("text"); }), {"ONNX"});
  Reference reference(sine_problem());
  check_mentions(message_of([&] {
                   reference.refine_for({Network::from_layers({{2, 1, {1, 1}}}, "tanh")});
                 }),
                 {"2 inputs"});
}

BOOST_AUTO_TEST_CASE(json_is_that_of_the_commands) {
  const std::string problem_file = PROJECT_FOLDER "/examples/poisson1d/problem.toml";
  const std::string network_file = PROJECT_FOLDER "/examples/poisson1d/network.onnx";
  const Problem problem = Problem::read({problem_file});
  const Network network = Network::read(network_file);
  const auto check = [&](const std::string& json, const std::string& arguments) {
    nlohmann::json of_command = run_program(arguments + " --json").json();
    of_command.erase("requirements");
    BOOST_TEST(nlohmann::json::parse(json) == of_command);
  };
  const std::string both = fmt::format(" '{}' '{}'", problem_file, network_file);
  Reference reference(problem);
  reference.refine_for({network});
  check(to_json(reference.verify(network)), "verify" + both);
  check(to_json(prove_bounds(problem, network)), "certify" + both);
  check(to_json(analyze_loss(problem, network)), "stability" + both);
  check(to_json(operator_constants(problem)), fmt::format("coercivity '{}'", problem_file));
}

BOOST_AUTO_TEST_CASE(typed_proofs_constants_and_stability) {
  const Network network = sine_network(1.01);
  const Certificate certificate = prove_bounds(sine_problem(), network);
  BOOST_TEST((certificate.c0_error.lower <= 0.01 && 0.01 <= *certificate.c0_error.upper));
  BOOST_TEST(*certificate.c0_error.upper < 0.011);
  const Certificate stopped =
      prove_bounds(sine_problem(), network, {.monitor = {.should_stop = [] { return true; }}});
  BOOST_TEST(stopped.is_interrupted);
  check_mentions(stopped.c0_error.upper.reason(), {"interrupted"});

  const OperatorConstants constants = operator_constants(sine_problem(), {.norm = Norm::l2});
  BOOST_CHECK_CLOSE(constants.alpha->value, pi * pi, 1e-3);
  BOOST_TEST((*constants.alpha_lower <= pi * pi && *constants.is_coercive));
  BOOST_TEST((!constants.continuity && !constants.continuity.reason().empty()));
  check_mentions(message_of([] { return operator_constants(sine_problem(), {.norm = Norm::c0}); }),
                 {"h1_semi"});

  const LossStability stability = analyze_loss(sine_problem(), network);
  BOOST_TEST(std::abs(stability.loss - std::pow(0.01 * pi * pi, 2) / 2) <= *stability.mcdiarmid_deviation);
  BOOST_CHECK_CLOSE(*stability.c0_error, 0.01, 1);
  BOOST_TEST(*stability.c0_bound >= 0.01);
}

BOOST_AUTO_TEST_CASE(a_trained_network_goes_on_to_be_verified) {
  const Problem problem = sine_problem();
  const TrainingRun run = train_network(problem, {.widths = {8}, .adam_steps = 50, .steps = 40});
  BOOST_TEST((run.n_parameters == 25 && run.loss < 1e-6 && !run.is_interrupted));
  Reference reference(problem);
  const Network copy = Network::from_onnx(run.onnx);
  reference.refine_for({run.network, copy});
  const double error = error_in(reference.verify(run.network), Norm::l2)->value;
  BOOST_TEST(error < 1e-3);
  BOOST_CHECK_CLOSE(error_in(reference.verify(copy), Norm::l2)->value, error, 1e-3);

  int n_steps = 0;
  const TrainingRun stopped =
      train_network(problem, {.widths = {8}, .monitor = {.should_stop = [&] { return ++n_steps == 5; }}});
  BOOST_TEST((stopped.is_interrupted && stopped.history.size() < 10));
}

BOOST_AUTO_TEST_CASE(ten_thousand_calls_leave_nothing_behind) {
  // Each network has another mean to remove, and so makes expressions of its own.
  Reference reference(
      Problem::parse(scalar_problem("-u_xx = pi^2*cos(pi*x)", {}) + "[geometry]\na = 'interval(0, 1)'\n"),
      {.norms = {Norm::l2}});
  const auto call = [&](int k) {
    const Network network = sine_network(1.01, pi / 2, k);
    reference.refine_for({network});
    return error_in(reference.verify(network, {.residuals = false}), Norm::l2);
  };
  constexpr int n_warm_calls = 100;
  constexpr int n_calls = 10000;
  for (int k = 1; k <= n_warm_calls; ++k)
    call(k);
  const auto nodes_before = count_living_nodes();
  const std::size_t bytes_before = ::mallinfo2().uordblks;
  for (int k = 1; k < n_calls; ++k)
    call(n_warm_calls + k);
  check_error(call(n_calls), 0.01 / std::sqrt(2));
  BOOST_TEST(count_living_nodes() == nodes_before);
  // The smallest leak would be one block of 32 bytes a call. The threads' caches of free blocks vary by less.
  BOOST_TEST(::mallinfo2().uordblks < bytes_before + 32UL * n_calls);
}

BOOST_AUTO_TEST_SUITE_END()
