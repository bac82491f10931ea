#pragma once

#include "plotting/figure.h"
#include "study/study.h"

namespace pinncheck::report {

/// For each field: its relative error against the step of training, against each swept parameter, and against
/// the residual, as far as the study has those.
std::vector<plotting::Figure> study_plots(const study::Study& study);

} // namespace pinncheck::report
