#pragma once

#include <array>
#include <string>
#include <vector>

/// The colour scales of the pictures, and PNG images.
namespace pinncheck::report {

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

/// The bytes of a PNG file. `pixels` holds rows of `width` colours, the top one first. Throws a
/// ComputationError if libpng fails.
std::string to_png(const std::vector<Colour>& pixels, int width);

} // namespace pinncheck::report
