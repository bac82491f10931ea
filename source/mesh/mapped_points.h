#pragma once

// Points of a subcell or subface in physical space, with the mapping's data there: the geometric half of
// deal.II's FEValues. Expressions, networks and finite element functions are all evaluated on these.

#include "mesh/subcell.h"
#include "numerics/quadrature.h"
#include "numerics/variables.h"

namespace pinncheck::mesh {

/// A tensor grid of points on one subcell or subface. All lists have one entry for each point, in the order
/// of `grid_point`. It points into its coarse mesh, which must outlive it.
struct MappedPoints {
  int dim = 1;
  /// The subcell or subface that the points lie on.
  CellOrFace on = {};
  /// The points in the unit coordinates of the coarse cell.
  Grid grid = {};
  /// In place of `grid`, for `scattered_points`.
  std::vector<Point> unit_points = {};
  /// The ids of the regions that the cell belongs to.
  const std::vector<int>* regions = nullptr;
  /// The cell size h: see the function of this name.
  double longest_edge = 0;
  /// The points in physical space. A coordinate that is constant on a flat face of the boundary is exact.
  std::vector<Point> x = {};
  /// The points at which comparisons such as `x < 0.5` are decided, so that a cell keeps its branch of an
  /// `if` up to its faces. They are `x`, but at least `interface_tolerance` inside the subcell. The points of
  /// a face on the domain's boundary move only along that face. `CoarseMesh::deciding_points` can override
  /// them.
  std::vector<Point> inside = {};
  /// The outward unit normal on a face; empty on a cell.
  std::vector<Point> normal = {};
  /// The quadrature weight times the element of volume or area.
  std::vector<double> JxW = {};
  /// Function i is x_i, with its derivatives by the unit coordinates of the coarse cell, to order 2 or more.
  Jets mapping = {};
  /// Row a * dim + i is the derivative of unit coordinate a by x_i.
  Table inverse_jacobian = {};
  /// For each face of the coarse cell: whether the neighbour across it belongs to other regions.
  std::array<bool, 6> is_interface = {};
  /// True for the copy of points on a periodic face: it keeps the normal of the original, which points into
  /// the copy's cell.
  bool normal_points_inward = false;
  /// Empty in a stationary problem. The mesh knows no time, so it is the caller who sets these.
  std::vector<double> times = {};

  [[nodiscard]] Variables variables() const { return {.space = dim, .has_time = !times.empty()}; }
  /// That of point q, for messages and results; zero if there is none.
  [[nodiscard]] double time(int q) const { return times.empty() ? 0 : times[q]; }
  [[nodiscard]] int size() const { return static_cast<int>(x.size()); }
  /// On a face: the unit normal that points into the cell.
  [[nodiscard]] Point inward_normal(int q) const { return (normal_points_inward ? 1 : -1) * normal[q]; }
  /// A column of the Jacobian: the derivative of x by one unit coordinate.
  [[nodiscard]] Point tangent(int axis, int q) const {
    Point result;
    for (int i = 0; i < dim; ++i)
      result[i] = mapping.row(i, 1 + axis)[q];
    return result;
  }
  /// A row of the inverse Jacobian: the gradient in space of one unit coordinate.
  [[nodiscard]] Point coordinate_gradient(int axis, int q) const {
    Point result;
    for (int i = 0; i < dim; ++i)
      result[i] = inverse_jacobian[axis * dim + i][q];
    return result;
  }
};

/// The same points, all at one time.
inline MappedPoints at_time(MappedPoints points, double time) {
  points.times.assign(points.x.size(), time);
  return points;
}

/// Enough for the Hessians that a residual of second order needs.
constexpr int min_mapping_order = 2;

/// The tensor product of a 1D quadrature on `entity`, with the mapping's derivatives to `mapping_order`, but
/// at least to `min_mapping_order`. `to_physical` needs as many as it is to convert.
MappedPoints mapped_quadrature(const CoarseMesh& coarse_mesh, const CellOrFace& entity,
                               const Quadrature& quadrature, int mapping_order = min_mapping_order);

/// One point of `entity`, given in the unit coordinates of the coarse cell. Its JxW holds no weight.
MappedPoints mapped_point(const CoarseMesh& coarse_mesh, const CellOrFace& entity, const Point& unit_point,
                          int mapping_order = min_mapping_order);

/// Points of a subcell that form no grid, given in the unit coordinates of its coarse cell. They have `x` and
/// `inside`, and no derivatives of the mapping. So they serve for formulas, and for the values of finite
/// element functions.
MappedPoints scattered_points(const CoarseMesh& coarse_mesh, const Subcell& cell,
                              std::vector<Point> unit_points);

/// Converts derivatives by a subcell's coordinates, in which that subcell is [0, 1]^dim, into derivatives in
/// physical space. `subcell_size` is its `Subcell::size`. `jets` must be given at `points`, and their order
/// must not exceed that of `points.mapping`. The result has the shape of `jets`. The method is in
/// to_physical.cpp.
Jets to_physical(const Jets& jets, const MappedPoints& points, double subcell_size);

/// In unit coordinates: how far an interface that the mesh follows may lie from the face of this coarse cell
/// that stands for it.
double interface_tolerance(const CoarseMesh& coarse_mesh, int coarse_cell);

/// For the same symmetric quadrature on one face, seen from its two cells: for each point of `first`, the
/// index of that point in `second`. The face may be periodic.
std::vector<int> matching_points(const MappedPoints& first, const MappedPoints& second);

/// The longest straight distance between adjacent vertices of the coarse cell, times the size of the subcell.
/// A face has the value of its cell.
double longest_edge(const CoarseMesh& coarse_mesh, const CellOrFace& entity);

/// The multilinear map with these first 2^dim vertices, at the points of a grid. On a face, a coordinate that
/// the face's vertices have in common is reproduced exactly.
std::vector<Point> multilinear(const std::array<Point, 8>& vertices, int dim, const Grid& grid);

} // namespace pinncheck::mesh
