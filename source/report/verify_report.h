#pragma once

#include "plotting/figure.h"
#include "reference/requirements.h"
#include "reference/sampled_errors.h"
#include "report/json.h"
#include "report/text_table.h"

/// The output of `pinncheck verify` and `pinncheck solve`, with the keys that docs/commands.md lists. The
/// objects lack their warnings. A figure that is absent is null in JSON, and "-" in a table.
namespace pinncheck::report {

Json verification_json(const Verification& verification);
/// The errors, the residuals and the reference.
std::vector<Section> verification_sections(const Verification& verification);

/// For a table of predictions. The keys of a network's result are there too, and null.
Json sampled_json(const forms::Formulation& formulation, const reference::SampledErrors& sampled);
std::vector<Section> sampled_sections(const forms::Formulation& formulation,
                                      const reference::SampledErrors& sampled);

Json reference_json(const std::optional<ReferenceSummary>& summary);
Section reference_section(const ReferenceSummary& summary);
/// The estimated error of each cycle against its number of DoFs. There is no plot of a single cycle.
std::vector<plotting::Figure> convergence_plots(const reference::ComputedSolution& computed);

Json requirements_json(const std::vector<reference::RequirementCheck>& checks);
Section requirements_section(const std::vector<reference::RequirementCheck>& checks);

/// One sentence, on the field with the largest relative error. Some field must have a norm.
std::string errors_summary(const std::vector<FieldErrors>& errors, reference::Coverage coverage,
                           bool has_time);
std::string verification_summary(const Verification& verification);
/// Why the errors are missing, or end early.
std::optional<std::string> error_of(const Verification& verification);

} // namespace pinncheck::report
