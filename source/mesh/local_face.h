#pragma once

// The numbering of the vertices and faces of the unit cell [0, 1]^dim. It is that of deal.II.

#include <compare>
#include <utility>
#include <vector>

namespace pinncheck::mesh {

/// The coordinate of a vertex of the unit cell along an axis: binary digit `axis` of the vertex's number.
constexpr int vertex_coordinate(int vertex, int axis) {
  return (vertex >> axis) & 1;
}

/// One of the 2 * dim faces of the unit cell. On face 2a the coordinate along axis a is 0, and on face 2a + 1
/// it is 1.
struct LocalFace {
  int number = 0;

  /// Whether a cell of this dimension has such a face.
  [[nodiscard]] constexpr bool exists_in(int dim) const { return 0 <= number && number < 2 * dim; }
  /// The axis that the face is normal to.
  [[nodiscard]] constexpr int axis() const { return number / 2; }
  [[nodiscard]] constexpr bool is_upper() const { return number % 2 == 1; }
  /// The unit coordinate along `axis()` on the face: 0 or 1.
  [[nodiscard]] constexpr int coordinate() const { return number % 2; }
  /// The component along `axis()` of the unit cell's outward normal: -1 or 1.
  [[nodiscard]] constexpr int outward_sign() const { return is_upper() ? 1 : -1; }
  [[nodiscard]] constexpr LocalFace opposite() const { return {number ^ 1}; }
  /// Whether this vertex of the unit cell, from 0 to 2^dim - 1, lies on the face.
  [[nodiscard]] constexpr bool has_vertex(int vertex) const {
    return vertex_coordinate(vertex, axis()) == coordinate();
  }

  auto operator<=>(const LocalFace&) const = default; // NOLINT(modernize-use-nullptr)
};

/// All faces of the unit cell, by rising number. It allocates, so an inner loop should count instead.
inline std::vector<LocalFace> local_faces(int dim) {
  std::vector<LocalFace> faces;
  for (int number = 0; number < 2 * dim; ++number)
    faces.push_back({number});
  return faces;
}

/// The four edges of a face of the unit cube, each as its two vertices in rising order.
inline std::vector<std::pair<int, int>> edges_of(LocalFace face) {
  std::vector<std::pair<int, int>> edges;
  for (int from = 0; from < 8; ++from)
    for (int axis = 0; axis < 3; ++axis)
      if (face.has_vertex(from) && axis != face.axis() && vertex_coordinate(from, axis) == 0)
        edges.emplace_back(from, from + (1 << axis));
  return edges;
}

} // namespace pinncheck::mesh
