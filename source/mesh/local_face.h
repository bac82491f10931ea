#pragma once

#include <compare>
#include <vector>

namespace pinncheck::mesh {

/// One of the 2 * dim faces of the unit cell [0, 1]^dim, numbered as in deal.II: on face 2a the coordinate
/// along axis a is 0, and on face 2a + 1 it is 1.
struct LocalFace {
  int number = 0;

  /// The axis that the face is normal to.
  [[nodiscard]] constexpr int axis() const { return number / 2; }
  [[nodiscard]] constexpr bool is_upper() const { return number % 2 == 1; }
  /// The unit coordinate along `axis()` on the face: 0 or 1.
  [[nodiscard]] constexpr int coordinate() const { return number % 2; }
  /// The component along `axis()` of the unit cell's outward normal: -1 or 1.
  [[nodiscard]] constexpr int outward_sign() const { return is_upper() ? 1 : -1; }
  [[nodiscard]] constexpr LocalFace opposite() const { return {number ^ 1}; }
  /// Vertex k of the unit cell lies at the binary digits of k.
  [[nodiscard]] constexpr bool has_vertex(int vertex) const {
    return ((vertex >> axis()) & 1) == coordinate();
  }

  auto operator<=>(const LocalFace&) const = default; // NOLINT(modernize-use-nullptr)
};

/// All faces of the unit cell, by rising number.
inline std::vector<LocalFace> local_faces(int dim) {
  std::vector<LocalFace> faces;
  for (int number = 0; number < 2 * dim; ++number)
    faces.push_back({number});
  return faces;
}

} // namespace pinncheck::mesh
