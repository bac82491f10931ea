#pragma once

#include "numerics/interval.h"
#include "report/drawing.h"

/// What the curves and the colour maps of a column share: the choice of a scale, and their words.
namespace pinncheck::report {

/// For an error or a residual whose peak would hide all the rest on a linear scale: the range of its
/// magnitude to show on a logarithmic one. Values that are not finite do not count.
std::optional<Interval> logarithmic_range(const std::vector<double>& values);

/// The most that such a range spans, as the ratio of its ends.
constexpr double least_fraction_shown = 1e-6;

/// Of a figure: "u, error at t = 1". `name` is that of a component, and `kind` and `place` may be empty.
std::string title_of(const std::string& name, const std::string& kind, const std::string& place);

/// Of its axis or its colour bar: "u", "error" or "|error|".
std::string label_of(const std::string& name, const Column& column, bool is_magnitude);

/// The heading over the figures of one component. Fields with a single figure each stand under one.
std::string group_of(const std::vector<PlacedColumn>& field, const std::string& name,
                     const std::string& place);

} // namespace pinncheck::report
