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

/// Positive where the operator is coercive.
double margin(const Constants& constants) {
  if (!constants.alpha)
    return -1;
  const double beyond = constants.alpha->value - constants.rounding;
  return constants.is_coercive == true ? beyond : std::min(beyond, -constants.rounding);
}

/// The value between two of the sweep at which coercivity is lost.
double find_threshold(const ProblemFile& file, const Sweep& sweep, int k, const std::vector<double>& margins,
                      const CoercivityOptions& options) {
  const auto margin_at = [&](double value) {
    Findings ignored;
    return margin(
        constants_of(load_problem(swept(file, sweep, value), ignored), options, Effort::alpha, ignored));
  };
  const int low = sweep.values[k] < sweep.values[k + 1] ? k : k + 1;
  const int high = 2 * k + 1 - low;
  const double width = sweep.values[high] - sweep.values[low];
  std::uintmax_t most_steps = 20;
  const auto [from, to] = boost::math::tools::toms748_solve(
      margin_at, sweep.values[low], sweep.values[high], margins[low], margins[high],
      [&](double a, double b) { return b - a < 1e-5 * width; }, most_steps);
  return (from + to) / 2;
}

void run_sweep(const ProblemFile& file, const CoercivityOptions& options, Findings& findings) {
  const Sweep sweep = parse_sweep(options.sweep, file);
  Section table{"Sweep (estimated, but for the proven lower bound)",
                {{sweep.name, "alpha", "lower", "continuity", "inf-sup", "coercive"}}};
  Plot plot{"Constants over the sweep", sweep.name, false, {{"alpha (estimated)"}, {"inf-sup (estimated)"}}};
  std::vector<double> margins;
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
    margins.push_back(constants.is_coercive ? margin(constants) : NAN);
    table.rows.push_back({fmt::format("{:g}", value), figure(value_of(constants.alpha), 6),
                          figure(printable_lower(constants), 7), figure(value_of(constants.continuity)),
                          figure(value_of(constants.inf_sup)), answer(constants.is_coercive)});
  }
  findings.json["sweep"] = {
      {"name", sweep.name}, {"values", sweep.values}, {"coercivity_lost_at", Json::array()}};
  for (int k = 0; k + 1 < count(margins); ++k)
    if (margins[k] * margins[k + 1] < 0) {
      const double threshold = find_threshold(file, sweep, k, margins, options);
      findings.json["sweep"]["coercivity_lost_at"].push_back(threshold);
      table.notes.push_back(
          fmt::format("Coercivity is lost at {} = {:.6g} (estimated).", sweep.name, threshold));
    }
  findings.verdict =
      fmt::format("The operator is coercive at {} of the {} values of {} (estimated).",
                  std::count_if(margins.begin(), margins.end(), [](double own) { return own > 0; }),
                  margins.size(), sweep.name);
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
    if (options.out.empty() || !constants.alpha)
      return;
    add_drawing(problem, draw_fields(problem, constants.mode.leaves, as_function(constants.mode), "mode"),
                findings);
    Plot plot{"Convergence of alpha", "unknowns", true, {{"discrete less estimated alpha"}}};
    for (const Level& level : constants.levels)
      plot.series[0].points.emplace_back(level.unknowns, level.alpha - constants.alpha->value);
    findings.plots = {to_figure("Refinement", plot)};
  });
}

} // namespace pinncheck
