#include "discrete/reference_element.h"

#include "numerics/quadrature.h"
#include "support/containers.h"

namespace pinncheck::discrete {
namespace {

std::vector<double> nodes_on_line(const Shape& shape, int degree) {
  if (degree == 0)
    return {shape.is_simplex ? 1.0 / (shape.dim + 1) : 0.5};
  std::vector<double> nodes =
      (shape.is_simplex || shape.meets_simplices ? uniform(degree + 1) : inset_lobatto(degree + 1)).nodes;
  nodes.front() = 0;
  nodes.back() = 1;
  return nodes;
}

/// constant + dot(gradient, x)
struct AffineFactor {
  double constant = 0;
  Point gradient = {};
};

/// A shape function is a product of affine functions, each of which is 1 at its node and 0 on a line of
/// others.
std::vector<AffineFactor> factors_of(const Shape& shape, int degree, const NodeIndex& node,
                                     const std::vector<double>& line) {
  std::vector<AffineFactor> factors;
  for (int axis = 0; axis < shape.dim; ++axis)
    for (int other = 0; other <= degree; ++other) {
      if (shape.is_simplex ? other >= node[axis] : other == node[axis])
        continue;
      const double distance = line[node[axis]] - line[other];
      AffineFactor& factor = factors.emplace_back(AffineFactor{.constant = -line[other] / distance});
      factor.gradient[axis] = 1 / distance;
    }
  // The same in the last barycentric coordinate, 1 - x - y - z.
  const int last = shape.is_simplex ? degree - node[0] - node[1] - node[2] : 0;
  for (int other = 0; other < last; ++other) {
    const double distance = line[last] - line[other];
    factors.push_back({(1 - line[other]) / distance, (-1 / distance) * Point(1, 1, 1)});
  }
  return factors;
}

} // namespace

std::vector<NodeIndex> node_indices(const Shape& shape, int degree) {
  std::vector<NodeIndex> nodes;
  for (int k = 0; k <= (shape.dim > 2 ? degree : 0); ++k)
    for (int j = 0; j <= (shape.dim > 1 ? degree : 0); ++j)
      for (int i = 0; i <= (shape.dim > 0 ? degree : 0); ++i)
        if (!shape.is_simplex || i + j + k <= degree)
          nodes.push_back({i, j, k});
  return nodes;
}

std::vector<Point> node_positions(const Shape& shape, int degree) {
  const std::vector<double> line = nodes_on_line(shape, degree);
  std::vector<Point> positions;
  for (const NodeIndex& node : node_indices(shape, degree)) {
    Point& position = positions.emplace_back();
    for (int axis = 0; axis < shape.dim; ++axis)
      position[axis] = line[node[axis]];
  }
  return positions;
}

Jets shape_functions(const Shape& shape, int degree, const std::vector<Point>& points, int order) {
  const std::vector<NodeIndex> nodes = node_indices(shape, degree);
  const std::vector<double> line = nodes_on_line(shape, degree);
  const std::vector<Partial> partials = partials_up_to(shape.dim, order);
  Jets jets = Jets::zero(shape.dim, order, count(nodes), count(points));
  for (int i = 0; i < count(nodes); ++i) {
    std::fill_n(jets.row(i), points.size(), 1.0);
    for (const AffineFactor& factor : factors_of(shape, degree, nodes[i], line))
      for (int q = 0; q < count(points); ++q) {
        const double value = factor.constant + dot(factor.gradient, points[q]);
        // The product rule, from the highest derivative down, as each needs the lower ones unchanged.
        for (int k = count(partials) - 1; k >= 0; --k) {
          const Partial& axes = partials[k];
          double& entry = jets.row(i, k)[q];
          entry *= value;
          if (axes.size() == 1)
            entry += factor.gradient[axes[0]] * jets.row(i)[q];
          if (axes.size() == 2)
            entry += factor.gradient[axes[0]] * jets.row(i, 1 + axes[1])[q] +
                     factor.gradient[axes[1]] * jets.row(i, 1 + axes[0])[q];
        }
      }
  }
  return jets;
}

// Duffy's map takes the cube to the simplex: each coordinate is a fraction of what the earlier ones leave.
WeightedPoints quadrature_on(const Shape& shape, int n) {
  const Quadrature& line = gauss(n);
  WeightedPoints rule;
  for (const NodeIndex& index : node_indices({shape.dim, false}, n - 1)) {
    Point& point = rule.points.emplace_back();
    double& weight = rule.weights.emplace_back(1);
    double left = 1;
    for (int axis = 0; axis < shape.dim; ++axis) {
      point[axis] = left * line.nodes[index[axis]];
      weight *= left * line.weights[index[axis]];
      if (shape.is_simplex)
        left -= point[axis];
    }
  }
  return rule;
}

} // namespace pinncheck::discrete
