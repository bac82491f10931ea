#pragma once

#include "reference/predictions.h"
#include "reference/requirements.h"
#include "reference/verification.h"
#include "report/figure.h"
#include "report/json.h"
#include "report/text_table.h"

namespace pinncheck::report {

/// The keys of one network's result, but for its warnings.
Json verification_json(const forms::Formulation& formulation,
                       const reference::JointVerification& verification,
                       const reference::Verification& verdict);
std::vector<Section> verification_sections(const forms::Formulation& formulation,
                                           const reference::JointVerification& verification,
                                           const reference::Verification& verdict);

Json sampled_json(const forms::Formulation& formulation, const reference::SampledErrors& sampled);
std::vector<Section> sampled_sections(const forms::Formulation& formulation,
                                      const reference::SampledErrors& sampled);

Json reference_json(const forms::Formulation& formulation, const reference::Reference* reference);
Section reference_section(const forms::Formulation& formulation, const reference::Reference& reference);

Json requirements_json(const std::vector<reference::RequirementCheck>& judgements);
Section requirements_section(const std::vector<reference::RequirementCheck>& judgements);

/// One sentence, on the field with the largest relative error.
std::string errors_summary(const problem::Problem& problem,
                           const std::vector<reference::QuantityErrors>& errors);

Figure convergence_plot(const reference::Reference& reference);

} // namespace pinncheck::report
