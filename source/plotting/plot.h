#pragma once

#include "plotting/figure.h"

#include <optional>
#include <vector>

/// Plots of y against x, drawn as SVG.
namespace pinncheck::plotting {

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
  /// (x, y), in the order in which they are joined. A point that is not finite, or not positive on a
  /// logarithmic axis, leaves a gap.
  std::vector<std::pair<double, double>> points = {};
  /// None, or a standard deviation for each point. A bar reaches that far above and below it.
  std::vector<double> deviations = {};
};

enum class Scale {
  linear,
  logarithmic,
  /// Logarithmic if all values are positive and span more than a decade.
  automatic,
  /// Logarithmic if they are spaced more evenly on that scale, as those of a logarithmic sweep are.
  by_spacing
};

/// So many series get different colours.
constexpr int max_series = 8;

struct Plot {
  std::string title;
  std::string x_label;
  std::string y_label;
  Scale x_scale = Scale::logarithmic;
  Scale y_scale = Scale::logarithmic;
  std::vector<Series> series = {};
  /// An x at which to draw a dotted vertical line.
  std::optional<double> mark = {};
  /// Whether a unit is equally long on both axes, which must be linear.
  bool has_equal_scales = false;
};

/// Draws the plot, with axes that hold all its points and a legend below. `group` is that of the figure.
///
/// Its table has a column for each series if they all have the same x. Otherwise they follow each other, and
/// the first column names them.
Figure to_figure(const std::string& group, const Plot& plot);

} // namespace pinncheck::plotting
