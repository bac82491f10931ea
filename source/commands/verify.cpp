#include "api/option_checks.h"
#include "api/reference_data.h"
#include "commands/fit.h"
#include "commands/sweep.h"
#include "commands/verification_output.h"
#include "problem/learned_fields.h"
#include "report/verify_report.h"
#include "support/containers.h"

#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <numeric>

namespace pinncheck::commands {
namespace {

using reference::Coverage;

/// One network on one problem.
struct Run {
  std::string label;
  Verification verification;
  CommandOutput output;
};

/// What runs are ranked by: first the number of fields whose L2 error is not known, and then the largest
/// relative L2 error of the others, or the error itself where there is no relative one.
std::pair<int, double> badness(const Run& run) {
  int n_unknown = 0;
  double largest = 0;
  for (const FieldErrors& quantity : run.verification.errors) {
    if (!quantity.is_field)
      continue;
    if (const Expected<NormError>& error = quantity.norms.at(Norm::l2))
      largest = std::max(largest, error->relative.optional().value_or(error->value));
    else
      ++n_unknown;
  }
  return {n_unknown, largest};
}

/// The indices of the runs, the best first. Equal ones keep their order.
std::vector<int> ranking(const std::vector<Run>& runs) {
  std::vector<int> indices(runs.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::stable_sort(indices, {}, [&](int k) { return badness(runs[k]); });
  return indices;
}

/// Only one run is shown in full: the worst of a sweep, or else the best.
int shown_run(const std::vector<Run>& runs, const VerifyOptions& options) {
  return options.sweep.empty() ? ranking(runs).front() : ranking(runs).back();
}

/// A scene holds its reference, and only that of the shown run is drawn.
void drop_other_scenes(std::vector<Run>& runs, const VerifyOptions& options) {
  const int shown = shown_run(runs, options);
  for (int k = 0; k < count(runs); ++k)
    if (k != shown)
      runs[k].output.scene = nullptr;
}

/// Throws an InputError unless each network gives the predictions in `table`.
void confirm_networks(const Problem& problem, const std::vector<Network>& networks,
                      const std::filesystem::path& table, CommandOutput& output) {
  const problem::Problem& posed = api::formulation_of(problem).problem;
  const reference::Predictions predictions = reference::read_predictions(posed, table);
  append(output.warnings, predictions.notes);
  for (const Network& network : networks) {
    const problem::Ansatz ansatz = api::finite_ansatz(problem, network);
    output.warnings.push_back(fmt::format("{} gives the predictions in {}, to {:.0e} of their size.",
                                          ansatz.name, predictions.source,
                                          reference::confirm(posed, ansatz, predictions)));
  }
}

/// One run for each network, all against one reference. `inputs` holds the warnings on the networks.
std::vector<Run> verify_problem(const problem::ProblemFile& file, const std::vector<Network>& networks,
                                const VerifyOptions& options, CommandOutput inputs) {
  const Problem problem = load_problem(file, inputs);
  const std::vector<reference::Requirement> requirements = parse_requirements(options.requirements, problem);
  if (!options.confirm.empty())
    confirm_networks(problem, networks, options.confirm, inputs);

  Reference reference(problem, {.within = options.within,
                                .n_times = options.times.value_or(default_times),
                                .max_kept_bytes = options.out.empty() ? 0 : reference::usual_kept_bytes});
  api::refine_if_solvable(reference, networks);
  std::vector<Run> runs;
  for (const Network& network : networks) {
    const Verification verification = reference.verify(network, {.other_solutions = true});
    runs.push_back({verification.network, verification, inputs});
    add_verification(problem, verification, requirements, runs.back().output);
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
std::vector<Run> verify_networks(const problem::ProblemFile& file, const std::vector<Network>& networks,
                                 const VerifyOptions& options, const CommandOutput& inputs) {
  const auto with_fit = [&](const problem::ProblemFile& posed, std::vector<Run> runs) {
    if (options.sweep.empty())
      add_fit_beside(posed, runs[shown_run(runs, options)].output);
    return runs;
  };
  if (file.network.scalars.empty() && options.learned.empty())
    return with_fit(file, verify_problem(file, networks, options, inputs));
  std::vector<Run> runs;
  for (const Network& network : networks) {
    CommandOutput output = inputs;
    const problem::ProblemFile learned = as_learned(file, network, options, output);
    append(runs, with_fit(learned, verify_problem(learned, {network}, options, output)));
    drop_other_scenes(runs, options);
  }
  return runs;
}

std::vector<Run> verify_sweep(const problem::ProblemFile& file, const Sweep& sweep,
                              const std::vector<Network>& networks, const VerifyOptions& options,
                              const CommandOutput& inputs) {
  std::vector<Run> runs;
  for (const double value : sweep.values) {
    for (Run& run : verify_networks(swept(file, sweep, value), networks, options, inputs)) {
      run.label = fmt::format("{} = {:g}{}", sweep.name, value, networks.size() > 1 ? ", " + run.label : "");
      run.output.json["set"] = {{sweep.name, value}};
      runs.push_back(std::move(run));
    }
    drop_other_scenes(runs, options);
  }
  return runs;
}

void verify_table(const problem::ProblemFile& file, const VerifyOptions& options, CommandOutput& output) {
  if (options.networks.size() > 1 || !options.sweep.empty() || !options.confirm.empty() || options.times ||
      !options.learned.empty())
    throw InputError(
        options.networks[0].string() +
        ": a table of predictions is checked alone, without --sweep, --confirm, --times or --learned.");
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

/// A row for each field of the run.
void add_comparison_rows(const Run& run, report::Rows& rows) {
  if (run.verification.failure) {
    rows.push_back({report::one_line(run.label), "no reference"});
    return;
  }
  for (const FieldErrors& quantity : run.verification.errors) {
    if (!quantity.is_field)
      continue;
    const std::optional<ErrorHistory>& history = run.verification.history;
    const std::string until =
        history && history->cut_short ? fmt::format(" until t = {:g}", history->trusted_until) : "";
    rows.push_back({report::one_line(run.label), quantity.name + until});
    for (const Norm norm : {Norm::l2, Norm::h1, Norm::c0}) {
      const auto entry = quantity.norms.find(norm);
      if (entry != quantity.norms.end() && entry->second)
        append(rows.back(),
               {report::figure(entry->second->value), report::percent(entry->second->relative.optional())});
      else
        append(rows.back(), {"-", "-"});
    }
  }
}

/// Several runs: all in a table, and then one in full.
void combine(const std::vector<Run>& runs, const VerifyOptions& options, CommandOutput& output) {
  for (const Run& run : runs)
    add_run(run.output, run.label, output);
  const std::vector<int> ranked = ranking(runs);
  output.json["ranking"] = ranked;

  const bool is_sweep = !options.sweep.empty();
  const Run& shown = runs[shown_run(runs, options)];
  report::Section table{.title = is_sweep ? "Errors over the sweep (estimated)"
                                          : "Errors, the best network first (estimated)",
                        .rows = {{"run", "of", "l2", "relative", "h1", "relative", "c0", "relative"}},
                        .notes = {fmt::format("The {} in relative L2 is {}. Its figures follow.",
                                              is_sweep ? "worst case" : "best", shown.label)}};
  for (int k = 0; k < count(runs); ++k)
    add_comparison_rows(runs[is_sweep ? k : ranked[k]], table.rows);
  output.sections = {table};
  append(output.sections, shown.output.sections);
  output.summary = fmt::format("{}, the {} of {}: {}", shown.label, is_sweep ? "worst" : "best", runs.size(),
                               shown.output.summary);
  output.scene = shown.output.scene;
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
  CommandOutput inputs;
  std::vector<Network> networks;
  for (const std::filesystem::path& path :
       options.networks.empty() ? std::vector<std::filesystem::path>(1) : options.networks)
    networks.push_back(load_network(path, options.problem.activation, file, inputs));

  if (!options.sweep.empty()) {
    const Sweep sweep = parse_sweep(options.sweep, file);
    output.json["sweep"] = {{"name", sweep.name}, {"values", sweep.values}};
    combine(verify_sweep(file, sweep, networks, options, inputs), options, output);
  } else if (networks.size() > 1) {
    combine(verify_networks(file, networks, options, inputs), options, output);
  } else {
    output = std::move(verify_networks(file, networks, options, inputs)[0].output);
  }
}

} // namespace
} // namespace pinncheck::commands

pinncheck::Outcome pinncheck::verify(const VerifyOptions& options) {
  return commands::run_command(options.out, std::bind_front(commands::run_verify, options));
}
