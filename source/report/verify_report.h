#pragma once

#include "analysis/predictions.h"
#include "analysis/requirements.h"
#include "analysis/verification.h"
#include "report/figure.h"
#include "report/json.h"
#include "report/text_table.h"

namespace pinncheck {

/// The keys of one network's result, but for its warnings.
Json verdict_json(const Problem& problem, const Verification& verification, const Verdict& verdict);
std::vector<Section> verdict_sections(const Problem& problem, const Verification& verification,
                                      const Verdict& verdict);

Json sampled_json(const Problem& problem, const SampledErrors& sampled);
std::vector<Section> sampled_sections(const Problem& problem, const SampledErrors& sampled);

Json reference_json(const Problem& problem, const Reference* reference);
Section reference_section(const Problem& problem, const Reference& reference);

Json judgements_json(const std::vector<Judgement>& judgements);
Section judgements_section(const std::vector<Judgement>& judgements);

/// One sentence, on the field with the largest relative error.
std::string errors_verdict(const Problem& problem, const std::vector<QuantityErrors>& errors);

Figure convergence_plot(const Reference& reference);

} // namespace pinncheck
