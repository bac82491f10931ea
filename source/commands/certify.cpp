#include "api/option_checks.h"
#include "commands/command.h"
#include "proof/common/figures.h"
#include "report/certificate_report.h"
#include "support/containers.h"
#include "support/interrupt.h"
#include "support/progress.h"
#include "support/text.h"

#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <chrono>

namespace pinncheck::commands {
namespace {

/// FIGURE=LIMIT or [FIELD.]NORM=LIMIT, for one figure.
struct Limit {
  std::string key;
  double value = 0;
};

/// A norm without a field stands for each field that has it.
std::vector<Limit> parse_limits(const std::string& text, const forms::Formulation& formulation) {
  Certificate blank;
  if (formulation.problem.evolution)
    blank.initial_sup.emplace();
  const std::string name(trimmed(std::string_view(text).substr(0, text.find('='))));
  std::vector<std::string> names;
  std::vector<std::string> keys;
  const auto offer = [&](const std::string& spelling, const std::string& key) {
    if (!contains(names, spelling))
      names.push_back(spelling);
    if (spelling == name)
      keys.push_back(key);
  };
  for (const auto& [key, bounds] : report::figures_of(blank))
    offer(key, key);
  for (const proof::Figure& figure : proof::figures_of(formulation)) {
    offer(reference::name_of(figure.norm), figure.key());
    offer(figure.key(), figure.key());
  }
  if (keys.empty())
    throw InputError(fmt::format("--require {}: '{}' is no figure here.{} Write one of: {}.", text, name,
                                 suggestion(name, names), joined(names)));
  std::vector<Limit> limits;
  for (const std::string& key : keys)
    limits.push_back({key, reference::limit_of(text)});
  return limits;
}

reference::RequirementCheck check_limit(const Limit& limit, const Certificate& certificate) {
  std::vector<std::pair<std::string, Bounds>> figures = report::figures_of(certificate);
  for (const Certificate::Error& error : certificate.errors)
    figures.emplace_back(report::key_of(error), error.bounds);
  const Bounds& bounds =
      std::ranges::find(figures, limit.key, &std::pair<std::string, Bounds>::first)->second;
  const std::optional<double>& upper = bounds.upper.optional();
  return {.key = limit.key,
          .limit = limit.value,
          .value = upper,
          .ruling = reference::ruling_on(bounds.lower, upper.value_or(HUGE_VAL), limit.value)};
}

/// It needs the reference, which the proof does not.
Scene scene_beside_proof(const Problem& problem, const Network& network) {
  Scene scene = scene_of(reference::compare_with_solution(api::reference_formulation_of(problem),
                                                          api::finite_ansatz(problem, network)));
  scene.notes.emplace_back("The pictures and fields.vtu are estimates, and no part of the proof.");
  return scene;
}

/// Reading and meshing count towards the limit. If they have used it up, the proofs still get a little.
double time_left(double seconds, std::chrono::steady_clock::time_point start) {
  constexpr double least_fraction = 0.1;
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
  return std::max(seconds - spent.count(), least_fraction * seconds);
}

void run_certify(const CertifyOptions& options, CommandOutput& output) {
  const Monitor by_signal{.should_stop = InterruptGuard::is_raised};
  const auto start = std::chrono::steady_clock::now();
  ProofOptions proof_options{.gap = options.gap, .time_limit = options.time_limit, .monitor = by_signal};
  api::check_options(proof_options);
  const problem::ProblemFile file = api::read_problem_file(options.problem);
  const Network network = load_network(options.network, options.problem.activation, file, output);
  const Problem problem = load_problem(api::with_learned_scalars(file, network), output);
  std::vector<Limit> limits;
  for (const std::string& text : options.requirements)
    append(limits, parse_limits(text, api::formulation_of(problem)));

  proof_options.time_limit = time_left(options.time_limit, start);
  const InterruptGuard guard;
  const Certificate certificate = prove_bounds(problem, network, proof_options);
  output.json = report::certificate_json(certificate);
  output.sections = report::certificate_sections(certificate);
  output.summary = report::certificate_summary(certificate);
  output.explanation = report::explain_certificate(certificate);
  append(output.warnings, certificate.warnings);
  std::vector<reference::RequirementCheck> checks;
  for (const Limit& limit : limits)
    checks.push_back(check_limit(limit, certificate));
  add_requirement_checks(checks, output);
  output.scene = std::bind_front(scene_beside_proof, problem, network);
  if (!options.out.empty()) {
    const MonitorScope scope(by_signal);
    try_to_draw_scene(output);
  }
}

} // namespace
} // namespace pinncheck::commands

pinncheck::Outcome pinncheck::certify(const CertifyOptions& options) {
  return commands::run_command(options.out, std::bind_front(commands::run_certify, options));
}
