#include "commands/sweep.h"
#include "forms/built_in_conditions.h"
#include "reference/exact.h"
#include "report/constants_report.h"
#include "report/drawings.h"
#include "report/verify_report.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/progress.h"

#include <fmt/format.h>

namespace pinncheck::commands {
namespace {

/// One network on one problem.
struct Run {
  std::string label;
  CommandOutput output;
  std::vector<reference::QuantityErrors> errors;

  /// What runs are ranked by: the largest relative L2 error of any field, or the error itself if it has none.
  [[nodiscard]] double rank() const {
    double largest = errors.empty() ? HUGE_VAL : 0;
    for (const reference::QuantityErrors& quantity : errors)
      if (quantity.is_field && quantity.norms[0].absence.empty())
        largest = std::max(largest, quantity.norms[0].relative().value_or(quantity.norms[0].value));
    return largest;
  }
};

/// The coercivity constant, cheaply. If there is none, `warnings` says why.
constants::Constants glance(const forms::Formulation& formulation,
                            const reference::JointVerification& verification) {
  show_progress("Estimating the coercivity constant");
  const constants::EnergyNorm norm = constants::energy_norm("", formulation);
  try {
    if (formulation.is_linear)
      return constants::compute_constants(formulation, norm, {}, constants::Effort::coarse_estimate);
    if (verification.reference)
      return constants::compute_constants(formulation, norm,
                                          {verification.reference->triangulation, verification.solution},
                                          constants::Effort::coarse_estimate);
    if (verification.failure.empty())
      return constants::compute_constants(
          formulation, norm, {nullptr, reference::as_function(reference::exact_ansatz(formulation.problem))},
          constants::Effort::coarse_estimate);
  } catch (const ComputationError& error) {
    if (verification.failure.empty())
      return {.norm = norm, .warnings = {fmt::format("There is no coercivity constant: {}", error.what())}};
  }
  return {norm};
}

Expr read_window(const forms::Formulation& formulation, const std::string& text) {
  if (text.empty())
    return 1.0;
  Scope scope(formulation.problem.vocabulary);
  const SourceText source{text, "--within"};
  const Expr window = problem::read_tensor(scope, source, {}, uses::field | uses::normal, "the part")[0];
  if (problem::vanishes(window, problem::sample_points(formulation.coarse_mesh(),
                                                       mesh::all_coarse_cells(formulation.coarse_mesh()))))
    fail_in(source, "this holds nowhere in the domain, or only on a sliver. Write a comparison, as in \"x^2 "
                    "+ y^2 > 0.01\".");
  return window;
}

std::vector<Run> verify_problem(const problem::ProblemFile& file,
                                const std::vector<network::Network>& networks, const VerifyOptions& options,
                                CommandOutput common) {
  const forms::Formulation formulation = load_problem(file, common);
  std::vector<reference::Requirement> requirements;
  for (const std::string& text : options.requirements)
    requirements.push_back(reference::parse_requirement(text, formulation));
  std::vector<problem::Ansatz> ansatzes;
  for (const network::Network& network : networks)
    ansatzes.push_back(forms::checked_ansatz(formulation, network));

  if (!options.confirm.empty()) {
    const reference::Predictions predictions =
        reference::read_predictions(formulation.problem, options.confirm);
    append(common.warnings, predictions.notes);
    for (const problem::Ansatz& ansatz : ansatzes)
      common.warnings.push_back(fmt::format("{} gives the predictions in {}, to {:.0e} of their size.",
                                            ansatz.name, predictions.source,
                                            reference::confirm(formulation.problem, ansatz, predictions)));
  }

  const reference::JointVerification verification =
      reference::verify_networks(formulation, ansatzes, read_window(formulation, options.within));
  const constants::Constants constants = glance(formulation, verification);
  append(common.warnings, constants.warnings);
  if (!formulation.problem.exact.empty() && verification.failure.empty())
    common.warnings.emplace_back(
        "The errors are measured against [exact], so the reference has no unknowns and no degree.");
  if (!options.within.empty())
    common.warnings.push_back(
        fmt::format("The errors are measured only where {}; the residuals everywhere.", options.within));
  std::vector<Run> runs;
  for (const reference::Verification& verdict : verification.verifications) {
    CommandOutput output{report::verification_json(formulation, verification, verdict),
                         report::verification_sections(formulation, verification, verdict), common.warnings};
    append(output.warnings, verdict.warnings);
    output.json["coercivity"] = report::coarse_estimate_json(constants);
    if (!constants.levels.empty())
      output.sections.push_back(report::coarse_estimate_section(formulation, constants));
    add_requirement_checks(reference::check_requirements(requirements, verdict.errors), output);
    if (!verification.failure.empty())
      std::tie(output.status, output.error) = std::pair{Status::no_answer, verification.failure};
    output.summary = report::errors_summary(formulation.problem, verdict.errors);
    runs.push_back({verdict.ansatz.name, std::move(output), verdict.errors});
  }
  // Only the best network is shown in full, or the worst of a sweep.
  const auto [best, worst] = std::minmax_element(
      runs.begin(), runs.end(), [](const Run& a, const Run& b) { return a.rank() < b.rank(); });
  if (const auto shown = options.sweep.empty() ? best : worst; !options.out.empty())
    add_drawing(formulation, verification, verification.verifications[shown - runs.begin()], shown->output);
  return runs;
}

void verify_table(const problem::ProblemFile& file, const VerifyOptions& options, CommandOutput& output) {
  if (options.networks.size() > 1 || !options.sweep.empty() || !options.confirm.empty())
    throw InputError(options.networks[0].string() +
                     ": a table of predictions is checked alone, without --sweep or --confirm.");
  const forms::Formulation formulation = load_problem(file, output);
  std::vector<reference::Requirement> requirements;
  for (const std::string& text : options.requirements)
    requirements.push_back(reference::parse_requirement(text, formulation, true));
  const reference::Predictions predictions =
      reference::read_predictions(formulation.problem, options.networks[0]);
  const reference::SampledErrors sampled =
      reference::compare_predictions(formulation, predictions, read_window(formulation, options.within));
  output.summary = report::errors_summary(formulation.problem, sampled.errors);
  output.json = report::sampled_json(formulation, sampled);
  output.sections = report::sampled_sections(formulation, sampled);
  output.warnings.emplace_back("Predictions alone give errors sampled at their points. There are no norms "
                               "and no residuals: those need the network.");
  append(output.warnings, sampled.warnings);
  add_requirement_checks(reference::check_requirements(requirements, sampled.errors), output);
  if (!options.out.empty() && sampled.reference) {
    const fem::PiecewisePolynomial& fields = sampled.reference->solution.fields;
    add_drawing(
        formulation,
        report::draw_fields(formulation.problem, fields.active_cells, fem::as_function(fields), "reference"),
        output);
  }
}

report::Section comparison(const std::string& title, const std::vector<const Run*>& runs) {
  report::Section table{title, {{"run", "of", "l2", "relative", "h1", "relative", "c0", "relative"}}};
  for (const Run* run : runs) {
    if (run->errors.empty())
      table.rows.push_back({report::one_line(run->label), "no reference"});
    for (const reference::QuantityErrors& quantity : run->errors) {
      if (!quantity.is_field)
        continue;
      table.rows.push_back({report::one_line(run->label), quantity.name});
      for (const reference::NormError& error : quantity.norms)
        if (error.norm == "l2" || error.norm == "h1" || error.norm == "c0")
          append(table.rows.back(), {error.absence.empty() ? report::figure(error.value) : "-",
                                     report::percent(error.relative())});
    }
  }
  return table;
}

/// Several runs: all in a table, then one in full. That is the worst of a sweep, or the best of several
/// networks.
void combine(const std::vector<Run>& runs, bool is_sweep, CommandOutput& output) {
  std::vector<const Run*> given;
  for (const Run& run : runs) {
    add_run(run.output, run.label, output);
    given.push_back(&run);
  }
  std::vector<const Run*> ranked = given;
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const Run* a, const Run* b) { return a->rank() < b->rank(); });
  for (const Run* run : ranked)
    output.json["ranking"].push_back(run - runs.data());
  const Run& shown = *(is_sweep ? ranked.back() : ranked.front());
  output.sections = {comparison(is_sweep ? "Errors over the sweep (estimated)"
                                         : "Errors, the best network first (estimated)",
                                is_sweep ? given : ranked)};
  output.sections[0].notes = {fmt::format("The {} in relative L2 is {}. Its figures follow.",
                                          is_sweep ? "worst case" : "best", shown.label)};
  append(output.sections, shown.output.sections);
  output.summary = fmt::format("{}, the {} of {}: {}", shown.label, is_sweep ? "worst" : "best", runs.size(),
                               shown.output.summary);
  output.files = shown.output.files;
  output.pictures = shown.output.pictures;
  output.plots = shown.output.plots;
}

} // namespace
} // namespace pinncheck::commands

