#pragma once

#include "enclosure/enclosed_polynomial.h"

namespace pinncheck::enclosure {

using ModelVector = std::array<TaylorModel, 3>;

ModelVector cross(const ModelVector& a, const ModelVector& b);
TaylorModel dot(const ModelVector& a, const ModelVector& b);

/// A patch, by Taylor models in its own coordinates, each from -1 to 1.
struct EnclosedGeometry { // NOLINT(bugprone-exception-escape): as for TaylorModel
  mesh::CellOrFace on;
  const std::vector<int>* regions = nullptr;
  /// The number of those coordinates, and the order of the models.
  int variables = 0;
  int order = 0;
  ModelVector x = {};
  /// The derivatives of `x` by the box's coordinates. Unit vectors fill in for the missing dimensions.
  std::array<ModelVector, 3> tangents = {};
  /// On a side: the outward unit normal.
  ModelVector normal = {};
  /// The element of volume, or on a side that of area, in the box's coordinates.
  TaylorModel stretch = {};
  /// The values of the symbols `given(k)`.
  std::vector<TaylorModel> given = {};

  /// The patch's volume or area is the mean of this.
  [[nodiscard]] TaylorModel measure() const { return std::pow(on.cell.size, variables) * stretch; }
};

/// Encloses patches of the true domain. The boxes' maps are polynomials, so the models are widened by a
/// proven bound on how far those lie from each circle and sphere, whose normals are the exact ones.
class GeometryEncloser {
public:
  GeometryEncloser(const mesh::CoarseMesh& coarse_mesh, int order);

  EnclosedGeometry operator()(const mesh::CellOrFace& patch) const;
  /// Any frame in a box, with no normal and no `stretch`.
  EnclosedGeometry operator()(int box, const Frame& frame) const;

private:
  const mesh::CoarseMesh& coarse_mesh_;
  int order_;
  /// How far a point of the true domain may lie from its image under a box's map.
  double slack_ = 0;
};

Interval volume_of(const mesh::CoarseMesh& coarse_mesh);

} // namespace pinncheck::enclosure
