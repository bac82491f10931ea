#include "analysis/exact.h"
#include "commands/sweep.h"
#include "report/constants_report.h"
#include "report/drawings.h"
#include "report/verify_report.h"
#include "support/errors.h"
#include "support/progress.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck {
namespace {

/// One network on one problem.
struct Run {
  std::string label;
  Findings findings;
  std::vector<QuantityErrors> errors;

  /// What runs are ranked by: the largest relative L2 error of any field, or the error itself if it has none.
  [[nodiscard]] double rank() const {
    double largest = errors.empty() ? HUGE_VAL : 0;
    for (const QuantityErrors& quantity : errors)
      if (quantity.is_field && quantity.norms[0].absence.empty())
        largest = std::max(largest, quantity.norms[0].relative().value_or(quantity.norms[0].value));
    return largest;
  }
};

/// The coercivity constant, cheaply. If there is none, `warnings` says why.
Constants glance(const Problem& problem, const Verification& verification) {
  show_progress("Estimating the coercivity constant");
  const EnergyNorm norm = energy_norm("", problem);
  try {
    if (problem.is_linear)
      return compute_constants(problem, norm, {}, Effort::glance);
    if (verification.reference)
      return compute_constants(problem, norm, {verification.reference->forest, verification.solution},
                               Effort::glance);
    if (verification.failure.empty())
      return compute_constants(problem, norm, {nullptr, as_function(exact_ansatz(problem))}, Effort::glance);
  } catch (const ComputationError& error) {
    if (verification.failure.empty())
      return {.norm = norm, .warnings = {fmt::format("There is no coercivity constant: {}", error.what())}};
  }
  return {norm};
}

Expr read_window(const Problem& problem, const std::string& text) {
  if (text.empty())
    return 1.0;
  Scope scope(problem.vocabulary);
  const SourceText source{text, "--within"};
  const Expr window = read_tensor(scope, source, {}, uses::field | uses::normal, "the part")[0];
  if (vanishes(window, survey(problem.domain, all_boxes(problem.domain))))
    fail_in(source, "this holds nowhere in the domain, or only on a sliver. Write a comparison, as in \"x^2 "
                    "+ y^2 > 0.01\".");
  return window;
}

std::vector<Run> verify_problem(const ProblemFile& file, const std::vector<Network>& networks,
                                const VerifyOptions& options, Findings common) {
  const Problem problem = load_problem(file, common);
  std::vector<Requirement> requirements;
  for (const std::string& text : options.requirements)
    requirements.push_back(parse_requirement(text, problem));
  std::vector<Ansatz> ansatzes;
  for (const Network& network : networks)
    ansatzes.push_back(network_ansatz(problem, network));

  if (!options.confirm.empty()) {
    const Predictions predictions = read_predictions(problem, options.confirm);
    append(common.warnings, predictions.notes);
    for (const Ansatz& ansatz : ansatzes)
      common.warnings.push_back(fmt::format("{} gives the predictions in {}, to {:.0e} of their size.",
                                            ansatz.name, predictions.source,
                                            confirm(problem, ansatz, predictions)));
  }

  const Verification verification = verify_networks(problem, ansatzes, read_window(problem, options.within));
  const Constants constants = glance(problem, verification);
  append(common.warnings, constants.warnings);
  if (!problem.exact.empty() && verification.failure.empty())
    common.warnings.emplace_back(
        "The errors are measured against [exact], so the reference has no unknowns and no degree.");
  if (!options.within.empty())
    common.warnings.push_back(
        fmt::format("The errors are measured only where {}; the residuals everywhere.", options.within));
  std::vector<Run> runs;
  for (const Verdict& verdict : verification.verdicts) {
    Findings findings{verdict_json(problem, verification, verdict),
                      verdict_sections(problem, verification, verdict), common.warnings};
    append(findings.warnings, verdict.warnings);
    findings.json["coercivity"] = glance_json(constants);
    if (!constants.levels.empty())
      findings.sections.push_back(glance_section(problem, constants));
    add_judgements(judge(requirements, verdict.errors), findings);
    if (!verification.failure.empty())
      std::tie(findings.status, findings.error) = std::pair{Status::no_answer, verification.failure};
    findings.verdict = errors_verdict(problem, verdict.errors);
    runs.push_back({verdict.ansatz.name, std::move(findings), verdict.errors});
  }
  // Only the best network is shown in full, or the worst of a sweep.
  const auto [best, worst] = std::minmax_element(
      runs.begin(), runs.end(), [](const Run& a, const Run& b) { return a.rank() < b.rank(); });
  if (const auto shown = options.sweep.empty() ? best : worst; !options.out.empty())
    add_drawing(problem, verification, verification.verdicts[shown - runs.begin()], shown->findings);
  return runs;
}

void verify_table(const ProblemFile& file, const VerifyOptions& options, Findings& findings) {
  if (options.networks.size() > 1 || !options.sweep.empty() || !options.confirm.empty())
    throw InputError(options.networks[0].string() +
                     ": a table of predictions is checked alone, without --sweep or --confirm.");
  const Problem problem = load_problem(file, findings);
  std::vector<Requirement> requirements;
  for (const std::string& text : options.requirements)
    requirements.push_back(parse_requirement(text, problem, true));
  const Predictions predictions = read_predictions(problem, options.networks[0]);
  const SampledErrors sampled =
      compare_predictions(problem, predictions, read_window(problem, options.within));
  findings.verdict = errors_verdict(problem, sampled.errors);
  findings.json = sampled_json(problem, sampled);
  findings.sections = sampled_sections(problem, sampled);
  findings.warnings.emplace_back("Predictions alone give errors sampled at their points. There are no norms "
                                 "and no residuals: those need the network.");
  append(findings.warnings, sampled.warnings);
  add_judgements(judge(requirements, sampled.errors), findings);
  if (!options.out.empty() && sampled.reference) {
    const Piecewise& fields = sampled.reference->solution.fields;
    add_drawing(problem, draw_fields(problem, fields.leaves, as_function(fields), "reference"), findings);
  }
}

Section comparison(const std::string& title, const std::vector<const Run*>& runs) {
  Section table{title, {{"run", "of", "l2", "relative", "h1", "relative", "c0", "relative"}}};
  for (const Run* run : runs) {
    if (run->errors.empty())
      table.rows.push_back({one_line(run->label), "no reference"});
    for (const QuantityErrors& quantity : run->errors) {
      if (!quantity.is_field)
        continue;
      table.rows.push_back({one_line(run->label), quantity.name});
      for (const NormError& error : quantity.norms)
        if (error.norm == "l2" || error.norm == "h1" || error.norm == "c0")
          append(table.rows.back(),
                 {error.absence.empty() ? figure(error.value) : "-", percent(error.relative())});
    }
  }
  return table;
}

/// Several runs: all in a table, then one in full. That is the worst of a sweep, or the best of several
/// networks.
void combine(const std::vector<Run>& runs, bool is_sweep, Findings& findings) {
  std::vector<const Run*> given;
  for (const Run& run : runs) {
    add_run(run.findings, run.label, findings);
    given.push_back(&run);
  }
  std::vector<const Run*> ranked = given;
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const Run* a, const Run* b) { return a->rank() < b->rank(); });
  for (const Run* run : ranked)
    findings.json["ranking"].push_back(run - runs.data());
  const Run& shown = *(is_sweep ? ranked.back() : ranked.front());
  findings.sections = {comparison(is_sweep ? "Errors over the sweep (estimated)"
                                           : "Errors, the best network first (estimated)",
                                  is_sweep ? given : ranked)};
  findings.sections[0].notes = {fmt::format("The {} in relative L2 is {}. Its figures follow.",
                                            is_sweep ? "worst case" : "best", shown.label)};
  append(findings.sections, shown.findings.sections);
  findings.verdict = fmt::format("{}, the {} of {}: {}", shown.label, is_sweep ? "worst" : "best",
                                 runs.size(), shown.findings.verdict);
  findings.files = shown.findings.files;
  findings.pictures = shown.findings.pictures;
  findings.plots = shown.findings.plots;
}

} // namespace

