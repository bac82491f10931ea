#pragma once

#include "report/figure.h"
#include "report/json.h"
#include "report/text_table.h"
#include "stability/stability.h"

namespace pinncheck {

Json stability_json(const Stability& found);
std::vector<Section> stability_sections(const Stability& found);
std::vector<Figure> stability_plots(const Stability& found);
std::string stability_verdict(const Stability& found);

/// The measured change of the loss beside its bounds.
Figure response_plot(const std::string& group, const Perturbation& perturbation);

} // namespace pinncheck
