#include "api/details.h"
#include "commands/sweep.h"
#include "io/meshes/mesh_file.h"
#include "io/problems/problem_reader.h"
#include "report/constants_report.h"
#include "report/plot.h"
#include "support/containers.h"
#include "support/text.h"

#include <pinncheck/errors.h>

#include <boost/math/tools/toms748_solve.hpp>
#include <fmt/format.h>

namespace pinncheck::commands {
namespace {

/// The problem that a mesh alone stands for.
constexpr auto laplacian = R"(equations = { u = "-laplacian(u) = 0" }
[[boundary]]
on = "all"
conditions = ["u = 0"]
)";

/// Takes `t=VALUE` out of the definitions. The last one counts.
std::optional<double> take_time(std::vector<std::string>& definitions) {
  std::optional<double> time;
  std::erase_if(definitions, [&](const std::string& setting) {
    const std::size_t sign = setting.find('=');
    if (sign == std::string::npos || trimmed(std::string_view(setting).substr(0, sign)) != "t")
      return false;
    time = parse_number(trimmed(std::string_view(setting).substr(sign + 1)));
    if (!time)
      throw InputError(fmt::format("--set {}: write the time as a number, as in t=0.5.", setting));
    return true;
  });
  return time;
}

/// `time` is set if the problem has time, and the options name one.
problem::ProblemFile operator_file(ProblemOptions options, std::optional<double>& time) {
  if (!io::is_mesh_name(options.file)) {
    const problem::ProblemFile file = api::read_problem_file({.file = options.file});
    if (file.time)
      time = take_time(options.definitions);
    return api::with_options(file, options);
  }
  problem::ProblemFile file = io::parse_problem_file(laplacian, options.file);
  file.mesh = options.file;
  return api::with_options(file, options);
}

ConstantsOptions swept(ConstantsOptions options, const Sweep& sweep, double value) {
  if (sweep.is_time)
    options.time = value;
  return options;
}

/// A number that is positive where the operator is, or seems, coercive, and that follows alpha where it can.
double coercivity_margin(const constants::Constants& constants) {
  // Without a guess, only the sign counts.
  if (!std::isfinite(constants.alpha_guess))
    return -1;
  if (constants.is_coercive.optional() != false)
    return constants.alpha_guess;
  // The guess may be slightly positive although the verdict is no.
  return std::min({constants.alpha_guess, -constants.rounding, -std::numeric_limits<double>::min()});
}

/// One value of a sweep at which coercivity is decided.
struct Decision {
  double value = 0;
  bool is_coercive = false;
  double margin = 0;
};

/// The value between two of the sweep at which coercivity is lost. Nothing if on the way alpha does not
/// converge well enough to tell.
std::optional<double> find_threshold(const problem::ProblemFile& file, const Sweep& sweep,
                                     const ConstantsOptions& options, Decision low, Decision high) {
  // Relative to the step of the sweep. It is about the accuracy of alpha itself.
  constexpr double tolerance = 1e-5;
  // Bisection would reach that in 17.
  std::uintmax_t max_steps = 20;

  bool is_known = true;
  const auto margin_at = [&](double value) {
    const OperatorConstants found = api::constants_with_effort(
        api::load_problem(swept(file, sweep, value)), swept(options, sweep, value), constants::Effort::alpha);
    if (!found.alpha && !found.is_coercive.has_value())
      is_known = false;
    // A zero ends the search.
    return is_known ? coercivity_margin(found.details->constants) : 0;
  };
  if (low.value > high.value)
    std::swap(low, high);
  const auto is_narrow = [step = high.value - low.value](double a, double b) {
    return b - a < tolerance * step;
  };
  const auto [from, to] = boost::math::tools::toms748_solve(margin_at, low.value, high.value, low.margin,
                                                            high.margin, is_narrow, max_steps);
  return is_known ? std::optional((from + to) / 2) : std::nullopt;
}

/// Adds the run of one value to `output`. If it fails, the constants are all absent.
constants::Constants run_at(const problem::ProblemFile& file, const Sweep& sweep, double value,
                            const ConstantsOptions& options, CommandOutput& output) {
  CommandOutput run;
  if (options.at_network)
    run.warnings = options.at_network->warnings();
  constants::Constants constants;
  try {
    const OperatorConstants found =
        operator_constants(load_problem(swept(file, sweep, value), run), swept(options, sweep, value));
    append(run.warnings, found.warnings);
    constants = found.details->constants;
  } catch (const ComputationError& error) {
    run.status = Status::no_answer;
    run.error = error.what();
  }
  run.json = report::constants_json(constants);
  run.json["set"] = {{sweep.name, value}};
  add_run(run, fmt::format("{} = {:g}", sweep.name, value), output);
  return constants;
}

void run_sweep(const problem::ProblemFile& file, const Sweep& sweep, const ConstantsOptions& options,
               CommandOutput& output) {
  report::Section table{"Sweep (estimated, but for the proven lower bound)",
                        {{sweep.name, "alpha", "lower", "continuity", "inf-sup", "coercive"}}};
  report::Plot plot{
      "Constants over the sweep", sweep.name, false, {{"alpha (estimated)"}, {"inf-sup (estimated)"}}};
  std::vector<Decision> decisions;
  for (const double value : sweep.values) {
    const constants::Constants constants = run_at(file, sweep, value, options, output);
    plot.series[0].points.emplace_back(value, report::value_of(constants.alpha).value_or(NAN));
    plot.series[1].points.emplace_back(value, report::value_of(constants.inf_sup).value_or(NAN));
    table.rows.push_back({fmt::format("{:g}", value), report::figure(report::value_of(constants.alpha), 6),
                          report::figure(report::printable_lower(constants), 7),
                          report::figure(report::value_of(constants.continuity)),
                          report::figure(report::value_of(constants.inf_sup)),
                          report::answer(constants.is_coercive)});
    if (constants.is_coercive.has_value())
      decisions.push_back({value, *constants.is_coercive, coercivity_margin(constants)});
  }

  std::vector<double> thresholds;
  for (int k = 0; k + 1 < count(decisions); ++k) {
    if (decisions[k].is_coercive == decisions[k + 1].is_coercive)
      continue;
    if (const std::optional<double> value =
            find_threshold(file, sweep, options, decisions[k], decisions[k + 1])) {
      thresholds.push_back(*value);
      table.notes.push_back(
          fmt::format("Coercivity is lost at {} = {:.6g} (estimated).", sweep.name, *value));
    } else {
      output.warnings.push_back(fmt::format("Coercivity is lost between {} = {:g} and {:g}, but alpha does "
                                            "not converge well enough to say where.",
                                            sweep.name, decisions[k].value, decisions[k + 1].value));
    }
  }
  output.json["sweep"] = {{"name", sweep.name}, {"values", sweep.values}, {"coercivity_lost_at", thresholds}};
  const int n_undecided = count(sweep.values) - count(decisions);
  output.summary =
      fmt::format("The operator is coercive at {} of the {} values of {}{} (estimated).",
                  std::ranges::count_if(decisions, &Decision::is_coercive), sweep.values.size(), sweep.name,
                  n_undecided > 0 ? fmt::format(", with no verdict at {}", n_undecided) : "");
  output.sections = {table};
  output.plots = {report::to_figure("Sweep", plot)};
}

const forms::Formulation& operator_of(const Problem& problem, const OperatorConstants& found) {
  return found.details->frozen ? *found.details->frozen : api::formulation_of(problem);
}

/// The function that minimises the Rayleigh quotient.
Scene scene_of_mode(const Problem& problem, const OperatorConstants& found) {
  const forms::Formulation& formulation = operator_of(problem, found);
  const fem::PiecewisePolynomial& mode = found.details->constants.mode;
  return {formulation,
          report::draw_fields(formulation.problem, mode.active_cells, fem::as_function(mode), "mode")};
}

void add_convergence_plot(const constants::Constants& constants, CommandOutput& output) {
  if (!constants.alpha)
    return;
  report::Plot plot{"Convergence of alpha", "unknowns", true, {{"discrete less estimated alpha"}}};
  for (const constants::Level& level : constants.levels)
    plot.series[0].points.emplace_back(level.n_dofs, level.alpha - constants.alpha->value);
  output.plots = {report::to_figure("Refinement", plot)};
}

void run_coercivity(const CoercivityOptions& options, CommandOutput& output) {
  ConstantsOptions typed_options;
  problem::ProblemFile file = operator_file(options.problem, typed_options.time);
  typed_options.norm = constants::parse_energy_norm(options.norm);
  if (!options.at_network.empty()) {
    typed_options.at_network = load_network(options.at_network, options.problem.activation, file, output);
    file = api::with_learned_scalars(file, *typed_options.at_network);
  }
  if (!options.sweep.empty()) {
    run_sweep(file, parse_sweep(options.sweep, file, /*may_be_time=*/true), typed_options, output);
    return;
  }
  const Problem problem = load_problem(file, output);
  const OperatorConstants found = operator_constants(problem, typed_options);
  const forms::Formulation& formulation = operator_of(problem, found);
  const constants::Constants& constants = found.details->constants;
  append(output.warnings, found.warnings);
  output.json = report::constants_json(constants);
  output.sections = report::constants_sections(formulation, constants);
  output.summary = report::constants_summary(formulation, constants);
  if (constants.levels.empty())
    return;
  output.scene = std::bind_front(scene_of_mode, problem, found);
  add_convergence_plot(constants, output);
}

} // namespace
} // namespace pinncheck::commands

pinncheck::Outcome pinncheck::coercivity(const CoercivityOptions& options) {
  return commands::run_command(options.out, std::bind_front(commands::run_coercivity, options));
}
