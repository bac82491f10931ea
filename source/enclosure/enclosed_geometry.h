#pragma once

#include "enclosure/enclosed_polynomial.h"
#include "enclosure/mapping_error.h"
#include "enclosure/prism.h"
#include "numerics/vector_algebra.h"

/// The geometry of a subcell or subface as Taylor models: for proofs, what `mesh::MappedPoints` is for
/// quadrature.
namespace pinncheck::enclosure {

using ModelVector = std::array<TaylorModel, 3>;

/// Models of a coarse cell's mapping on one subcell or subface. Their variables are the unit coordinates
/// along which it extends, each shifted and scaled to [-1, 1]: see `Frame`.
struct EnclosedGeometry { // NOLINT(bugprone-exception-escape): as for TaylorModel
  mesh::CellOrFace on;
  /// The ids of the regions that the cell belongs to. It points into the mesh.
  const std::vector<int>* regions = nullptr;
  /// The number of the models' variables: dim on a subcell, and dim - 1 on a subface. A span of time adds
  /// one, the last.
  int variables = 0;
  /// The order of the models.
  int order = 0;
  /// The position in space.
  ModelVector x = {};
  /// Entry [a][i] is the derivative of x_i by the coarse cell's unit coordinate a. Beyond the dimension, they
  /// are unit vectors, so that formulas with cross products hold in 1D and 2D too.
  std::array<ModelVector, 3> tangents = {};
  /// On a subface: the unit normal that points out of the cell.
  ModelVector normal = {};
  /// The Jacobian determinant, or on a subface the element of area, by the coarse cell's unit coordinates.
  TaylorModel stretch = {};
  /// Further functions on this subcell, which the caller supplies. A formula reads entry k as `given(k)`.
  std::vector<TaylorModel> given = {};
  /// If no span is given, nothing is known of it.
  TaylorModel time = Interval::whole();
  std::optional<Subspan> during = {};

  /// The weight of integrals: that of f over the prism is the mean of f * measure() over the cube. At an
  /// instant it is an integral in space alone.
  [[nodiscard]] TaylorModel measure() const;
  /// The same without the factor for the duration.
  [[nodiscard]] TaylorModel measure_in_space() const;
};

/// Encloses the mappings of the exact domain: it widens the models of the stored ones by their
/// `MappingError`. On a circle, a sphere or a face with an `axis_normal`, the normal is the exact one.
///
/// ASSUMED: the Jacobian determinant is positive. `mesh::make_coarse_mesh` checks that on a grid of points
/// only.
class GeometryEncloser {
public:
  /// The models have this order. It encloses every curved face once, so keep it for many subcells. The mesh
  /// must outlive it and its results. Threads may share it.
  GeometryEncloser(const mesh::CoarseMesh& coarse_mesh, int order);
  /// With a given error. A zero one encloses the stored mappings, and not the exact domain.
  GeometryEncloser(const mesh::CoarseMesh& coarse_mesh, int order, const MappingError& error)
      : coarse_mesh_(coarse_mesh), order_(order), error_(error) {}

  EnclosedGeometry operator()(const mesh::CellOrFace& subcell) const;
  /// The models may have three variables at most.
  EnclosedGeometry operator()(const Prism& prism) const;
  /// On any frame of a coarse cell, such as an edge or a vertex. It leaves `normal` and `stretch` zero, and
  /// `on` is the whole coarse cell.
  EnclosedGeometry operator()(int coarse_cell, Frame frame, const std::optional<Subspan>& during = {}) const;

private:
  /// Completes the models on the frame of `subcell`.
  [[nodiscard]] EnclosedGeometry on_subcell(const mesh::CellOrFace& subcell, EnclosedGeometry geometry) const;

  const mesh::CoarseMesh& coarse_mesh_;
  int order_;
  MappingError error_;
};

/// The outward normal of a face on the boundary, if that is flat and exactly normal to an axis.
std::optional<Point> axis_normal(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& face);

/// Holds the length, area or volume of the exact domain.
Interval volume_of(const mesh::CoarseMesh& coarse_mesh);

} // namespace pinncheck::enclosure
