#pragma once

#include <vector>

/// Quadrature on the unit interval, and the Legendre polynomials. Cells use tensor products of both.
///
/// A quadrature may have up to 33 points. Each family is computed once, on first use by any thread, and the
/// references stay valid.
namespace pinncheck::inline numerics {

/// The integral of f over [0, 1] is about the sum of weights[q] f(nodes[q]). The nodes rise.
struct Quadrature {
  std::vector<double> nodes;
  std::vector<double> weights;
};

/// Gauss-Legendre, with n >= 1 points. It is exact to degree 2n - 1.
const Quadrature& gauss(int n_points);

/// Gauss-Lobatto with n >= 2 points, but with its two end nodes moved inward by 1e-5. Use it to notice a jump
/// near the boundary of a cell, which all Gauss quadratures miss alike, without evaluating a singularity on
/// that boundary. It is exact to degree n - 1, and nearly so to degree 2n - 3.
const Quadrature& inset_lobatto(int n_points);

/// The composite trapezoidal quadrature, with n >= 2 equally spaced nodes that include both ends. Most
/// callers want only its nodes.
const Quadrature& uniform(int n_points);

/// One point off the centre, where two formulas are unlikely to agree, or one to vanish, by symmetry or by
/// chance.
const Quadrature& off_centre();

/// The Legendre polynomials P_0, ..., P_degree of the interval [0, 1] at `t`, each differentiated
/// `derivative_order` times by t. They are scaled so that P_k(1) = 1. Then |P_k| <= 1 on the interval, and
/// the integral of P_k^2 is 1 / (2k + 1).
///
/// The result takes over the memory of `storage`. In a loop, move the last result in to save an allocation.
std::vector<double> legendre(int degree, int derivative_order, double t, std::vector<double> storage = {});

} // namespace pinncheck::inline numerics
