#include "commands/sweep.h"
#include "expression/calculus.h"
#include "forms/built_in_conditions.h"
#include "io/meshes/mesh_file.h"
#include "io/problems/problem_reader.h"
#include "reference/verification.h"
#include "report/constants_report.h"
#include "report/drawings.h"
#include "report/plot.h"
#include "support/containers.h"
#include "support/parallel.h"
#include <boost/math/tools/toms748_solve.hpp>
#include <fmt/format.h>

namespace pinncheck::commands {
namespace {

constexpr auto laplacian = R"(equations = { u = "-laplacian(u) = 0" }
[[boundary]]
on = "all"
conditions = ["u = 0"]
)";

problem::ProblemFile operator_file(const ProblemOptions& options) {
  if (!io::is_mesh_name(options.file))
    return load_problem_file(options);
  problem::ProblemFile file = io::parse_problem_file(laplacian, options.file);
  file.mesh = options.file;
  return with_options(file, options);
}

constants::Linearization linearization(const forms::Formulation& formulation,
                                       const CoercivityOptions& options, CommandOutput& output) {
  if (!options.at_network.empty()) {
    const problem::Ansatz ansatz =
        forms::checked_ansatz(formulation, load_network(options.at_network, options.problem.activation,
                                                        formulation.problem.file, output));
    reference::check_finite(formulation.problem, ansatz);
    if (!formulation.is_linear)
      return {nullptr, reference::as_function(ansatz)};
    output.warnings.emplace_back("The operator is linear, so --at-network changes nothing.");
  }
  if (formulation.is_linear)
    return {};
  const reference::Reference reference = reference::solve_problem(formulation, 1e-4, output.warnings);
  return {reference.triangulation, fem::as_function(reference.solution.fields)};
}

constants::Constants constants_of(const forms::Formulation& formulation, const CoercivityOptions& options,
                                  constants::Effort effort, CommandOutput& output) {
  const constants::EnergyNorm norm = constants::energy_norm(options.norm, formulation);
  constants::Constants constants =
      constants::compute_constants(formulation, norm, linearization(formulation, options, output), effort);
  append(output.warnings, constants.warnings);
  output.json = report::constants_json(constants);
  return constants;
}

/// One value of a sweep with a verdict.
struct Decided {
  double value = 0;
  bool is_coercive = false;
  double margin = 0;
};

/// A number that is positive where the operator is, or seems, coercive, and that follows alpha where it can.
double margin(const constants::Constants& constants) {
  if (!std::isfinite(constants.alpha_guess))
    return -1;
  if (constants.is_coercive != false)
    return constants.alpha_guess;
  return std::min({constants.alpha_guess, -constants.rounding, -std::numeric_limits<double>::min()});
}

/// The value between two of the sweep at which coercivity is lost. Nothing if on the way alpha does not
/// converge well enough to tell.
std::optional<double> find_threshold(const problem::ProblemFile& file, const Sweep& sweep, Decided low,
                                     Decided high, const CoercivityOptions& options) {
  bool is_known = true;
  const auto margin_at = [&](double value) {
    CommandOutput ignored;
    const constants::Constants constants = constants_of(load_problem(swept(file, sweep, value), ignored),
                                                        options, constants::Effort::alpha, ignored);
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

void run_sweep(const problem::ProblemFile& file, const CoercivityOptions& options, CommandOutput& output) {
  const Sweep sweep = parse_sweep(options.sweep, file);
  report::Section table{"Sweep (estimated, but for the proven lower bound)",
                        {{sweep.name, "alpha", "lower", "continuity", "inf-sup", "coercive"}}};
  report::Plot plot{
      "Constants over the sweep", sweep.name, false, {{"alpha (estimated)"}, {"inf-sup (estimated)"}}};
  std::vector<Decided> decided;
  for (const double value : sweep.values) {
    CommandOutput run;
    constants::Constants constants;
    try {
      constants =
          constants_of(load_problem(swept(file, sweep, value), run), options, constants::Effort::all, run);
    } catch (const ComputationError& error) {
      run = {report::constants_json(constants), {}, run.warnings, Status::no_answer, error.what()};
    }
    run.json["set"] = {{sweep.name, value}};
    add_run(run, fmt::format("{} = {:g}", sweep.name, value), output);
    plot.series[0].points.emplace_back(value, report::value_of(constants.alpha).value_or(NAN));
    plot.series[1].points.emplace_back(value, report::value_of(constants.inf_sup).value_or(NAN));
    if (constants.is_coercive)
      decided.push_back({value, *constants.is_coercive, margin(constants)});
    table.rows.push_back({fmt::format("{:g}", value), report::figure(report::value_of(constants.alpha), 6),
                          report::figure(report::printable_lower(constants), 7),
                          report::figure(report::value_of(constants.continuity)),
                          report::figure(report::value_of(constants.inf_sup)),
                          report::answer(constants.is_coercive)});
  }
  output.json["sweep"] = {
      {"name", sweep.name}, {"values", sweep.values}, {"coercivity_lost_at", report::Json::array()}};
  for (int k = 0; k + 1 < count(decided); ++k) {
    if (decided[k].is_coercive == decided[k + 1].is_coercive)
      continue;
    if (const auto threshold = find_threshold(file, sweep, decided[k], decided[k + 1], options)) {
      output.json["sweep"]["coercivity_lost_at"].push_back(*threshold);
      table.notes.push_back(
          fmt::format("Coercivity is lost at {} = {:.6g} (estimated).", sweep.name, *threshold));
    } else {
      output.warnings.push_back(fmt::format(
          "Coercivity is lost between {} = {:g} and {:g}, but alpha does not converge well enough "
          "to say where.",
          sweep.name, decided[k].value, decided[k + 1].value));
    }
  }
  const int undecided = count(sweep.values) - count(decided);
  output.summary = fmt::format(
      "The operator is coercive at {} of the {} values of {}{} (estimated).",
      std::count_if(decided.begin(), decided.end(), [](const Decided& run) { return run.is_coercive; }),
      sweep.values.size(), sweep.name,
      undecided > 0 ? fmt::format(", with no verdict at {}", undecided) : "");
  output.sections = {table};
  output.plots = {report::to_figure("Sweep", plot)};
}

} // namespace
} // namespace pinncheck::commands

namespace pinncheck {

Outcome coercivity(const CoercivityOptions& options) {
  return commands::run_command(options.out, [&](commands::CommandOutput& output) {
    const problem::ProblemFile file = commands::operator_file(options.problem);
    if (!options.sweep.empty())
      return commands::run_sweep(file, options, output);
    const forms::Formulation formulation = commands::load_problem(file, output);
    const constants::Constants constants =
        commands::constants_of(formulation, options, constants::Effort::all, output);
    output.sections = report::constants_sections(formulation, constants);
    output.summary = report::constants_summary(formulation, constants);
    if (options.out.empty() || constants.levels.empty())
      return;
    commands::add_drawing(formulation,
                          report::draw_fields(formulation.problem, constants.mode.active_cells,
                                              fem::as_function(constants.mode), "mode"),
                          output);
    if (!constants.alpha)
      return;
    report::Plot plot{"Convergence of alpha", "unknowns", true, {{"discrete less estimated alpha"}}};
    for (const constants::Level& level : constants.levels)
      plot.series[0].points.emplace_back(level.n_dofs, level.alpha - constants.alpha->value);
    output.plots = {report::to_figure("Refinement", plot)};
  });
}

} // namespace pinncheck
