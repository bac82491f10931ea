#include "plotting/colours.h"

#include "support/assertions.h"
#include <pinncheck/errors.h>

#include <png.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace pinncheck::plotting {
namespace {

/// A colour in the polar coordinates of the perceptual space Oklab.
struct Oklch {
  /// From 0 for black to 1 for white.
  double lightness = 0;
  /// The distance from grey.
  double chroma = 0;
  double hue_in_degrees = 0;
};

/// One channel of sRGB, from its linear intensity, by the transfer function of that standard. What a screen
/// cannot show is clipped.
unsigned char srgb_byte(double intensity) {
  const double encoded =
      intensity < 0.0031308 ? 12.92 * intensity : 1.055 * std::pow(intensity, 1 / 2.4) - 0.055;
  return static_cast<unsigned char>(std::lround(255 * std::clamp(encoded, 0.0, 1.0)));
}

/// With the matrices of B. Ottosson, A perceptual color space for image processing (2020). They lead from
/// Oklab's axes a and b to the responses l, m and s of the eye's cones, and from those to linear sRGB.
Colour to_srgb(const Oklch& colour) {
  const double hue = colour.hue_in_degrees * std::numbers::pi / 180;
  const double a = colour.chroma * std::cos(hue);
  const double b = colour.chroma * std::sin(hue);
  const double l = std::pow(colour.lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
  const double m = std::pow(colour.lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
  const double s = std::pow(colour.lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
  return {srgb_byte(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
          srgb_byte(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
          srgb_byte(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s), 255};
}

} // namespace

// The numbers are a matter of taste. What counts is that lightness is linear in the position, or in the
// distance from the middle.
Colour colour_at(double position, ColourScale scale) {
  const double t = std::clamp(position, 0.0, 1.0);
  if (scale == ColourScale::sequential)
    return to_srgb(
        {.lightness = 0.29 + 0.63 * t, .chroma = 0.09 + 0.09 * t * t * t, .hue_in_degrees = 310 - 205 * t});
  constexpr double blue = 258;
  constexpr double red = 28;
  const double from_middle = std::abs(2 * t - 1);
  return to_srgb({.lightness = 0.97 - 0.52 * from_middle,
                  .chroma = 0.16 * from_middle,
                  .hue_in_degrees = t < 0.5 ? blue : red});
}

Shade shade_at(double position) {
  return static_cast<Shade>(1 + std::lround((n_shades - 1) * std::clamp(position, 0.0, 1.0)));
}

std::string to_png(const std::vector<Shade>& pixels, int width, ColourScale scale) {
  PINNCHECK_ASSERT(width > 0 && pixels.size() % width == 0, "{} pixels in rows of {}", pixels.size(), width);
  std::array<Colour, n_shades + 1> palette{};
  for (int shade = 1; shade <= n_shades; ++shade)
    palette[shade] = colour_at((shade - 1.0) / (n_shades - 1), scale);
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.format = PNG_FORMAT_RGBA_COLORMAP;
  image.colormap_entries = palette.size();
  image.width = width;
  image.height = pixels.size() / width;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, palette.data()) == 0)
    throw ComputationError("a picture could not be encoded.");
  bytes.resize(size);
  return bytes;
}

} // namespace pinncheck::plotting