Outcome verify(const VerifyOptions& options) {
  return run_command(options.out, [&](Findings& findings) {
    if (options.networks.empty())
      throw InputError("verify needs a network.");
    const ProblemFile file = load_problem_file(options.problem);
    if (is_table_name(options.networks[0]))
      return verify_table(file, options, findings);
    Findings loaded;
    std::vector<Network> networks;
    for (const std::filesystem::path& path : options.networks)
      networks.push_back(load_network(path, options.problem.activation, file, loaded));
    if (options.sweep.empty()) {
      std::vector<Run> runs = verify_problem(file, networks, options, loaded);
      if (runs.size() > 1)
        return combine(runs, false, findings);
      findings = std::move(runs[0].findings);
      return;
    }
    const Sweep sweep = parse_sweep(options.sweep, file);
    std::vector<Run> runs;
    for (const double value : sweep.values)
      for (Run& run : verify_problem(swept(file, sweep, value), networks, options, loaded)) {
        run.label =
            fmt::format("{} = {:g}{}", sweep.name, value, networks.size() > 1 ? ", " + run.label : "");
        run.findings.json["set"] = {{sweep.name, value}};
        runs.push_back(std::move(run));
      }
    findings.json["sweep"] = {{"name", sweep.name}, {"values", sweep.values}};
    combine(runs, true, findings);
  });
}

} // namespace pinncheck
