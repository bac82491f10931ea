#pragma once

#include <array>
#include <string>
#include <vector>

namespace pinncheck::report {

/// Red, green, blue and opacity.
using Colour = std::array<unsigned char, 4>;

/// The colour at `share`, from 0 to 1, of a scale that is even in the perceptual space Oklab. The plain scale
/// rises in lightness from violet to yellow. The diverging one runs from blue through near white to red.
Colour colour_at(double share, bool diverges);

/// A PNG file, from the rows of pixels, the top one first.
std::string to_png(const std::vector<Colour>& pixels, int width);

} // namespace pinncheck::report
