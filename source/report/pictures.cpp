#include "report/pictures.h"

#include "measure/point_values.h"
#include "problem/enclose.h"
#include "report/colours.h"
#include "report/plot.h"
#include "report/text_table.h"
#include "support/containers.h"
#include <fmt/format.h>
#include <utility>

namespace pinncheck::report {
namespace {

/// A grid of pixels in a plane through the domain, row by row from the top.
struct View {
  problem::IntervalPoint box;
  std::array<int, 2> axes;
  Point through;
  int width = 1;
  int height = 1;
  /// For each pixel its row in `values`, or -1 outside the domain.
  std::vector<int> rows = {};
  Table values = {};

  [[nodiscard]] double extent(int k) const { return box[axes[k]].upper - box[axes[k]].lower; }

  [[nodiscard]] Point centre(int pixel) const {
    Point x = through;
    const int row = pixel / width;
    x[axes[0]] = box[axes[0]].lower +
                 extent(0) * (height == 1 ? pixel / (width - 1.0) : (pixel % width + 0.5) / width);
    x[axes[1]] = box[axes[1]].upper - extent(1) * (row + 0.5) / height;
    return x;
  }
};

std::vector<std::vector<Point>> outline_of(const mesh::CoarseMesh& coarse_mesh) {
  std::vector<std::vector<Point>> pieces;
  for (const mesh::Subface& side : mesh::all_coarse_faces(coarse_mesh))
    if (const int face = mesh::input_face_of(coarse_mesh, side);
        face >= 0 && coarse_mesh.input.faces[face].cells.size() == 1)
      pieces.push_back(
          mesh::mapped_quadrature(
              coarse_mesh, side, uniform(coarse_mesh.cells[side.cell.coarse_cell].mapping.degree > 1 ? 5 : 2))
              .x);
  return pieces;
}

View look(const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing, View view) {
  const double pixels = (coarse_mesh.dim() == 1   ? 600
                         : coarse_mesh.dim() == 2 ? 260
                                                  : 110) /
                        std::max(view.extent(0), view.extent(1));
  view.width = std::max(24, static_cast<int>(pixels * view.extent(0)));
  view.height = coarse_mesh.dim() == 1 ? 1 : std::max(24, static_cast<int>(pixels * view.extent(1)));
  std::vector<Point> centres;
  for (int pixel = 0; pixel < view.width * view.height; ++pixel)
    centres.push_back(view.centre(pixel));
  std::vector<mesh::Location> places;
  for (const std::optional<mesh::Location>& place : mesh::locate(coarse_mesh, centres)) {
    view.rows.push_back(place ? count(places) : -1);
    if (place)
      places.push_back(*place);
  }
  int rows = 0;
  for (const Column& column : drawing.columns)
    rows += column.is_vector ? coarse_mesh.dim() : 1;
  view.values = measure::values_at(
      coarse_mesh, drawing.active_cells,
      [&](const mesh::MappedPoints& at, int) {
        return Jets{at.dim, 0, drawing.values(at)};
      },
      rows, places);
  return view;
}

/// One picture's numbers, NaN outside the domain.
struct Layer {
  std::string title;
  std::optional<Point> worst;
  bool is_deviation = false;
  bool diverges = false;
  std::vector<double> values = {};
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
};

/// `component` is -1 for the length of a vector.
std::vector<Layer> layers_of(const View& view, const Drawing& drawing, const std::string& field,
                             int component, int dim) {
  std::vector<Layer> layers;
  int end = 0;
  for (const Column& column : drawing.columns) {
    const int first = std::exchange(end, end + (column.is_vector ? dim : 1));
    if (column.field != field)
      continue;
    const bool is_deviation = column.kind == "error" || column.kind == "residual";
    const std::string name = one_line(field);
    Layer& layer = layers.emplace_back(Layer{(!column.is_vector ? name
                                              : component < 0   ? "|" + name + "|"
                                                                : fmt::format("{}[{}]", name, component)) +
                                                 (column.kind.empty() ? "" : ", " + column.kind),
                                             column.worst, is_deviation, is_deviation && component >= 0});
    for (const int row : view.rows) {
      const double* own = view.values[std::max(row, 0)] + first;
      const double value = layer.values.emplace_back(row < 0         ? NAN
                                                     : component < 0 ? std::hypot(own[0], own[1], own[2])
                                                                     : own[component]);
      if (!std::isfinite(value))
        continue;
      layer.low = std::min(layer.low, layer.diverges ? -std::abs(value) : is_deviation ? 0 : value);
      layer.high = std::max(layer.high, layer.diverges ? std::abs(value) : value);
      // Rounding in one component should not look like a feature.
      for (int k = 0; k < end - first && !is_deviation; ++k)
        layer.high = std::max(layer.high, layer.low + 1e-6 * std::abs(own[k]));
    }
  }
  for (Layer& layer : layers)
    for (const Layer& other : layers)
      if (!layer.is_deviation && !other.is_deviation)
        std::tie(layer.low, layer.high) =
            std::pair{std::min(layer.low, other.low), std::max(layer.high, other.high)};
  return layers;
}

Figure curve_of(const std::string& group, const View& view, const Layer& layer) {
  Plot plot{layer.title, "x", false, {{"", Series::Style::line}}};
  for (int pixel = 0; pixel < view.width; ++pixel)
    plot.series[0].points.emplace_back(view.centre(pixel)[0], layer.values[pixel]);
  if (layer.worst)
    plot.mark = (*layer.worst)[0];
  return to_figure(group, plot);
}

std::string image(double x, double y, double width, double height, const std::vector<Colour>& pixels,
                  int columns) {
  return fmt::format(
      R"(<image x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" preserveAspectRatio="none" href="data:image/png;base64,{}"/>)",
      x, y, width, height, base64(to_png(pixels, columns)));
}

std::string colour_bar(const Layer& layer, double left, double top, double width) {
  std::vector<Colour> ramp;
  for (int k = 0; k < 128; ++k)
    ramp.push_back(colour_at(k / 127.0, layer.diverges));
  const auto label = [](double value) {
    return std::isfinite(value) ? fmt::format("{:.3g}", value + 0.0) : "-";
  };
  return image(left, top, width, 10, ramp, count(ramp)) +
         svg_text(left, top + 24, label(layer.low), "start") +
         svg_text(left + width / 2, top + 24, label((layer.low + layer.high) / 2)) +
         svg_text(left + width, top + 24, label(layer.high), "end");
}

Figure map_of(const std::string& group, const View& view, const Layer& layer,
              const std::vector<std::vector<Point>>& outline) {
  constexpr double side = 250;
  constexpr double top = 30;
  const double scale = side / std::max(view.width, view.height);
  const double width = scale * view.width;
  const double height = scale * view.height;
  const double left = 50 + (side - width) / 2;
  const auto pixel_x = [&](const Point& x) {
    return left + width * (x[view.axes[0]] - view.box[view.axes[0]].lower) / view.extent(0);
  };
  const auto pixel_y = [&](const Point& x) {
    return top + height * (view.box[view.axes[1]].upper - x[view.axes[1]]) / view.extent(1);
  };
  std::vector<Colour> pixels;
  for (const double value : layer.values)
    pixels.push_back(
        std::isfinite(value)
            ? colour_at(layer.high > layer.low ? (value - layer.low) / (layer.high - layer.low) : 0.5,
                        layer.diverges)
            : Colour{});
  std::string path;
  for (const std::vector<Point>& piece : outline)
    for (const Point& x : piece)
      path += fmt::format("{}{:.1f} {:.1f}", &x == piece.data() ? 'M' : 'L', pixel_x(x), pixel_y(x));
  std::string body =
      image(left, top, width, height, pixels, view.width) +
      fmt::format(R"(<path d="{}" fill="none" stroke="#333" stroke-width="1.2" stroke-linecap="round"/>)",
                  path);
  const int depth = 3 - view.axes[0] - view.axes[1];
  if (layer.worst && (*layer.worst)[depth] == view.through[depth])
    for (const char* stroke : {R"("white" stroke-width="4")", R"("black" stroke-width="1.6")"})
      body += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="7" fill="none" stroke={}/>)",
                          pixel_x(*layer.worst), pixel_y(*layer.worst), stroke);
  const auto end = [&](int k, double Interval::*which) {
    const double x = view.box[view.axes[k]].*which;
    return fmt::format("{:.3g}", std::abs(x) < 1e-9 * view.extent(k) ? 0 : x);
  };
  const auto name = [&](int k) { return std::string(1, static_cast<char>('x' + view.axes[k])); };
  const double bottom = top + height;
  body += svg_text(left, bottom + 17, end(0, &Interval::lower)) +
          svg_text(left + width, bottom + 17, end(0, &Interval::upper)) +
          svg_text(left - 8, bottom, end(1, &Interval::lower), "end") +
          svg_text(left - 8, top + 8, end(1, &Interval::upper), "end");
  body += (width > 70 ? svg_text(left + width / 2, bottom + 17, name(0)) : "") +
          (height > 50 ? svg_text(left - 8, top + height / 2 + 4, name(1), "end") : "");
  return {group, layer.title,
          svg_document(320, static_cast<int>(bottom) + 60, layer.title,
                       body + colour_bar(layer, 50, bottom + 28, side))};
}

