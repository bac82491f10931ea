#pragma once

#include <array>
#include <string>
#include <vector>

/// The colour scales of the pictures, and PNG images.
namespace pinncheck::plotting {

/// Red, green and blue in sRGB, and opacity, each from 0 to 255. All zeros is transparent.
using Colour = std::array<unsigned char, 4>;

/// Both change evenly in perceived lightness, so that they show no edge that is not in the data.
enum class ColourScale {
  /// From dark violet to light yellow.
  sequential,
  /// From blue through near white to red, for values of either sign with zero in the middle.
  diverging
};

/// The opaque colour at `position`, which runs from 0 to 1 along the scale and is clamped to that.
Colour colour_at(double position, ColourScale scale);

/// One of `n_shades` colours at even distances along a scale, counted from 1; or `transparent`.
using Shade = unsigned char;
constexpr int n_shades = 255;
constexpr Shade transparent = 0;

/// The one nearest to `position`, which is clamped likewise.
Shade shade_at(double position);

/// The bytes of a PNG file. `pixels` holds rows of `width` shades, the top one first. Throws a
/// ComputationError if libpng fails.
std::string to_png(const std::vector<Shade>& pixels, int width, ColourScale scale);

} // namespace pinncheck::plotting