namespace pinncheck {

Outcome verify(const VerifyOptions& options) {
  return commands::run_command(options.out, [&](commands::CommandOutput& output) {
    if (options.networks.empty())
      throw InputError("verify needs a network.");
    const problem::ProblemFile file = commands::load_problem_file(options.problem);
    if (reference::is_table_name(options.networks[0]))
      return commands::verify_table(file, options, output);
    commands::CommandOutput loaded;
    std::vector<network::Network> networks;
    for (const std::filesystem::path& path : options.networks)
      networks.push_back(commands::load_network(path, options.problem.activation, file, loaded));
    if (options.sweep.empty()) {
      std::vector<commands::Run> runs = commands::verify_problem(file, networks, options, loaded);
      if (runs.size() > 1)
        return commands::combine(runs, false, output);
      output = std::move(runs[0].output);
      return;
    }
    const commands::Sweep sweep = commands::parse_sweep(options.sweep, file);
    std::vector<commands::Run> runs;
    for (const double value : sweep.values)
      for (commands::Run& run :
           commands::verify_problem(commands::swept(file, sweep, value), networks, options, loaded)) {
        run.label =
            fmt::format("{} = {:g}{}", sweep.name, value, networks.size() > 1 ? ", " + run.label : "");
        run.output.json["set"] = {{sweep.name, value}};
        runs.push_back(std::move(run));
      }
    output.json["sweep"] = {{"name", sweep.name}, {"values", sweep.values}};
    commands::combine(runs, true, output);
  });
}

} // namespace pinncheck