/// The first point that a field's columns mark, or else the middle of a cell near that of the domain.
Point slicing_point(const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing, const std::string& field,
                    const problem::IntervalPoint& box) {
  for (const Column& column : drawing.columns)
    if (column.field == field && column.worst)
      return *column.worst;
  const Point middle(box[0].middle(), box[1].middle(), box[2].middle());
  return mesh::locate(coarse_mesh, {middle})[0] ? middle
                                                : mesh::mapped_quadrature(coarse_mesh, {}, gauss(1)).x[0];
}

} // namespace

std::vector<Figure> pictures_of(const mesh::CoarseMesh& coarse_mesh, const Drawing& drawing) {
  const int dim = coarse_mesh.dim();
  std::vector<std::vector<Point>> outline = outline_of(coarse_mesh);
  std::vector<Point> rim;
  for (const std::vector<Point>& piece : outline)
    append(rim, piece);
  const problem::IntervalPoint box = problem::bounding_box(rim);
  if (dim == 3)
    outline.clear();
  const View plane = dim < 3 ? look(coarse_mesh, drawing, {box, {0, 1}, {}}) : View{};
  std::vector<Figure> figures;
  for (const Column& column : drawing.columns) {
    if (column.kind != drawing.columns[0].kind)
      break;
    for (int k = 0; k < (dim == 3 || column.is_vector ? dim : 1); ++k) {
      const View view = dim < 3 ? plane
                                : look(coarse_mesh, drawing,
                                       {box,
                                        {k == 2 ? 1 : 0, k == 0 ? 1 : 2},
                                        slicing_point(coarse_mesh, drawing, column.field, box)});
      const std::string group = dim == 3 ? fmt::format("{} on the plane {} = {:.3g}", column.field,
                                                       static_cast<char>('z' - k), view.through[2 - k])
                                : drawing.columns.back().kind == column.kind ? "Fields"
                                : column.is_vector ? fmt::format("{}[{}]", column.field, k)
                                                   : column.field;
      for (const Layer& layer : layers_of(view, drawing, column.field,
                                          dim < 3            ? k
                                          : column.is_vector ? -1
                                                             : 0,
                                          dim))
        figures.push_back(dim == 1 ? curve_of(group, view, layer) : map_of(group, view, layer, outline));
    }
  }
  return figures;
}

} // namespace pinncheck::report
