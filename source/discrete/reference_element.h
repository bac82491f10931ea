#pragma once

// Lagrange elements and quadrature on the reference cells of mesh/cell_shape.h: P_k on a simplex, and Q_k on
// a line, a square or a cube.

#include "numerics/jets.h"
#include "numerics/point.h"

#include <array>

namespace pinncheck::discrete {

struct Shape {
  /// It is zero for the face of an interval.
  int dim = 1;
  bool is_simplex = false;
  /// Whether its mesh has simplices, whose nodes it must then share on their common faces.
  bool meets_simplices = false;
};

using NodeIndex = std::array<int, 3>;

/// The nodes of one degree, as whole multiples of 1 / degree along each axis. The first axis runs fastest, so
/// those of degree 1 are the corners in their order.
std::vector<NodeIndex> node_indices(const Shape& shape, int degree);

/// Where those nodes lie: evenly in a mesh with simplices, and else at Gauss-Lobatto points, which keep a
/// high degree well conditioned. The one node of degree 0 is the centroid.
std::vector<Point> node_positions(const Shape& shape, int degree);

/// The shape function of each node at some points, with derivatives to `order`, which is at most 2.
Jets shape_functions(const Shape& shape, int degree, const std::vector<Point>& points, int order);

struct WeightedPoints {
  std::vector<Point> points;
  std::vector<double> weights;
};

/// Gauss quadrature with `n` points along each axis. On a simplex it is collapsed, and exact to degree 2 n -
/// dim.
WeightedPoints quadrature_on(const Shape& shape, int n);

} // namespace pinncheck::discrete
