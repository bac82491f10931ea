#include "numerics/point.h"

#include <fmt/format.h>

namespace pinncheck::inline numerics {

std::string describe(const Point& point, int dim) {
  std::array<double, 3> shown{};
  // Mesh generators leave noise such as 1e-13 in a coordinate that is meant to be zero.
  for (int i = 0; i < dim; ++i)
    shown[i] = std::abs(point[i]) <= 1e-9 * length(point) ? 0.0 : point[i];
  return fmt::format("({:.5g})", fmt::join(shown.begin(), shown.begin() + dim, ", "));
}

} // namespace pinncheck::inline numerics
