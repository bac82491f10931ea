#include "report/field_maps.h"

#include "plotting/csv.h"
#include "report/scales.h"
#include "report/text_table.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <span>

namespace pinncheck::report {
namespace {

using plotting::ColourMap;

/// The component that a map shows. Empty for the Euclidean length of all.
using Component = std::optional<int>;

double length_of(std::span<const double> components) {
  double length = 0;
  for (const double component : components)
    length = std::hypot(length, component);
  return length;
}

std::span<const double> components_at(const PlaneValues& plane, const PlacedColumn& placed, int pixel) {
  return {plane.values[pixel] + placed.first, static_cast<std::size_t>(placed.column.n_components())};
}

std::vector<double> pixel_values(const PlaneValues& plane, const PlacedColumn& placed, Component component) {
  std::vector<double> values(plane.raster.size());
  for (int pixel = 0; pixel < count(values); ++pixel) {
    const std::span<const double> components = components_at(plane, placed, pixel);
    values[pixel] = component ? components[*component] : length_of(components);
  }
  return values;
}

/// The least and the largest of those that are finite. Both are zero if none is.
Interval finite_range(const std::vector<double>& values) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const double value : values)
    if (std::isfinite(value)) {
      low = std::min(low, value);
      high = std::max(high, value);
    }
  return low <= high ? Interval(low, high) : Interval(0.0);
}

/// A scale of the size 1 stands in for one that is empty, or too small for its ticks to be computed.
double scale_or_one(double size) {
  constexpr double least_size = 1e-280;
  return size > least_size ? size : 1;
}

/// The range of all columns of a field that are no errors or residuals.
Interval shared_range(const PlaneValues& plane, const std::vector<PlacedColumn>& field, Component component) {
  // The scale spans at least this fraction of the field's size, which is some hundred roundings in single
  // precision. Otherwise the rounding in a constant field, or in a component that vanishes, would look like a
  // feature.
  constexpr double min_relative_span = 1e-5;
  std::vector<double> ends;
  double size = 0;
  for (const PlacedColumn& placed : field) {
    if (placed.column.is_deviation())
      continue;
    const Interval range = finite_range(pixel_values(plane, placed, component));
    append(ends, {range.lower, range.upper});
    for (int pixel = 0; pixel < plane.raster.size(); pixel += plane.raster.stride)
      if (const double length = length_of(components_at(plane, placed, pixel)); std::isfinite(length))
        size = std::max(size, length);
  }
  const auto [low, high] = std::ranges::minmax(ends);
  return {low, low + scale_or_one(std::max(high - low, min_relative_span * size))};
}

void set_scale_of_deviation(ColourMap& map, const Column& column, bool has_sign) {
  const std::optional<Interval> decades = logarithmic_range(map.values);
  const std::string label = label_of("", column, decades || !has_sign);
  if (decades) {
    std::ranges::transform(map.values, map.values.begin(), [](double value) { return std::abs(value); });
    map.colour_bar = {label, decades->lower, decades->upper, true};
    return;
  }
  const Interval range = finite_range(map.values);
  const double size = scale_or_one(std::max(-range.lower, range.upper));
  map.colour_bar = {label, has_sign ? -size : 0, size};
  map.scale = has_sign ? plotting::ColourScale::diverging : plotting::ColourScale::sequential;
}

/// Of the components within the plane. A vector of the length `longest` gets a whole arrow.
std::vector<plotting::Arrow> arrows_of(const PlaneValues& plane, const PlacedColumn& placed, double longest) {
  const RasterAxis& horizontal = plane.raster.horizontal;
  const RasterAxis& vertical = plane.raster.vertical;
  const int spacing = std::min(std::max(horizontal.n_pixels, vertical.n_pixels), plotting::print_pixels) /
                      plotting::arrows_along_edge;
  const auto first_of = [&](const RasterAxis& edge) { return (edge.n_pixels % spacing + spacing) / 2; };
  std::vector<plotting::Arrow> arrows;
  for (int row = first_of(vertical); row < vertical.n_pixels; row += spacing)
    for (int column = first_of(horizontal); column < horizontal.n_pixels; column += spacing) {
      const std::span<const double> vector = components_at(plane, placed, row * horizontal.n_pixels + column);
      if (std::isfinite(length_of(vector)))
        arrows.push_back({{horizontal.at(column), vertical.at(row)},
                          {vector[horizontal.axis] / longest, vector[vertical.axis] / longest}});
    }
  return arrows;
}

