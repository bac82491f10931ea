#include "analysis/verification.h"
#include "commands/sweep.h"
#include "expression/calculus.h"
#include "mesh_files/mesh_file.h"
#include "report/constants_report.h"
#include "report/drawings.h"
#include "support/parallel.h"
#include "support/text.h"

#include "report/plot.h"
#include <boost/math/tools/toms748_solve.hpp>
#include <fmt/format.h>

namespace pinncheck {
namespace {

constexpr auto laplacian = R"(equations = { u = "-laplacian(u) = 0" }
[[boundary]]
on = "all"
conditions = ["u = 0"]
)";

ProblemFile operator_file(const ProblemOptions& options) {
  if (!is_mesh_name(options.file))
    return load_problem_file(options);
  ProblemFile file = parse_problem_file(laplacian, options.file);
  file.mesh = options.file;
  return with_options(file, options);
}

Linearization linearization(const Problem& problem, const CoercivityOptions& options, Findings& findings) {
  if (!options.at_network.empty()) {
    const Ansatz ansatz = network_ansatz(
        problem, load_network(options.at_network, options.problem.activation, problem.file, findings));
    check_finite(problem, ansatz);
    if (!problem.is_linear)
      return {nullptr, as_function(ansatz)};
    findings.warnings.emplace_back("The operator is linear, so --at-network changes nothing.");
  }
  if (problem.is_linear)
    return {};
  const Reference reference = solve_problem(problem, 1e-4, findings.warnings);
  return {reference.forest, as_function(reference.solution.fields)};
}

Constants constants_of(const Problem& problem, const CoercivityOptions& options, Effort effort,
                       Findings& findings) {
  const EnergyNorm norm = energy_norm(options.norm, problem);
  Constants constants = compute_constants(problem, norm, linearization(problem, options, findings), effort);
  append(findings.warnings, constants.warnings);
  findings.json = constants_json(constants);
  return constants;
}

/// One value of a sweep with a verdict.
struct Decided {
  double value = 0;
  bool is_coercive = false;
  double margin = 0;
};

/// A number that is positive where the operator is, or seems, coercive, and that follows alpha where it can.
double margin(const Constants& constants) {
  if (!std::isfinite(constants.alpha_guess))
    return -1;
  if (constants.is_coercive != false)
    return constants.alpha_guess;
  return std::min({constants.alpha_guess, -constants.rounding, -std::numeric_limits<double>::min()});
}

/// The value between two of the sweep at which coercivity is lost. Nothing if on the way alpha does not
/// converge well enough to tell.
std::optional<double> find_threshold(const ProblemFile& file, const Sweep& sweep, Decided low, Decided high,
                                     const CoercivityOptions& options) {
  bool is_known = true;
  const auto margin_at = [&](double value) {
    Findings ignored;
    const Constants constants =
        constants_of(load_problem(swept(file, sweep, value), ignored), options, Effort::alpha, ignored);
    is_known = is_known && (constants.alpha || constants.is_coercive);
    return is_known ? margin(constants) : 0; // A zero ends the search.
  };
  if (low.value > high.value)
    std::swap(low, high);
  const double width = high.value - low.value;
  std::uintmax_t most_steps = 20;
  const auto [from, to] = boost::math::tools::toms748_solve(
      margin_at, low.value, high.value, low.margin, high.margin,
      [&](double a, double b) { return b - a < 1e-5 * width; }, most_steps);
  return is_known ? std::optional((from + to) / 2) : std::nullopt;
}

void run_sweep(const ProblemFile& file, const CoercivityOptions& options, Findings& findings) {
  const Sweep sweep = parse_sweep(options.sweep, file);
  Section table{"Sweep (estimated, but for the proven lower bound)",
                {{sweep.name, "alpha", "lower", "continuity", "inf-sup", "coercive"}}};
  Plot plot{"Constants over the sweep", sweep.name, false, {{"alpha (estimated)"}, {"inf-sup (estimated)"}}};
  std::vector<Decided> decided;
  for (const double value : sweep.values) {
    Findings run;
    Constants constants;
    try {
      constants = constants_of(load_problem(swept(file, sweep, value), run), options, Effort::all, run);
    } catch (const ComputationError& error) {
      run = {constants_json(constants), {}, run.warnings, Status::no_answer, error.what()};
    }
    run.json["set"] = {{sweep.name, value}};
    add_run(run, fmt::format("{} = {:g}", sweep.name, value), findings);
    plot.series[0].points.emplace_back(value, value_of(constants.alpha).value_or(NAN));
    plot.series[1].points.emplace_back(value, value_of(constants.inf_sup).value_or(NAN));
    if (constants.is_coercive)
      decided.push_back({value, *constants.is_coercive, margin(constants)});
    table.rows.push_back({fmt::format("{:g}", value), figure(value_of(constants.alpha), 6),
                          figure(printable_lower(constants), 7), figure(value_of(constants.continuity)),
                          figure(value_of(constants.inf_sup)), answer(constants.is_coercive)});
  }
  findings.json["sweep"] = {
      {"name", sweep.name}, {"values", sweep.values}, {"coercivity_lost_at", Json::array()}};
  for (int k = 0; k + 1 < count(decided); ++k) {
    if (decided[k].is_coercive == decided[k + 1].is_coercive)
      continue;
    if (const auto threshold = find_threshold(file, sweep, decided[k], decided[k + 1], options)) {
      findings.json["sweep"]["coercivity_lost_at"].push_back(*threshold);
      table.notes.push_back(
          fmt::format("Coercivity is lost at {} = {:.6g} (estimated).", sweep.name, *threshold));
    } else {
      findings.warnings.push_back(fmt::format(
          "Coercivity is lost between {} = {:g} and {:g}, but alpha does not converge well enough "
          "to say where.",
          sweep.name, decided[k].value, decided[k + 1].value));
    }
  }
  const int undecided = count(sweep.values) - count(decided);
  findings.verdict = fmt::format(
      "The operator is coercive at {} of the {} values of {}{} (estimated).",
      std::count_if(decided.begin(), decided.end(), [](const Decided& run) { return run.is_coercive; }),
      sweep.values.size(), sweep.name,
      undecided > 0 ? fmt::format(", with no verdict at {}", undecided) : "");
  findings.sections = {table};
  findings.plots = {to_figure("Sweep", plot)};
}

} // namespace

Outcome coercivity(const CoercivityOptions& options) {
  return run_command(options.out, [&](Findings& findings) {
    const ProblemFile file = operator_file(options.problem);
    if (!options.sweep.empty())
      return run_sweep(file, options, findings);
    const Problem problem = load_problem(file, findings);
    const Constants constants = constants_of(problem, options, Effort::all, findings);
    findings.sections = constants_sections(problem, constants);
    findings.verdict = constants_verdict(problem, constants);
    if (options.out.empty() || constants.levels.empty())
      return;
    add_drawing(problem, draw_fields(problem, constants.mode.leaves, as_function(constants.mode), "mode"),
                findings);
    if (!constants.alpha)
      return;
    Plot plot{"Convergence of alpha", "unknowns", true, {{"discrete less estimated alpha"}}};
    for (const Level& level : constants.levels)
      plot.series[0].points.emplace_back(level.unknowns, level.alpha - constants.alpha->value);
    findings.plots = {to_figure("Refinement", plot)};
  });
}

} // namespace pinncheck
