#include "report/pictures.h"

#include "report/coordinate_ranges.h"
#include "report/curves.h"
#include "report/field_maps.h"
#include "report/point_sampler.h"
#include "support/containers.h"
#include "support/progress.h"
#include "support/text.h"

namespace pinncheck::report {
namespace {

/// In 2D: points on each coarse face of the boundary, periodic ones included.
std::vector<std::vector<plotting::Pair>> outline_of(const mesh::CoarseMesh& coarse_mesh) {
  // A coarse face is a short arc, which eight chords follow well enough for print.
  constexpr int points_if_curved = 9;
  std::vector<std::vector<plotting::Pair>> faces;
  for (const mesh::Subface& face : mesh::all_coarse_faces(coarse_mesh)) {
    const int input_face = mesh::input_face_of(coarse_mesh, face);
    if (input_face == mesh::no_input_face || coarse_mesh.input.faces[input_face].cells.size() != 1)
      continue;
    const int n_points = coarse_mesh.cells[face.cell.coarse_cell].mapping.degree > 1 ? points_if_curved : 2;
    std::vector<plotting::Pair>& line = faces.emplace_back();
    for (const Point& x : mesh::mapped_quadrature(coarse_mesh, face, uniform(n_points)).x)
      line.push_back({x[0], x[1]});
  }
  return faces;
}

/// It spans the domain's bounding box. In 2D, `slice` is z = 0.
Raster raster_on(const problem::Problem& problem, const Slice& slice, int n_functions) {
  // A thin domain is stretched to this fraction of its length, so that something can be seen.
  constexpr double least_aspect_ratio = 0.15;
  // One that is flatter than this gets a figure of twice the width.
  constexpr double aspect_ratio_of_wide = 0.4;
  // 400 MB. Only dozens of modes need more, and they get fewer pixels.
  constexpr double max_numbers = 5e7;
  const mesh::BoundingBox box = mesh::domain_bounding_box(problem.coarse_mesh);
  const Point extents = box.upper - box.lower;
  const int horizontal = slice.axis == 0 ? 1 : 0;
  const int vertical = slice.axis == 2 ? 1 : 2;
  // A point costs more in 3D, and there are three planes.
  const int stride = problem.dim() == 3 ? 8 : 4;
  const bool is_wide = extents[vertical] < aspect_ratio_of_wide * extents[horizontal];
  const double most_pixels =
      (is_wide ? 2 : 1) * std::min<double>(plotting::print_pixels, std::sqrt(max_numbers / n_functions));
  const auto edge_along = [&](int axis) {
    const double ratio = extents[axis] / std::max(extents[horizontal], extents[vertical]);
    const int n_strides =
        static_cast<int>(std::lround(std::max(ratio, least_aspect_ratio) * most_pixels / stride));
    return RasterAxis{axis, problem.variables().name(axis), box.lower[axis], box.upper[axis],
                      n_strides * stride + 1};
  };
  Raster raster{.horizontal = edge_along(horizontal), .vertical = edge_along(vertical), .stride = stride};
  raster.through[slice.axis] = slice.position;
  return raster;
}

std::optional<Point> first_worst_point(const std::vector<Column>& columns) {
  for (const Column& column : columns)
    if (column.worst)
      return column.worst;
  return std::nullopt;
}

} // namespace

std::vector<plotting::Figure> pictures_of(const problem::Problem& problem, const Drawing& drawing,
                                          const Cuts& cuts) {
  std::vector<plotting::Figure> figures;
  std::vector<Line> lines;
  if (problem.dim() == 1)
    lines.push_back(line_along(problem, 0, {0}));
  else
    figures = maps_on_planes(problem, drawing, cuts.slices);
  append(lines, cuts.lines);
  for (const Line& line : lines) {
    PointSampler sampler(problem, line.points(), drawing.columns);
    sampler.take(0, drawing);
    append(figures, curves_along(line, sampler.values(), drawing.columns, problem.variables()));
  }
  return figures;
}

std::vector<plotting::Figure> maps_on_planes(const problem::Problem& problem, const Drawing& drawing,
                                             std::vector<Slice> slices, std::optional<double> time) {
  const mesh::CoarseMesh& coarse_mesh = problem.coarse_mesh;
  if (problem.dim() == 2)
    slices = {{.axis = 2, .position = 0}};
  else if (slices.empty())
    slices = slices_through_inside(coarse_mesh, first_worst_point(drawing.columns));
  const CoordinateRanges ranges(problem);
  const mesh::Locator locate = mesh::locator_of(coarse_mesh);
  std::vector<plotting::Figure> figures;
  for (const Slice& slice : slices) {
    show_progress("Drawing");
    const Raster raster = raster_on(problem, slice, n_components(drawing.columns));
    PlaneValues plane{raster, evaluate_on(raster, coarse_mesh, locate, drawing), drawing.columns,
                      problem.dim()};
    std::vector<std::string> settings;
    if (problem.dim() == 2)
      plane.outline = outline_of(coarse_mesh);
    else
      settings.push_back(ranges.setting(slice.axis, slice.position));
    if (time)
      settings.push_back(ranges.setting(problem.dim(), *time));
    plane.place = settings.empty() ? "" : "at " + joined(settings);
    append(figures, maps_of(plane));
  }
  return figures;
}

} // namespace pinncheck::report
