#pragma once

#include "plotting/figure.h"
#include "report/cuts.h"
#include "report/drawing.h"

/// The pictures of fields, errors and residuals in a report. Both functions are collective, and every rank
/// gets all figures.
namespace pinncheck::report {

/// Of a stationary problem: curves in 1D, and else `maps_on_planes`. Then come the curves along the lines of
/// `cuts`.
std::vector<plotting::Figure> pictures_of(const problem::Problem& problem, const Drawing& drawing,
                                          const Cuts& cuts);

/// Colour maps of the whole domain in 2D. In 3D they are on `slices`, or if there are none, on three planes
/// through the inside. `time` is for the titles.
std::vector<plotting::Figure> maps_on_planes(const problem::Problem& problem, const Drawing& drawing,
                                             std::vector<Slice> slices, std::optional<double> time = {});

} // namespace pinncheck::report