/// A row for each point of a grid, with the horizontal coordinate running fastest. A point outside the domain
/// has empty cells. A length has its components beside it, and an error keeps its sign.
std::string table_of(const PlaneValues& plane, const PlacedColumn& placed, Component component) {
  using plotting::csv_number;
  // A network in single precision has no more digits.
  constexpr int value_digits = 7;
  const auto coordinate_cell = [](const RasterAxis& edge, int pixel) {
    return csv_number(edge.at(pixel), digits_for(edge.at(pixel), edge.to - edge.from, value_digits));
  };
  const Raster& raster = plane.raster;
  const Column& column = placed.column;
  const int first = component.value_or(0);
  const int end = component ? first + 1 : column.n_components();
  const std::string suffix = column.kind.empty() ? "" : "_" + column.kind;
  std::vector<std::string> heading{plotting::csv_text(raster.horizontal.name),
                                   plotting::csv_text(raster.vertical.name)};
  if (!component)
    heading.push_back(plotting::csv_text("|" + column.field + "|" + suffix));
  for (int c = first; c < end; ++c)
    heading.push_back(plotting::csv_text(column.name_of_component(c) + suffix));

  std::vector<std::string> abscissas;
  for (int i = 0; i < raster.horizontal.n_pixels; i += raster.stride)
    abscissas.push_back(coordinate_cell(raster.horizontal, i) + ",");
  std::string csv = plotting::csv_row(heading);
  for (int row = 0; row < raster.vertical.n_pixels; row += raster.stride) {
    const std::string ordinate = coordinate_cell(raster.vertical, row);
    for (int i = 0; i < count(abscissas); ++i) {
      const std::span<const double> components =
          components_at(plane, placed, row * raster.horizontal.n_pixels + i * raster.stride);
      csv.append(abscissas[i]).append(ordinate);
      if (!component)
        csv.append(",").append(csv_number(length_of(components), value_digits));
      for (int c = first; c < end; ++c)
        csv.append(",").append(csv_number(components[c], value_digits));
      csv += '\n';
    }
  }
  return csv;
}

ColourMap map_of(const PlaneValues& plane, const PlacedColumn& placed, Component component,
                 const Interval& range_of_field) {
  const Raster& raster = plane.raster;
  const Column& column = placed.column;
  const std::string name = component ? column.name_of_component(*component) : "|" + column.field + "|";
  const bool is_length_of_deviation = !component && column.is_deviation();
  ColourMap map{.title = is_length_of_deviation ? title_of(column.field, "|" + column.kind + "|", plane.place)
                                                : title_of(name, column.kind, plane.place),
                .horizontal = {raster.horizontal.name, raster.horizontal.from, raster.horizontal.to},
                .vertical = {raster.vertical.name, raster.vertical.from, raster.vertical.to},
                .n_columns = raster.horizontal.n_pixels,
                .values = pixel_values(plane, placed, component),
                .colour_bar = {label_of(name, column, false), range_of_field.lower, range_of_field.upper},
                .outline = plane.outline};
  if (column.is_deviation())
    set_scale_of_deviation(map, column, component.has_value());
  if (column.worst && (*column.worst)[raster.normal_axis()] == raster.through[raster.normal_axis()])
    map.marked_point = {(*column.worst)[raster.horizontal.axis], (*column.worst)[raster.vertical.axis]};
  if (!component && column.is_vector(plane.dim) && !map.colour_bar.is_logarithmic)
    map.arrows = arrows_of(plane, placed, map.colour_bar.high);
  return map;
}

std::vector<Component> views_of(const PlaneValues& plane, const std::vector<PlacedColumn>& field) {
  const Column& column = field[0].column;
  if (plane.dim == 3 && (column.is_vector(3) || column.is_matrix(3)))
    return {std::nullopt};
  std::vector<Component> views;
  if (plane.dim == 2 && column.is_vector(2))
    views.emplace_back();
  for (const int component : components_to_show(field, plane.values, plane.dim))
    views.emplace_back(component);
  return views;
}

} // namespace

std::vector<plotting::Figure> maps_of(const PlaneValues& plane) {
  std::vector<plotting::Figure> figures;
  for (const std::vector<PlacedColumn>& field : by_field(plane.columns))
    for (const Component component : views_of(plane, field)) {
      const Column& column = field[0].column;
      const std::string group =
          group_of(field, component ? column.name_of_component(*component) : column.field, plane.place);
      const Interval range = shared_range(plane, field, component);
      const int first = count(figures);
      figures.resize(first + field.size());
      parallel::for_each(count(field), [&](int k) {
        const ColourMap map = map_of(plane, field[k], component, range);
        figures[first + k] = {group, map.title, plotting::to_svg(map), table_of(plane, field[k], component),
                              map.n_columns > plotting::print_pixels};
      });
    }
  return figures;
}

} // namespace pinncheck::report
