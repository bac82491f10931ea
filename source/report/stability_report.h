#pragma once

#include "loss_analysis/stability.h"
#include "report/figure.h"
#include "report/json.h"
#include "report/text_table.h"

namespace pinncheck::report {

Json stability_json(const loss_analysis::Stability& found);
std::vector<Section> stability_sections(const loss_analysis::Stability& found);
std::vector<Figure> stability_plots(const loss_analysis::Stability& found);
std::string stability_summary(const loss_analysis::Stability& found);

/// The measured change of the loss beside its bounds.
Figure response_plot(const std::string& group, const loss_analysis::Perturbation& perturbation);

} // namespace pinncheck::report
