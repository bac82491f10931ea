#include "report/pictures.h"

#include "mesh/locate.h"
#include "problem/enclose.h"
#include "report/colour_map.h"
#include "report/plot.h"
#include "report/raster_values.h"
#include "report/text_table.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

#include <span>

namespace pinncheck::report {
namespace {

/// The pixels along the longer edge of a raster, in 1D, 2D and 3D. In 2D that is about one for each pixel of
/// the figure. The three slices in 3D get fewer, to save time.
constexpr std::array<int, 3> max_pixels{600, 260, 110};
/// Along the shorter edge. A thin domain is stretched to this, so that something can be seen.
constexpr int min_pixels = 24;

/// Points on each coarse face of the boundary, periodic ones included. In 2D they are the domain's outline.
std::vector<Polyline> boundary_points(const mesh::CoarseMesh& coarse_mesh) {
  // Along each edge. A coarse face is a short arc, which four chords follow well enough for the eye.
  constexpr int points_if_curved = 5;
  std::vector<Polyline> faces;
  for (const mesh::Subface& face : mesh::all_coarse_faces(coarse_mesh)) {
    const int input_face = mesh::input_face_of(coarse_mesh, face);
    if (input_face == mesh::no_input_face || coarse_mesh.input.faces[input_face].cells.size() != 1)
      continue;
    const bool is_curved = coarse_mesh.cells[face.cell.coarse_cell].mapping.degree > 1;
    faces.push_back(mesh::mapped_quadrature(coarse_mesh, face, uniform(is_curved ? points_if_curved : 2)).x);
  }
  return faces;
}

/// `raster` with its width and height.
Raster with_pixels(Raster raster, int dim) {
  const double horizontal_extent = raster.extent(raster.horizontal_axis);
  const double vertical_extent = raster.extent(raster.vertical_axis);
  const double pixels_per_length = max_pixels.at(dim - 1) / std::max(horizontal_extent, vertical_extent);
  raster.width = std::max(min_pixels, static_cast<int>(pixels_per_length * horizontal_extent));
  raster.height = dim == 1 ? 1 : std::max(min_pixels, static_cast<int>(pixels_per_length * vertical_extent));
  return raster;
}

/// Whether a column is one that should be zero.
bool is_deviation(const Column& column) {
  return column.kind == "error" || column.kind == "residual";
}

/// The component of a field that a picture shows; 0 for a scalar. Empty for the length of a vector in 3D.
using Component = std::optional<int>;

std::string title_of(const Column& column, Component component) {
  std::string title = one_line(column.field);
  if (column.is_vector)
    title = component ? fmt::format("{}[{}]", title, *component) : "|" + title + "|";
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
    const double value =
        component ? components[*component] : std::hypot(components[0], components[1], components[2]);
    image.values.push_back(value);
    if (std::isfinite(value))
      widen_scale(image, value, column, components);
  }
  return image;
}

/// One image for each column of a field. Those that are no deviations share one scale.
std::vector<RasterImage> images_of(const RasterValues& sampled, const Drawing& drawing,
                                   const std::string& field, Component component, int dim) {
  std::vector<RasterImage> images;
  std::vector<int> sharing_scale;
  int first = 0;
  for (const Column& column : drawing.columns) {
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

/// In 1D: the plot of an image's one row.
Figure curve_of(const std::string& group, const Raster& raster, const RasterImage& image) {
  Series series{.label = "", .style = Series::Style::line};
  for (int pixel = 0; pixel < raster.width; ++pixel)
    series.points.emplace_back(raster.point_of(pixel)[0], image.values[pixel]);
  Plot plot{.title = image.title, .x_label = "x", .is_logarithmic = false, .series = {series}};
  if (image.marked_point)
    plot.mark = (*image.marked_point)[0];
  return to_figure(group, plot);
}

/// One column for each field: those of the first kind.
std::vector<Column> fields_of(const Drawing& drawing) {
  std::vector<Column> fields;
  std::ranges::copy_if(drawing.columns, std::back_inserter(fields),
                       [&](const Column& column) { return column.kind == drawing.columns[0].kind; });
  return fields;
}

/// Collective. In 1D and 2D: one group of figures for each component of each field, or one for all if each
/// has a single figure.
std::vector<Figure> whole_domain_pictures(const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing,
                                          const problem::IntervalPoint& bounding_box,
                                          const std::vector<Polyline>& outline) {
  const int dim = coarse_mesh.dim();
  const RasterValues sampled =
      evaluate_on(with_pixels({.bounding_box = bounding_box}, dim), coarse_mesh, drawing);
  const std::vector<Column> fields = fields_of(drawing);
  const bool has_one_kind = fields.size() == drawing.columns.size();
  std::vector<Figure> figures;
  for (const Column& column : fields)
    for (int component = 0; component < column.n_components(dim); ++component) {
      const std::string name =
          column.is_vector ? fmt::format("{}[{}]", column.field, component) : column.field;
      const std::string group = has_one_kind ? "Fields" : name;
      const std::vector<RasterImage> images = images_of(sampled, drawing, column.field, component, dim);
      const int first = count(figures);
      figures.resize(first + images.size());
      parallel::for_each(count(images), [&](int k) {
        figures[first + k] = dim == 1 ? curve_of(group, sampled.raster, images[k])
                                      : colour_map(group, sampled.raster, images[k], outline);
      });
    }
  return figures;
}

/// The first point that a field's columns mark. Failing that, the middle of the bounding box, or if that is
/// outside the domain, the middle of the first coarse cell.
Point slicing_point(const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing, const std::string& field,
                    const problem::IntervalPoint& bounding_box) {
  for (const Column& column : drawing.columns)
    if (column.field == field && column.worst)
      return *column.worst;
  const Point middle(bounding_box[0].middle(), bounding_box[1].middle(), bounding_box[2].middle());
  if (mesh::locate(coarse_mesh, {middle})[0])
    return middle;
  return mesh::mapped_quadrature(coarse_mesh, mesh::Subcell{0}, gauss(1)).x[0];
}

/// Collective. In 3D: for each field, one group of figures on each of three planes through one point.
std::vector<Figure> slice_pictures(const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing,
                                   const problem::IntervalPoint& bounding_box) {
  std::vector<Figure> figures;
  for (const Column& column : fields_of(drawing)) {
    const Point through = slicing_point(coarse_mesh, drawing, column.field, bounding_box);
    const Component component = column.is_vector ? Component() : Component(0);
    for (const int normal_axis : {2, 1, 0}) {
      const Raster plane{.bounding_box = bounding_box,
                         .horizontal_axis = normal_axis == 0 ? 1 : 0,
                         .vertical_axis = normal_axis == 2 ? 1 : 2,
                         .through = through};
      const RasterValues sampled = evaluate_on(with_pixels(plane, 3), coarse_mesh, drawing);
      const std::string group =
          fmt::format("{} on the plane {} = {:.3g}", column.field, "xyz"[normal_axis], through[normal_axis]);
      for (const RasterImage& image : images_of(sampled, drawing, column.field, component, 3))
        figures.push_back(colour_map(group, sampled.raster, image, {}));
    }
  }
  return figures;
}

} // namespace

std::vector<Figure> pictures_of(const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing) {
  const std::vector<Polyline> boundary = boundary_points(coarse_mesh);
  std::vector<Point> all_points;
  for (const Polyline& face : boundary)
    append(all_points, face);
  const problem::IntervalPoint bounding_box = problem::bounding_box(all_points);
  if (coarse_mesh.dim() == 3)
    return slice_pictures(coarse_mesh, drawing, bounding_box);
  return whole_domain_pictures(coarse_mesh, drawing, bounding_box, boundary);
}

} // namespace pinncheck::report
