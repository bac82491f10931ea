#include "commands/command.h"
#include "report/drawings.h"
#include "report/verify_report.h"
#include "support/errors.h"
#include "support/parallel.h"
#include "support/text.h"

namespace pinncheck {
namespace {

void add_judgements(const std::vector<Judgement>& judgements, Findings& findings) {
  findings.json["requirements"] = judgements_json(judgements);
  if (!judgements.empty())
    findings.sections.push_back(judgements_section(judgements));
  const auto any = [&](Ruling ruling) {
    return std::any_of(judgements.begin(), judgements.end(),
                       [&](const Judgement& j) { return j.ruling == ruling; });
  };
  if (any(Ruling::failed)) {
    findings.status = Status::requirement_failed;
  } else if (any(Ruling::undecided)) {
    findings.status = Status::no_answer;
    findings.error =
        "a requirement is undecided: its limit lies within the uncertainty, or its norm does not exist.";
  }
}

} // namespace

Outcome verify(const VerifyOptions& options) {
  return run_command(options.out, [&](Findings& findings) {
    if (options.networks.size() != 1)
      throw InputError("verify takes one network.");
    const Problem problem = load_problem(load_problem_file(options.problem), findings);
    std::vector<Requirement> requirements;
    for (const std::string& text : options.requirements)
      requirements.push_back(parse_requirement(text, problem));
    Network network;
    parallel::together([&] { network = read_network(options.networks[0]); });

    const Verification verification = verify_networks(problem, {network_ansatz(problem, network)});
    const Verdict& verdict = verification.verdicts[0];
    findings.json = verdict_json(problem, verification, verdict);
    findings.sections = verdict_sections(problem, verification, verdict);
    append(findings.warnings, verdict.warnings);
    if (!problem.exact.empty() && verification.failure.empty())
      findings.warnings.emplace_back(
          "The errors are measured against [exact], so the reference has no unknowns and no degree.");
    add_judgements(judge(requirements, verdict.errors), findings);
    if (!verification.failure.empty()) {
      findings.status = Status::no_answer;
      findings.error = verification.failure;
    }
    if (!options.out.empty())
      findings.files.emplace_back("fields.vtu",
                                  to_vtu(problem.domain, draw_verdict(problem, verification, verdict)));
  });
}

} // namespace pinncheck
