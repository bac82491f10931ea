#include "plotting/colour_map.h"

#include "support/assertions.h"
#include "support/containers.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

// The numbers in this file set the look alone, and are a matter of taste.
namespace pinncheck::plotting {
namespace {

/// That of `print_pixels` pixels. Neither the image's longer edge nor the colour bar is shorter.
constexpr double full_length = 250;

std::string svg_image(const Frame& frame, const std::vector<Shade>& pixels, int n_columns,
                      ColourScale scale) {
  return fmt::format(
      R"(<image x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" preserveAspectRatio="none" )"
      R"(xlink:href="data:image/png;base64,{}"/>)",
      frame.left, frame.top, frame.width, frame.height, base64(to_png(pixels, n_columns, scale)));
}

/// With the top row first.
std::vector<Shade> shades_of(const ColourMap& map, int n_rows) {
  std::vector<Shade> pixels;
  pixels.reserve(map.values.size());
  for (int row = n_rows - 1; row >= 0; --row)
    for (int column = 0; column < map.n_columns; ++column) {
      const double value = map.values[row * map.n_columns + column];
      pixels.push_back(std::isfinite(value)
                           ? shade_at(map.colour_bar.fraction(std::max(value, map.colour_bar.low)))
                           : transparent);
    }
  return pixels;
}

std::string svg_outline(const ColourMap& map, const Axes& axes) {
  std::string path;
  for (const std::vector<Pair>& line : map.outline)
    for (int k = 0; k < count(line); ++k) {
      const Pixel pixel = axes.pixel_of(line[k][0], line[k][1]);
      path += fmt::format("{}{:.2f} {:.2f}", k == 0 ? 'M' : 'L', pixel.x, pixel.y);
    }
  if (path.empty())
    return "";
  return fmt::format(R"(<path d="{}" fill="none" stroke="#222" stroke-width="0.8" stroke-linecap="round"/>)",
                     path);
}

/// A black line on a wider white one, which shows on any colour. `shape` is an element up to its colours.
std::string svg_with_halo(const std::string& shape, double width) {
  return fmt::format(R"({0} fill="none" stroke="white" stroke-width="{1:.1f}" stroke-linecap="round"/>)"
                     R"({0} fill="none" stroke="black" stroke-width="{2:.1f}" stroke-linecap="round"/>)",
                     shape, 2.2 * width, width);
}

/// Each is centred on its point. If the axes have different scales, it is turned as a tangent would be.
std::string svg_arrows(const ColourMap& map, const Axes& axes) {
  constexpr double longest = 0.9 * full_length / arrows_along_edge;
  constexpr double shortest = 1;
  // The barbs go back and aside by these fractions of the length.
  constexpr double barb_back = 0.3;
  constexpr double barb_aside = 0.17;
  std::string path;
  for (const auto& [at, vector] : map.arrows) {
    const double length = longest * std::hypot(vector[0], vector[1]);
    if (!(length >= shortest))
      continue;
    const double angle =
        std::atan2(-vector[1] * axes.frame.height / (map.vertical.high - map.vertical.low),
                   vector[0] * axes.frame.width / (map.horizontal.high - map.horizontal.low));
    const double dx = length * std::cos(angle);
    const double dy = length * std::sin(angle);
    const Pixel centre = axes.pixel_of(at[0], at[1]);
    const Pixel tip{centre.x + dx / 2, centre.y + dy / 2};
    path += fmt::format("M{:.1f} {:.1f}L{:.1f} {:.1f}", tip.x - dx, tip.y - dy, tip.x, tip.y);
    for (const double aside : {barb_aside, -barb_aside})
      path += fmt::format("M{:.1f} {:.1f}l{:.1f} {:.1f}", tip.x, tip.y, -barb_back * dx - aside * dy,
                          -barb_back * dy + aside * dx);
  }
  return path.empty() ? "" : svg_with_halo(fmt::format(R"(<path class="arrows" d="{}")", path), 0.7);
}

std::string svg_colour_bar(const ColourMap& map, const Frame& bar) {
  std::vector<Shade> shades(n_shades);
  std::iota(shades.begin(), shades.end(), shade_at(0));
  return svg_image(bar, shades, n_shades, map.scale) + svg_frame_with_axis(bar, map.colour_bar);
}

} // namespace

std::string to_svg(const ColourMap& map) {
  PINNCHECK_ASSERT(count(map.values) % map.n_columns == 0, "{} values in rows of {}", map.values.size(),
                   map.n_columns);
  const int n_rows = count(map.values) / map.n_columns;
  const double pixel_size = full_length / std::min(std::max(map.n_columns, n_rows), print_pixels);
  Axes axes(map.horizontal, map.vertical, pixel_size * map.n_columns, pixel_size * n_rows);
  const Frame bar{.left = axes.frame.left,
                  .top = axes.frame.bottom() + room_below_frame + 6,
                  .width = std::max(full_length, axes.frame.width),
                  .height = 9};
  const double room_beside = bar.width - axes.frame.width;
  axes.frame.left += room_beside / 2;

  std::string body = svg_image(axes.frame, shades_of(map, n_rows), map.n_columns, map.scale) +
                     svg_outline(map, axes) + svg_arrows(map, axes) + axes.svg();
  if (const std::optional<Pair>& point = map.marked_point) {
    const Pixel centre = axes.pixel_of((*point)[0], (*point)[1]);
    body += svg_with_halo(fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="6")", centre.x, centre.y), 1.3);
  }
  return svg_document(axes.figure_width() + room_beside / 2, bar.bottom() + room_below_frame + 4, map.title,
                      body + svg_colour_bar(map, bar));
}

} // namespace pinncheck::plotting
