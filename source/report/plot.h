#pragma once

#include "report/figure.h"

#include <optional>
#include <vector>

/// Plots of y against x, drawn as SVG.
namespace pinncheck::report {

/// One curve of a plot.
struct Series {
  enum class Style {
    line,
    dashed,
    /// A line with a dot at each point.
    marked,
    /// Dots without a line.
    dots
  };

  /// Its entry in the legend. It has none if this is empty.
  std::string label;
  Style style = Style::marked;
  /// (x, y), in the order in which they are joined. A point that is not finite, or not positive in a
  /// logarithmic plot, leaves a gap.
  std::vector<std::pair<double, double>> points = {};
};

struct Plot {
  /// It also says what y is: that axis has no label.
  std::string title;
  std::string x_label;
  /// Of both axes.
  bool is_logarithmic = true;
  std::vector<Series> series = {};
  /// An x at which to draw a dotted vertical line.
  std::optional<double> mark = {};
  /// It leaves `is_logarithmic` to y alone.
  bool has_linear_x = false;
  /// Whether a unit is equally long on both axes, which must be linear.
  bool has_equal_scales = false;
};

/// Draws the plot, with axes that hold all its points and a legend below. `group` is that of the figure.
Figure to_figure(const std::string& group, const Plot& plot);

} // namespace pinncheck::report
