#include "report/pictures.h"

#include "mesh/locate.h"
#include "problem/enclose.h"
#include "report/column_images.h"
#include "report/plot.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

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

/// In 1D: the plot of an image's one row.
Figure curve_of(const std::string& group, const Raster& raster, const RasterImage& image) {
  Series series{.label = "", .style = Series::Style::line};
  for (int pixel = 0; pixel < raster.width; ++pixel)
    series.points.emplace_back(raster.point_of(pixel)[0], image.values[pixel]);
  Plot plot{
      .title = image.title, .x_label = raster.axis_names[0], .is_logarithmic = false, .series = {series}};
  if (image.marked_point)
    plot.mark = (*image.marked_point)[0];
  return to_figure(group, plot);
}

/// Collective. In 1D and 2D: one group of figures for each component of each field, or one for all if each
/// has a single figure.
std::vector<Figure> whole_domain_pictures(const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing,
                                          const problem::IntervalPoint& bounding_box,
                                          const std::vector<Polyline>& outline) {
  const int dim = coarse_mesh.dim();
  const RasterValues sampled =
      evaluate_on(with_pixels({.bounding_box = bounding_box, .axis_names = drawing.axis_names}, dim),
                  coarse_mesh, drawing);
  const std::vector<Column> fields = fields_of(drawing.columns);
  const bool has_one_kind = fields.size() == drawing.columns.size();
  std::vector<Figure> figures;
  for (const Column& column : fields)
    for (int component = 0; component < column.n_components(dim); ++component) {
      const std::string name = column.name_of_component(component);
      const std::string group = has_one_kind ? "Fields" : name;
      const std::vector<RasterImage> images =
          images_of(sampled, drawing.columns, column.field, component, dim);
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
  for (const Column& column : fields_of(drawing.columns)) {
    const Point through = slicing_point(coarse_mesh, drawing, column.field, bounding_box);
    const Component component = column.is_real_scalar() ? Component(0) : Component();
    for (const int normal_axis : {2, 1, 0}) {
      const Raster plane{.bounding_box = bounding_box,
                         .horizontal_axis = normal_axis == 0 ? 1 : 0,
                         .vertical_axis = normal_axis == 2 ? 1 : 2,
                         .through = through,
                         .axis_names = drawing.axis_names};
      const RasterValues sampled = evaluate_on(with_pixels(plane, 3), coarse_mesh, drawing);
      const std::string group = fmt::format("{} on the plane {} = {:.3g}", column.field,
                                            drawing.axis_names.at(normal_axis), through[normal_axis]);
      for (const RasterImage& image : images_of(sampled, drawing.columns, column.field, component, 3))
        figures.push_back(colour_map(group, sampled.raster, image, {}));
    }
  }
  return figures;
}

} // namespace

std::array<Interval, 3> bounding_box_of(const mesh::CoarseMesh& coarse_mesh) {
  std::vector<Point> all_points;
  for (const Polyline& face : boundary_points(coarse_mesh))
    append(all_points, face);
  return problem::bounding_box(all_points);
}

std::vector<Figure> pictures_of(const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing) {
  const problem::IntervalPoint bounding_box = bounding_box_of(coarse_mesh);
  if (coarse_mesh.dim() == 3)
    return slice_pictures(coarse_mesh, drawing, bounding_box);
  return whole_domain_pictures(coarse_mesh, drawing, bounding_box, boundary_points(coarse_mesh));
}

} // namespace pinncheck::report
