#include "api/option_checks.h"
#include "api/reference_data.h"
#include "commands/fit.h"
#include "commands/runs.h"
#include "commands/sweep.h"
#include "commands/verification_output.h"
#include "problem/learned_fields.h"
#include "report/study_latex.h"
#include "report/study_plots.h"
#include "report/study_report.h"
#include "report/verify_report.h"
#include "support/containers.h"

#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::commands {
namespace {

using reference::Coverage;

/// A network, with its warnings and its statement.
struct LoadedNetwork {
  Network network;
  CommandOutput output = {};
};

/// One network on one problem.
struct Run {
  Verification verification;
  CommandOutput output;
  /// For the caption of a study's table.
  std::vector<std::string> provisos = {};
};

bool is_swept(const VerifyOptions& options) {
  return !options.sweep.empty() || !options.further_sweeps.empty();
}

/// Only one run is shown in full: the worst of a sweep, or else the best. Among equals it is the one at that
/// end of the ranking.
int shown_run(const std::vector<Run>& runs, const VerifyOptions& options) {
  int shown = 0;
  for (int k = 1; k < count(runs); ++k) {
    const bool is_better = study::badness(runs[k].verification) < study::badness(runs[shown].verification);
    if (is_better != is_swept(options))
      shown = k;
  }
  return shown;
}

/// A scene holds its reference, and only that of the shown run is drawn.
void drop_other_scenes(std::vector<Run>& runs, const VerifyOptions& options) {
  const int shown = shown_run(runs, options);
  for (int k = 0; k < count(runs); ++k)
    if (k != shown)
      runs[k].output.scene = nullptr;
}

/// Throws an InputError unless each network gives the predictions in `table`.
void confirm_networks(const Problem& problem, std::vector<LoadedNetwork>& networks,
                      const std::filesystem::path& table) {
  const problem::Problem& posed = api::formulation_of(problem).problem;
  const reference::Predictions predictions = reference::read_predictions(posed, table);
  for (auto& [network, output] : networks) {
    const problem::Ansatz ansatz = api::finite_ansatz(problem, network);
    append(output.warnings, predictions.notes);
    output.warnings.push_back(fmt::format("{} gives the predictions in {}, to {:.0e} of their size.",
                                          ansatz.name, predictions.source,
                                          reference::confirm(posed, ansatz, predictions)));
  }
}

/// One run for each network, all against one reference.
std::vector<Run> verify_problem(const problem::ProblemFile& file, std::vector<LoadedNetwork> loaded,
                                const VerifyOptions& options) {
  CommandOutput shared;
  const Problem problem = load_problem(file, shared);
  set_cuts(api::formulation_of(problem).problem, options.figures, options.out, shared);
  const std::vector<reference::Requirement> requirements = parse_requirements(options.requirements, problem);
  std::vector<Network> networks;
  for (auto& [network, output] : loaded) {
    networks.push_back(network);
    append(output.warnings, shared.warnings);
    output.problem_statement = shared.problem_statement;
    output.cuts = shared.cuts;
  }
  if (!options.confirm.empty())
    confirm_networks(problem, loaded, options.confirm);

  Reference reference(problem, {.within = options.within,
                                .n_times = options.times.value_or(default_times),
                                .max_kept_bytes = options.out.empty() ? 0 : reference::usual_kept_bytes});
  api::refine_if_solvable(reference, networks);
  const std::vector<std::string> provisos = report::provisos_of(api::formulation_of(problem), options.within);
  std::vector<Run> runs;
  for (const auto& [network, output] : loaded) {
    runs.push_back({reference.verify(network, {.other_solutions = true}), output, provisos});
    add_verification(problem, runs.back().verification, requirements, options.within, runs.back().output);
  }
  const int shown = shown_run(runs, options);
  runs[shown].output.scene =
      scene_of_verification(reference, networks[shown], runs[shown].verification, shown);
  return runs;
}

/// `file` with what one network has learned: its scalars, and the fields that --learned names.
problem::ProblemFile as_learned(const problem::ProblemFile& file, const Network& network,
                                const VerifyOptions& options, CommandOutput& output) {
  problem::ProblemFile learned = api::with_learned_scalars(file, network);
  if (options.learned.empty())
    return learned;
  const Problem typed = api::load_problem(learned);
  const problem::Ansatz ansatz = api::finite_ansatz(typed, network);
  for (const std::string& name : options.learned) {
    learned.learned_fields[name] = problem::learned_field(api::formulation_of(typed).problem, ansatz, name);
    output.warnings.push_back(
        fmt::format("The reference and the residuals have the network's own {0}. So the errors say how well "
                    "the network solves its equations, and nothing of whether {0} is right.",
                    name));
  }
  // It is the solution for the typed fields.
  learned.exact.clear();
  return learned;
}

/// Networks that have learned a part of the problem each need a reference of their own.
std::vector<Run> verify_networks(const problem::ProblemFile& file, const std::vector<LoadedNetwork>& networks,
                                 const VerifyOptions& options) {
  const auto with_fit = [&](const problem::ProblemFile& posed, std::vector<Run> runs) {
    if (!is_swept(options))
      add_fit_beside(posed, runs[shown_run(runs, options)].output);
    return runs;
  };
  if (file.network.scalars.empty() && options.learned.empty())
    return with_fit(file, verify_problem(file, networks, options));
  std::vector<Run> runs;
  for (LoadedNetwork loaded : networks) {
    const problem::ProblemFile learned = as_learned(file, loaded.network, options, loaded.output);
    append(runs, with_fit(learned, verify_problem(learned, {loaded}, options)));
    drop_other_scenes(runs, options);
  }
  return runs;
}

/// At one point of the grid of `sweeps`, which may be empty.
std::vector<Run> verify_at(const std::vector<double>& point, const std::vector<Sweep>& sweeps,
                           problem::ProblemFile file, const std::vector<LoadedNetwork>& networks,
                           const VerifyOptions& options) {
  std::string setting;
  for (int k = 0; k < count(sweeps); ++k) {
    file = swept(file, sweeps[k], point[k]);
    setting += fmt::format("{} {} = {}", k == 0 ? "\nThat is in the run with" : ",", sweeps[k].name,
                           study::value_text(point[k]));
  }
  try {
    return verify_networks(file, networks, options);
  } catch (const InputError& error) {
    throw InputError(error.what() + setting + (setting.empty() ? "" : "."));
  }
}

/// All networks at the first point of the grid, then all at the second, and so on.
std::vector<Run> verify_grid(const problem::ProblemFile& file, const std::vector<Sweep>& sweeps,
                             const std::vector<LoadedNetwork>& networks, const VerifyOptions& options) {
  std::vector<Run> runs;
  for (const std::vector<double>& point : grid_of(sweeps)) {
    for (Run& run : verify_at(point, sweeps, file, networks, options)) {
      for (int k = 0; k < count(sweeps); ++k)
        run.output.json["set"][sweeps[k].name] = point[k];
      runs.push_back(std::move(run));
    }
    drop_other_scenes(runs, options);
  }
  return runs;
}

void verify_table(const problem::ProblemFile& file, const VerifyOptions& options, CommandOutput& output) {
  if (options.networks.size() > 1 || is_swept(options) || !options.group.empty() ||
      !options.confirm.empty() || options.times || !options.learned.empty())
    throw InputError(options.networks[0].string() +
                     ": a table of predictions is checked alone, without --sweep, "
                     "--group, --confirm, --times or --learned.");
  if (!options.figures.lines.empty() || !options.figures.slices.empty())
    throw InputError(
        options.networks[0].string() +
        ": --line and --slice need the network. For the reference alone, use 'pinncheck solve'.");
  const Problem problem = load_problem(file, output);
  const forms::Formulation& formulation = api::reference_formulation_of(problem);
  const std::vector<reference::Requirement> requirements =
      parse_requirements(options.requirements, problem, Coverage::points);
  const reference::Predictions predictions =
      reference::read_predictions(formulation.problem, options.networks[0]);
  const reference::SampledErrors sampled =
      reference::compare_predictions(formulation, predictions, api::read_window(formulation, options.within));

  output.summary = report::errors_summary(sampled.errors, Coverage::points, problem.has_time());
  output.json = report::sampled_json(formulation, sampled);
  output.sections = report::sampled_sections(formulation, sampled);
  output.explanation = report::explain_sampled_errors(sampled.reference);
  output.warnings.emplace_back("Predictions alone give errors sampled at their points. There are no norms "
                               "and no residuals: those need the network.");
  append(output.warnings, sampled.warnings);
  if (!file.norms.empty())
    output.warnings.emplace_back("The entries of [norms] need the network too.");
  if (!file.functionals.empty())
    output.warnings.emplace_back(
        "The functionals need the network too. 'pinncheck solve' gives those of the reference.");
  add_fit_beside(file, output);
  add_requirement_checks(
      reference::check_requirements(requirements, sampled.errors, sampled.cut_short.has_value()), output);
  set_cut_short(sampled.cut_short, output);
  if (sampled.computed)
    output.scene = [problem, fields = sampled.computed->solution.fields] {
      const forms::Formulation& posed = api::reference_formulation_of(problem);
      return Scene{posed, report::draw_fields(posed.problem, fields.active_cells, fem::as_function(fields),
                                              "reference")};
    };
}

/// `runs` are those of `verify_grid`.
study::Study study_of(const study::Members& members, const std::vector<Sweep>& sweeps,
                      const std::vector<Run>& runs) {
  study::Study study{.members = members, .points = grid_of(sweeps)};
  for (const Sweep& sweep : sweeps)
    study.parameters.push_back(sweep.name);
  for (int k = 0; k < count(runs); ++k)
    study.runs.push_back({k % count(members.all), k / count(members.all), runs[k].verification});
  return study;
}

/// Several runs: all in tables and plots, and then one in full.
void add_study(const study::Study& study, const std::vector<Run>& runs, int shown, CommandOutput& output) {
  std::vector<LabelledRun> labelled;
  for (int k = 0; k < count(runs); ++k) {
    labelled.push_back({study.label_of(k), runs[k].output});
    report::add_member(study.members.all[study.runs[k].member], labelled.back().output.json);
  }
  add_runs(labelled, study::natural_order(study), output);
  report::add_study(study, output.json);
  append(output.warnings, report::study_warnings(study));
  std::vector<std::string> provisos = runs[shown].provisos;
  if (const std::optional<std::string> pooling = report::pooling_warning(study)) {
    provisos.push_back(*pooling);
    output.warnings.push_back(*pooling +
                              " For the spread between seeds, give the last checkpoint of each only.");
  }
  output.files.emplace_back("table.tex", report::study_latex(study, provisos));
  output.pictures = report::study_plots(study);

  const auto& [label, in_full] = labelled[shown];
  const std::string rank = study.parameters.empty() ? "best" : "worst";
  output.summary = fmt::format("{}, the {} of {}: {}", label, rank, runs.size(), in_full.summary);
  output.sections = report::study_sections(study);
  if (const std::optional<report::Section> constants =
          report::learned_constants_section(study, output.json["runs"]))
    output.sections.push_back(*constants);
  append(output.sections.back().notes, runs[shown].provisos);
  output.sections.back().notes.push_back(
      fmt::format("The {} run in relative L2 is {}. Its figures follow.", rank, label));
  append(output.sections, in_full.sections);
  output.problem_statement = in_full.problem_statement;
  output.network_statement = in_full.network_statement;
  for (std::optional<report::Section>* statement : {&output.problem_statement, &output.network_statement})
    statement->value().notes.push_back(fmt::format("This is that of the {} run: {}.", rank, label));
  output.explanation = in_full.explanation;
  output.explanation.method += fmt::format(
      " All {} runs were checked in this way. What is said of the reference is that of the {} run.",
      runs.size(), rank);
  output.scene = in_full.scene;
  output.cuts = in_full.cuts;
}

void run_verify(const VerifyOptions& options, CommandOutput& output) {
  const problem::ProblemFile file = api::read_problem_file(options.problem);
  if (options.times && !file.time)
    throw InputError(
        fmt::format("--times {}: {} has no time. Leave this out.", *options.times, file.path.string()));
  api::checked_times(options.times.value_or(default_times));
  if (!options.networks.empty() && reference::is_table_name(options.networks[0])) {
    verify_table(file, options, output);
    return;
  }
  const std::vector<Sweep> sweeps =
      parse_sweeps(options.sweep, options.further_sweeps, file, /*may_be_time=*/false, output.warnings);
  std::vector<LoadedNetwork> networks;
  std::vector<std::string> names;
  for (const std::filesystem::path& path :
       options.networks.empty() ? std::vector<std::filesystem::path>(1) : options.networks) {
    CommandOutput notes;
    const Network network = load_network(path, options.problem.activation, file, notes);
    networks.push_back({network, notes});
    names.push_back(path.empty() ? network.data().network.source : path.string());
  }
  const study::Members members = study::members_of(names, options.group);

  std::vector<Run> runs = verify_grid(file, sweeps, networks, options);
  if (sweeps.empty() && networks.size() == 1 && options.group.empty()) {
    output = std::move(runs[0].output);
    return;
  }
  if (sweeps.size() == 1)
    output.json["sweep"] = {{"name", sweeps[0].name}, {"values", sweeps[0].values}};
  for (const Sweep& sweep : sweeps)
    output.json["sweep"]["parameters"].push_back({{"name", sweep.name}, {"values", sweep.values}});
  add_study(study_of(members, sweeps, runs), runs, shown_run(runs, options), output);
}

} // namespace
} // namespace pinncheck::commands

pinncheck::Outcome pinncheck::verify(const VerifyOptions& options) {
  return commands::run_command(options.out, std::bind_front(commands::run_verify, options));
}
