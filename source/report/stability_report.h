#pragma once

#include "loss_analysis/stability.h"
#include "plotting/figure.h"
#include "report/json.h"
#include "report/text_table.h"

/// The output of `pinncheck stability`. A figure that is missing or not finite is null in JSON, "-" in a
/// table, and a gap in a plot.
namespace pinncheck::report {

/// With the keys that docs/commands.md lists.
Json stability_json(const loss_analysis::Stability& stability);

/// The tables for a terminal and for the HTML report. A bound is rounded so that it still holds as printed.
std::vector<Section> stability_sections(const loss_analysis::Stability& stability);

/// The responses to the first and the last shape, and the spread of the loss against the number of points.
std::vector<plotting::Figure> stability_plots(const loss_analysis::Stability& stability);

/// The loss, the largest error and its bound, in one sentence.
std::string stability_summary(const loss_analysis::Stability& stability);

/// The measured change of the loss beside its bounds. `group` is the heading that the plot stands under.
plotting::Figure response_plot(const std::string& group, const loss_analysis::Perturbation& perturbation);

} // namespace pinncheck::report
