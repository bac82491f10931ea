#include "report/colours.h"

#include "support/errors.h"
#include <algorithm>
#include <cmath>
#include <numbers>
#include <png.h>

namespace pinncheck::report {
namespace {

/// With the matrices of B. Ottosson, A perceptual color space for image processing (2020). `hue` is in
/// degrees.
Colour from_oklab(double lightness, double chroma, double hue) {
  const double a = chroma * std::cos(hue * std::numbers::pi / 180);
  const double b = chroma * std::sin(hue * std::numbers::pi / 180);
  const double l = std::pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
  const double m = std::pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
  const double s = std::pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
  const auto byte = [](double light) {
    return static_cast<unsigned char>(std::lround(
        255 *
        std::clamp(light < 0.0031308 ? 12.92 * light : 1.055 * std::pow(light, 1 / 2.4) - 0.055, 0.0, 1.0)));
  };
  return {byte(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
          byte(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
          byte(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s), 255};
}

} // namespace

Colour colour_at(double share, bool diverges) {
  share = std::clamp(share, 0.0, 1.0);
  if (!diverges)
    return from_oklab(0.29 + 0.63 * share, 0.09 + 0.09 * share * share * share, 310 - 205 * share);
  const double size = std::abs(2 * share - 1);
  return from_oklab(0.97 - 0.52 * size, 0.16 * size, share < 0.5 ? 258 : 28);
}

std::string to_png(const std::vector<Colour>& pixels, int width) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.format = PNG_FORMAT_RGBA;
  image.width = width;
  image.height = pixels.size() / width;
  png_alloc_size_t size = 8 * pixels.size() + 1000;
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr) == 0)
    throw ComputationError("a picture could not be encoded.");
  bytes.resize(size);
  return bytes;
}

} // namespace pinncheck::report
