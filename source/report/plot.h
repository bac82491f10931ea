#pragma once

#include "report/figure.h"
#include <optional>
#include <vector>

namespace pinncheck::report {

struct Series {
  enum class Style { line, dashed, marked, dots };

  std::string label;
  Style style = Style::marked;
  /// A point that is not finite, or not positive on a logarithmic axis, leaves a gap.
  std::vector<std::pair<double, double>> points = {};
};

struct Plot {
  std::string title;
  std::string x_label;
  /// Of both axes.
  bool is_logarithmic = true;
  std::vector<Series> series = {};
  /// An x to draw a dotted line at.
  std::optional<double> mark = {};
};

Figure to_figure(const std::string& group, const Plot& plot);

} // namespace pinncheck::report
