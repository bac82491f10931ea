#pragma once

#include "forms/formulation.h"
#include "report/text_table.h"

#include <pinncheck/certificate.h>
#include <pinncheck/verification.h>

/// For a reader of the report who does not know pinncheck: what each figure means, and how it was found.
namespace pinncheck::report {

struct Explanation {
  /// A name, and its meaning in a line.
  Rows terms = {};
  /// A paragraph that a paper can quote.
  std::string method = {};
};

/// Sentences without which the errors of a network would be misread: where they are measured, which means are
/// removed, and which values were set or learned. `within` is the text of that option. Swept values are left
/// out.
std::vector<std::string> provisos_of(const forms::Formulation& formulation, const std::string& within);

Explanation explain_verification(const Verification& verification, const std::vector<std::string>& provisos);
/// Of a table of predictions.
Explanation explain_sampled_errors(const std::optional<ReferenceSummary>& reference);
Explanation explain_solution(const ReferenceSummary& reference);
Explanation explain_certificate(const Certificate& certificate);
/// `is_given_space` is for --discrete.
Explanation explain_constants(bool is_given_space);
Explanation explain_stability();
Explanation explain_fit();
Explanation explain_training();

} // namespace pinncheck::report
