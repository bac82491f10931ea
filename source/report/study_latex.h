#pragma once

#include "study/study.h"

namespace pinncheck::report {

/// table.tex: the relative errors of each group or else each network, at each point of the sweep, and then
/// their mean and their worst case over it. `provisos` are sentences for the caption.
std::string study_latex(const study::Study& study, const std::vector<std::string>& provisos);

} // namespace pinncheck::report
