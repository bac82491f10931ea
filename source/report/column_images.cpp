#include "report/column_images.h"

#include "report/text_table.h"
#include "support/containers.h"

#include <fmt/format.h>

#include <span>

namespace pinncheck::report {
namespace {

/// Whether a column is one that should be zero.
bool is_deviation(const Column& column) {
  return column.kind == "error" || column.kind == "residual";
}

std::string title_of(const Column& column, Component component) {
  const std::string title =
      one_line(component ? column.name_of_component(*component) : "|" + column.field + "|");
  return column.kind.empty() ? title : title + ", " + column.kind;
}

/// Widens an image's scale to hold a finite value. `components` are all those of its column at that point.
void widen_scale(RasterImage& image, double value, const Column& column, std::span<const double> components) {
  if (image.scale == ColourScale::diverging) {
    image.high = std::max(image.high, std::abs(value));
    image.low = -image.high;
    return;
  }
  image.high = std::max(image.high, value);
  if (is_deviation(column)) {
    image.low = 0;
    return;
  }
  image.low = std::min(image.low, value);
  // The scale spans at least this fraction of the field's size, which is some ten roundings in single
  // precision. Otherwise the rounding in a constant field, or in a component that vanishes, would look like a
  // feature.
  constexpr double min_relative_span = 1e-6;
  for (const double component : components)
    image.high = std::max(image.high, image.low + min_relative_span * std::abs(component));
}

/// The image of one column, whose `n_components` start at entry `first` of each row of the values.
RasterImage image_of(const RasterValues& sampled, const Column& column, int first, int n_components,
                     Component component) {
  const bool has_sign = component.has_value();
  RasterImage image{.title = title_of(column, component),
                    .marked_point = column.worst,
                    .scale =
                        is_deviation(column) && has_sign ? ColourScale::diverging : ColourScale::sequential};
  for (int pixel = 0; pixel < sampled.values.rows(); ++pixel) {
    if (!sampled.is_in_domain[pixel]) {
      image.values.push_back(NAN);
      continue;
    }
    const std::span<const double> components(sampled.values[pixel] + first, n_components);
    const double third = n_components > 2 ? components[2] : 0;
    const double value = component ? components[*component] : std::hypot(components[0], components[1], third);
    image.values.push_back(value);
    if (std::isfinite(value))
      widen_scale(image, value, column, components);
  }
  return image;
}

} // namespace

std::vector<RasterImage> images_of(const RasterValues& sampled, const std::vector<Column>& columns,
                                   const std::string& field, Component component, int dim) {
  std::vector<RasterImage> images;
  std::vector<int> sharing_scale;
  int first = 0;
  for (const Column& column : columns) {
    if (column.field == field) {
      if (!is_deviation(column))
        sharing_scale.push_back(count(images));
      images.push_back(image_of(sampled, column, first, column.n_components(dim), component));
    }
    first += column.n_components(dim);
  }
  for (const int k : sharing_scale)
    for (const int other : sharing_scale) {
      images[k].low = std::min(images[k].low, images[other].low);
      images[k].high = std::max(images[k].high, images[other].high);
    }
  return images;
}

std::vector<Column> fields_of(const std::vector<Column>& columns) {
  std::vector<Column> fields;
  std::ranges::copy_if(columns, std::back_inserter(fields),
                       [&](const Column& column) { return column.kind == columns[0].kind; });
  return fields;
}

} // namespace pinncheck::report
