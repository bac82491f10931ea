#pragma once

// An operator's constants in sentences. Each verdict names its norm.

#include "constants/constants.h"
#include "report/text_table.h"

namespace pinncheck::report {

/// What alpha belongs to, as "the leading block of the operator".
std::string subject_of_alpha(const forms::Formulation& formulation, bool is_saddle);

/// One or two sentences: whether the operator is coercive, and if not, whether the problem is well posed.
std::string constants_summary(const forms::Formulation& formulation, const constants::Constants& constants);

/// The bound from a network's residual to its error. It has no notes if there is nothing to say.
Section meaning_section(const forms::Formulation& formulation, const constants::Constants& constants);

} // namespace pinncheck::report
