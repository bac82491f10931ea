#include "fixtures.h"
#include "program.h"
#include "proof/common/attempt.h"
#include "proof/stationary/error_bounds.h"
#include "support/interrupt.h"
#include "support/progress.h"

#include <pinncheck/commands.h>

#include <atomic>

using namespace pinncheck;
using namespace pinncheck::testing;

/// What is proven stays, whatever becomes of later work.
BOOST_AUTO_TEST_SUITE(stages_test)

BOOST_AUTO_TEST_CASE(a_failed_factorisation_leaves_the_coarser_reconstruction) {
  // The solution is sin(3 pi x), so the error is sin(pi x) / 10. A fine gap asks for several
  // reconstructions.
  const forms::Formulation formulation =
      problem_of(scalar_problem("-u_xx = 9*pi^2*sin(3*pi*x)", {{"all", "u = 0"}}), box_mesh(Cells::lines, 2));
  const problem::Ansatz ansatz = formulas(formulation, {"sin(3*pi*x) + sin(pi*x)/10"});
  const std::vector<std::exception_ptr> failures{std::make_exception_ptr(ComputationError("a zero pivot")),
                                                 std::make_exception_ptr(std::bad_alloc())};
  for (const std::exception_ptr& failure : failures) {
    int solved = 0;
    const auto solver = [&](const fem::Triangulation& triangulation, int degree) {
      if (++solved > 1)
        std::rethrow_exception(failure);
      return proof::auxiliary_solver(formulation, ansatz)(triangulation, degree);
    };
    const proof::ErrorBounds bounds = proof::bound_stationary_errors(formulation, ansatz, {1.00001}, solver);
    BOOST_TEST((solved == 2 && bounds.refinement_failure.has_value()));
    // The first reconstruction is coarse, so the upper bounds need only be finite and of a sensible size.
    const double energy = pi / std::sqrt(200.0);
    const enclosure::Enclosure in_energy = bounds.at(proof::energy_key).value().bounds;
    const enclosure::Enclosure in_value = bounds.at("u.c0").value().bounds;
    BOOST_TEST((in_energy.lower <= energy && energy <= in_energy.upper && in_energy.upper < 10));
    BOOST_TEST((in_value.lower <= 0.1 && 0.1 <= in_value.upper && in_value.upper < 10));
  }
}

BOOST_AUTO_TEST_CASE(a_wild_solution_does_not_excuse_a_jump_of_the_values) {
  // The values jump by 1 at a corner, so the energy of every error is infinite.
  const forms::Formulation formulation =
      problem_of(scalar_problem("laplacian(u) = 0", {{"top", "u = 1"}, {"left", "u = 2"}}),
                 box_mesh(Cells::quadrilaterals, 2));
  const problem::Ansatz ansatz = formulas(formulation, {"0"});
  int solved = 0;
  const auto solver = [&](const fem::Triangulation& triangulation, int degree) {
    if (++solved > 2)
      throw ComputationError("a zero pivot");
    fem::PiecewisePolynomial solution = proof::auxiliary_solver(formulation, ansatz)(triangulation, degree);
    // The first is off by a constant, beside which the jump looks like rounding.
    if (solved == 1)
      for (Polynomial& piece : solution.pieces)
        piece.coefficients[0][0] += 1e12;
    return solution;
  };
  const proof::ErrorBounds bounds = proof::bound_stationary_errors(formulation, ansatz, {}, solver);
  BOOST_REQUIRE(!bounds.at(proof::energy_key));
  check_mentions(bounds.at(proof::energy_key).reason(), {"no finite energy"});
}

BOOST_AUTO_TEST_CASE(an_interrupted_search_keeps_valid_bounds) {
  // The largest value is 1, and no search would meet a gap of 1.
  const forms::Formulation formulation =
      problem_of(scalar_problem("u_xx = sin(3*x)", {{"all", "u = 0"}}), box_mesh(Cells::lines, 4));
  const enclosure::EnclosedFormula residual(formulas(formulation, {"0"}), formulation.problem.residuals());
  const InterruptGuard guard;
  const MonitorScope scope({.should_stop = InterruptGuard::is_raised});
  std::atomic<int> n_subcells = 0;
  const auto rows = [&](const enclosure::EnclosedGeometry& subcell) {
    if (++n_subcells == 7)
      std::raise(SIGINT);
    return residual(subcell);
  };
  const enclosure::Enclosure found = enclosure::enclose_supremum(
      formulation.coarse_mesh(), enclosure::prisms_over(mesh::all_coarse_cells(formulation.coarse_mesh())),
      rows, {.gap = 1, .slack = -1});
  BOOST_TEST((0.9 < found.lower && found.lower <= 1 && 1 <= found.upper && found.upper < 1.1));
  // The search ends with the batch of subcells that it has begun.
  BOOST_TEST((n_subcells >= 7 && n_subcells < 50));
  BOOST_TEST(proof::failure_of([] {}).value_or("") == "the run was interrupted");
}

constexpr auto network = PROJECT_FOLDER "/examples/poisson1d/network.onnx";

/// The residual is 2 everywhere.
std::string zero_network_problem() {
  return scalar_problem("-u_xx = 2", {{"all", "u = 0"}}) +
         "[geometry]\na = 'interval(0, 1)'\n[network]\noutputs = { u = '0*out[0]' }\n";
}

BOOST_AUTO_TEST_CASE(pictures_that_fail_leave_the_proof) {
  TemporaryFolder folder;
  const auto problem = folder.store("p.toml", zero_network_problem() + "[exact]\nu = 'x'");
  const Outcome outcome = certify({.problem = {problem}, .network = network, .out = folder.path()});
  BOOST_TEST((outcome.status == Status::done));
  // The solution is x (1 - x). With the default gap, an error is enclosed to about 4%.
  BOOST_CHECK_CLOSE(nlohmann::json::parse(outcome.json)["c0_error"]["upper"].get<double>(), 0.25, 5);
  check_mentions(read_file(folder.path() / "report.html", ""), {"no pictures", "does not satisfy"});
}

BOOST_AUTO_TEST_CASE(results_that_cannot_be_written_are_still_given) {
  TemporaryFolder folder;
  const auto problem = folder.store("p.toml", zero_network_problem());
  std::filesystem::create_directory(folder.path() / "report.html");
  const Outcome outcome = certify({.problem = {problem}, .network = network, .out = folder.path()});
  BOOST_TEST((outcome.status == Status::bad_input));
  // The default gap is 2%.
  BOOST_CHECK_CLOSE(nlohmann::json::parse(outcome.json)["residual_sup"]["upper"].get<double>(), 2.0, 2);
}

BOOST_AUTO_TEST_SUITE_END()
