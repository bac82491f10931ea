#pragma once

#include <vector>

namespace pinncheck::inline numerics {

/// A quadrature rule on [0, 1], with rising nodes.
struct Quadrature {
  std::vector<double> nodes;
  std::vector<double> weights;
};

/// Exact to degree 2 `points` - 1.
const Quadrature& gauss(int points);

/// Gauss-Lobatto with its two ends moved slightly inward. It sees a jump near the rim of a cell, which all
/// Gauss rules miss alike, and yet avoids a pole on the rim. Nearly exact to degree 2 `points` - 3.
const Quadrature& inset_lobatto(int points);

/// Equally spaced nodes with both ends, and the trapezoid rule's weights.
const Quadrature& uniform(int points);

/// The Legendre polynomials on [0, 1] up to `degree`, or their derivatives of one order, at `t`.
/// The result takes over the memory of `room`.
std::vector<double> legendre(int degree, int derivative, double t, std::vector<double> room = {});

} // namespace pinncheck::inline numerics
