#include "report/colour_map.h"

#include "support/assertions.h"
#include "support/containers.h"

#include <fmt/format.h>

// The numbers in this file set the look alone, and are a matter of taste. Lengths are in SVG's pixels, for a
// font of 12.
namespace pinncheck::report {
namespace {

constexpr int map_width = 320;
/// The image's longer edge has this length, and so has the colour bar.
constexpr double full_length = 250;
/// Room for the labels of the vertical axis, and for the title.
constexpr double left_margin = 50;
constexpr double top_margin = 30;
/// From the image's lower edge to the colour bar, and to the figure's lower edge.
constexpr double colour_bar_offset = 28;
constexpr int bottom_margin = 60;

struct Rectangle {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;

  [[nodiscard]] double right() const { return left + width; }
  [[nodiscard]] double bottom() const { return top + height; }
};

/// Where in the figure the raster lies: as large as fits, and centred above the colour bar.
Rectangle frame_of(const Raster& raster) {
  const double scale = full_length / std::max(raster.width, raster.height);
  const double width = scale * raster.width;
  return {.left = left_margin + (full_length - width) / 2,
          .top = top_margin,
          .width = width,
          .height = scale * raster.height};
}

/// Where in the figure a point of space lies, projected on the raster's plane.
double figure_x(const Raster& raster, const Rectangle& frame, const Point& x) {
  const int axis = raster.horizontal_axis;
  return frame.left + frame.width * (x[axis] - raster.bounding_box[axis].lower) / raster.extent(axis);
}
double figure_y(const Raster& raster, const Rectangle& frame, const Point& x) {
  const int axis = raster.vertical_axis;
  return frame.top + frame.height * (raster.bounding_box[axis].upper - x[axis]) / raster.extent(axis);
}

/// Rows of `columns` pixels, stretched over a rectangle.
std::string svg_image(const Rectangle& frame, const std::vector<Colour>& pixels, int columns) {
  return fmt::format(
      R"(<image x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" preserveAspectRatio="none" )"
      R"(href="data:image/png;base64,{}"/>)",
      frame.left, frame.top, frame.width, frame.height, base64(to_png(pixels, columns)));
}

/// A constant function gets the middle of the scale.
std::vector<Colour> colours_of(const RasterImage& image) {
  std::vector<Colour> pixels;
  for (const double value : image.values) {
    const double position = image.high > image.low ? (value - image.low) / (image.high - image.low) : 0.5;
    pixels.push_back(std::isfinite(value) ? colour_at(position, image.scale) : Colour{});
  }
  return pixels;
}

std::string svg_outline(const Raster& raster, const Rectangle& frame, const std::vector<Polyline>& outline) {
  std::string path;
  for (const Polyline& line : outline)
    for (int k = 0; k < count(line); ++k)
      path += fmt::format("{}{:.1f} {:.1f}", k == 0 ? 'M' : 'L', figure_x(raster, frame, line[k]),
                          figure_y(raster, frame, line[k]));
  return fmt::format(R"(<path d="{}" fill="none" stroke="#333" stroke-width="1.2" stroke-linecap="round"/>)",
                     path);
}

/// A black ring on a wider white one, which shows on any colour.
std::string svg_ring(double x, double y) {
  return fmt::format(
      R"(<circle cx="{0:.1f}" cy="{1:.1f}" r="7" fill="none" stroke="white" stroke-width="4"/>)"
      R"(<circle cx="{0:.1f}" cy="{1:.1f}" r="7" fill="none" stroke="black" stroke-width="1.6"/>)",
      x, y);
}

/// The coordinates at the ends of both axes, and the axes' names where they fit between those.
std::string svg_axis_labels(const Raster& raster, const Rectangle& frame) {
  constexpr double min_width_for_name = 70;
  constexpr double min_height_for_name = 50;
  // A coordinate below this fraction of the extent is the rounding of a zero.
  constexpr double relative_zero = 1e-9;
  const auto label = [&](int axis, double x) {
    return fmt::format("{:.3g}", std::abs(x) < relative_zero * raster.extent(axis) ? 0 : x);
  };
  const auto name = [&](int axis) { return raster.axis_names.at(axis); };
  const auto below_frame = [&](double x, const std::string& text) {
    return svg_text(x, frame.bottom() + 17, text);
  };
  const auto left_of_frame = [&](double y, const std::string& text) {
    return svg_text(frame.left - 8, y, text, TextAnchor::end);
  };
  const int horizontal = raster.horizontal_axis;
  const int vertical = raster.vertical_axis;
  std::string svg = below_frame(frame.left, label(horizontal, raster.bounding_box[horizontal].lower)) +
                    below_frame(frame.right(), label(horizontal, raster.bounding_box[horizontal].upper)) +
                    left_of_frame(frame.bottom(), label(vertical, raster.bounding_box[vertical].lower)) +
                    left_of_frame(frame.top + 8, label(vertical, raster.bounding_box[vertical].upper));
  if (frame.width > min_width_for_name)
    svg += below_frame(frame.left + frame.width / 2, name(horizontal));
  if (frame.height > min_height_for_name)
    svg += left_of_frame(frame.top + frame.height / 2 + 4, name(vertical));
  return svg;
}

/// The scale, with its values at both ends and in the middle.
std::string svg_colour_bar(const RasterImage& image, double top) {
  constexpr int n_colours = 128;
  std::vector<Colour> colours;
  for (int k = 0; k < n_colours; ++k)
    colours.push_back(colour_at(k / (n_colours - 1.0), image.scale));
  // Adding zero turns -0 into 0.
  const auto label = [](double value) {
    return std::isfinite(value) ? fmt::format("{:.3g}", value + 0.0) : "-";
  };
  const Rectangle bar{.left = left_margin, .top = top, .width = full_length, .height = 10};
  const double baseline = top + 24;
  return svg_image(bar, colours, n_colours) +
         svg_text(bar.left, baseline, label(image.low), TextAnchor::start) +
         svg_text(bar.left + bar.width / 2, baseline, label((image.low + image.high) / 2)) +
         svg_text(bar.right(), baseline, label(image.high), TextAnchor::end);
}

} // namespace

Point Raster::point_of(int pixel) const {
  const int row = pixel / width;
  const int column = pixel % width;
  const double fraction_across = height == 1 ? column / (width - 1.0) : (column + 0.5) / width;
  Point x = through;
  x[horizontal_axis] = bounding_box[horizontal_axis].lower + extent(horizontal_axis) * fraction_across;
  x[vertical_axis] = bounding_box[vertical_axis].upper - extent(vertical_axis) * (row + 0.5) / height;
  return x;
}

Figure colour_map(const std::string& group, const Raster& raster, const RasterImage& image,
                  const std::vector<Polyline>& outline) {
  PINNCHECK_ASSERT(count(image.values) == raster.width * raster.height, "{} values for {} by {} pixels",
                   image.values.size(), raster.width, raster.height);
  const Rectangle frame = frame_of(raster);
  std::string body = svg_image(frame, colours_of(image), raster.width) + svg_outline(raster, frame, outline);
  const std::optional<Point>& mark = image.marked_point;
  if (mark && (*mark)[raster.normal_axis()] == raster.through[raster.normal_axis()])
    body += svg_ring(figure_x(raster, frame, *mark), figure_y(raster, frame, *mark));
  body += svg_axis_labels(raster, frame) + svg_colour_bar(image, frame.bottom() + colour_bar_offset);
  const int height = static_cast<int>(frame.bottom()) + bottom_margin;
  return {.group = group, .title = image.title, .svg = svg_document(map_width, height, image.title, body)};
}

} // namespace pinncheck::report
