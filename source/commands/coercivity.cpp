#include "api/option_checks.h"
#include "commands/coercivity_sweep.h"
#include "commands/mode_output.h"
#include "io/meshes/mesh_file.h"
#include "io/problems/problem_reader.h"
#include "plotting/plot.h"
#include "problem/time.h"
#include "report/constants_report.h"
#include "report/constants_words.h"
#include "report/range_plot.h"
#include "support/containers.h"
#include "support/text.h"

#include <pinncheck/errors.h>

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

const forms::Formulation& operator_of(const Problem& problem, const OperatorConstants& found) {
  return found.details->frozen ? *found.details->frozen : api::formulation_of(problem);
}

/// It keeps what its scene refers to.
Scene scene_of_constants(const Problem& problem, const OperatorConstants& found) {
  return scene_of_modes(operator_of(problem, found), found.details->constants);
}

void add_plots(const constants::Constants& constants, CommandOutput& output) {
  if (constants.range)
    output.plots.push_back(report::numerical_range_plot(*constants.range));
  if (!constants.alpha || constants.given_space)
    return;
  plotting::Plot plot{.title = "Convergence of alpha",
                      .x_label = "unknowns",
                      .y_label = "discrete less estimated alpha",
                      .series = {{""}}};
  for (const constants::Level& level : constants.levels)
    plot.series[0].points.emplace_back(level.n_dofs, level.alpha - constants.alpha->value);
  output.plots.push_back(plotting::to_figure("Refinement", plot));
}

OperatorStudy study_of(const CoercivityOptions& options, CommandOutput& output) {
  // Far above real use: each mode costs factorisations in every space, and each level four times the last.
  constexpr int max_modes = 100;
  constexpr int max_refinements = 20;
  api::ConstantsRequest request{
      .elements = options.discrete,
      .n_refinements = api::in_range("--refine", options.refine.value_or(0), 0, max_refinements)};
  if (options.refine && options.discrete.empty())
    throw InputError("--refine is for the mesh of one space. Name its degree too, as in --discrete 2.");
  if (options.modes)
    request.n_modes = api::in_range("--modes", *options.modes, 1, max_modes);
  OperatorStudy study{operator_file(options.problem, request.options.time), request,
                      parse_constant_requirements(options.requirements)};
  if (!options.discrete.empty())
    study.file.discretization.keeps_mesh = true;

  ConstantsOptions& typed = study.request.options;
  std::vector<std::string> own_names;
  for (const problem::NormEntry& norm : study.file.norms)
    own_names.push_back(norm.name);
  typed.norm = constants::parse_energy_norm(options.norm, own_names);
  if (!typed.norm)
    typed.own_norm = options.norm;
  if (!options.at_network.empty()) {
    typed.at_network = load_network(options.at_network, options.problem.activation, study.file, output);
    study.file = api::with_learned_scalars(study.file, *typed.at_network);
  }
  return study;
}

void run_sweeps(const CoercivityOptions& options, const OperatorStudy& study, CommandOutput& output) {
  std::vector<Sweep> sweeps =
      parse_sweeps(options.sweep, options.further_sweeps, study.file, /*may_be_time=*/true, output.warnings);
  // A threshold is sought between neighbours.
  for (Sweep& sweep : sweeps)
    if (!std::ranges::is_sorted(sweep.values, std::greater()))
      std::ranges::sort(sweep.values);
  if (!options.figures.lines.empty() || !options.figures.slices.empty())
    throw InputError("--line and --slice show the minimiser of one operator. Use --set in place of --sweep.");
  if (!options.points.empty())
    throw InputError("--at gives the minimiser of one operator. Use --set in place of --sweep.");
  if (sweeps.size() == 1) {
    run_coercivity_sweep(study, sweeps[0], output);
    return;
  }
  if (sweeps.size() > 2)
    throw InputError("--sweep: a map takes two definitions. Fix any other with --set.");
  if (options.modes)
    throw InputError("--modes: a map shows alpha alone. Leave this out, or give one --sweep.");
  run_coercivity_map(study, {sweeps[0], sweeps[1]}, output);
}

/// The operator has no time, so neither have its points and its lines.
problem::Problem in_space(const Problem& problem) {
  const problem::Problem& posed = api::formulation_of(problem).problem;
  return posed.evolution ? problem::frozen_at(posed, posed.evolution->span.start) : posed;
}

void run_coercivity(const CoercivityOptions& options, CommandOutput& output) {
  const OperatorStudy study = study_of(options, output);
  output.explanation = report::explain_constants(!options.discrete.empty());
  if (!options.sweep.empty() || !options.further_sweeps.empty()) {
    run_sweeps(options, study, output);
    return;
  }
  const Problem problem = load_problem(study.file, output);
  std::optional<Points> points;
  if (!options.points.empty())
    points = read_points(options.points, in_space(problem), output);
  if (!options.figures.lines.empty() || !options.figures.slices.empty())
    set_cuts(in_space(problem), options.figures, options.out, output);
  const OperatorConstants found = api::requested_constants(problem, study.request);
  const forms::Formulation& formulation = operator_of(problem, found);
  const constants::Constants& constants = found.details->constants;
  append(output.warnings, found.warnings);
  output.json = report::constants_json(constants);
  output.sections = report::constants_sections(formulation, constants);
  output.summary = report::constants_summary(formulation, constants);
  if (points)
    add_mode_values(formulation, constants, *points, output);
  if (!study.requirements.empty())
    add_requirement_checks(check_constants(study.requirements, constants), output);
  if (constants.modes.empty())
    return;
  output.scene = std::bind_front(scene_of_constants, problem, found);
  add_plots(constants, output);
}

} // namespace
} // namespace pinncheck::commands

pinncheck::Outcome pinncheck::coercivity(const CoercivityOptions& options) {
  return commands::run_command(options.out, std::bind_front(commands::run_coercivity, options));
}
