#include "commands/verification_output.h"

#include "report/constants_report.h"
#include "report/verify_report.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::commands {

std::vector<reference::Requirement> parse_requirements(const std::vector<std::string>& texts,
                                                       const Problem& problem, reference::Coverage coverage) {
  std::vector<reference::Requirement> requirements;
  for (const std::string& text : texts)
    requirements.push_back(reference::parse_requirement(text, api::formulation_of(problem), coverage));
  return requirements;
}

void add_verification(const Problem& problem, const Verification& verification,
                      const std::vector<reference::Requirement>& requirements, const std::string& within,
                      CommandOutput& output) {
  output.json = report::verification_json(verification);
  output.sections = report::verification_sections(verification);
  if (verification.coercivity && verification.coercivity->alpha_upper)
    output.sections.push_back(
        report::coarse_coercivity_section(api::formulation_of(problem), *verification.coercivity));
  output.summary = report::verification_summary(verification);
  if (!within.empty() && !verification.failure)
    output.summary += fmt::format(" That is only where {}.", within);
  output.explanation =
      report::explain_verification(verification, report::provisos_of(api::formulation_of(problem), within));
  append(output.warnings, verification.warnings);
  if (verification.failure) {
    add_requirement_checks({}, output);
    output.status = Status::no_answer;
    output.error = verification.failure;
  } else {
    const std::optional<std::string> cut_short = report::error_of(verification);
    add_requirement_checks(reference::check_requirements(requirements, verification.errors,
                                                         cut_short.has_value(), verification.functionals,
                                                         verification.own_norms),
                           output);
    set_cut_short(cut_short, output);
  }
}

SceneMaker scene_of_verification(const Reference& reference, const Network& network,
                                 const Verification& verification, std::optional<int> index) {
  // The comparison refers to the problem, so that must be destroyed last.
  struct Kept {
    Problem problem;
    reference::Comparison comparison;
  };
  const Reference::Data& data = reference.data();
  return [kept = Kept{data.problem, {data.verifier, data.approximation_of(network), verification, index}}] {
    return scene_of(kept.comparison);
  };
}

} // namespace pinncheck::commands
