#pragma once

/// Follows the solutions of e' = J(t) e + R(t), where J is known only as a Taylor model and R only by its
/// size. A bound by the norm of J would grow exponentially even for an oscillator; an ellipsoid turns with
/// the solutions.
///
/// Theorem. Let e start a span of length h in the ellipsoid {Q^(1/2) x : |x| <= 1}, with |e| <= l; the root
/// of the trace of Q is such an l. Let |J| <= L and |R| <= r, and let the fundamental matrix over the span
/// lie within eta of a matrix P. Then for any p > 0, e ends in the ellipsoid of
///   (1 + 1 / p) P Q P^T + (1 + p) delta^2 I,      delta = eta l + exp(L h) h r.
/// If the symmetric part of J is at most mu >= 0, as it is for mu = L, then all through the span
///   |e| <= exp(mu h) (l + h r).

#include "numerics/table.h"
#include "numerics/taylor_model.h"

namespace pinncheck::proof {

/// Models in one variable, which runs over the span, row by row.
using ModelMatrix = std::vector<TaylorModel>;

/// L.
double norm_of(const ModelMatrix& matrix);

class Ellipsoid {
public:
  /// The origin alone.
  explicit Ellipsoid(int n) : shape_(n, n) {}

  /// At least the largest |e|.
  [[nodiscard]] double radius() const;

  /// Adds a ball.
  void widen(double by);

  /// Moves over one span, and returns the second claim's bound. If L h > 1, the ellipsoid becomes the ball of
  /// that radius.
  double advance(const ModelMatrix& jacobian, const Interval& duration, double residual);

private:
  /// Makes it hold the sum of the ellipsoid of any symmetric matrix within `shape`, and of a ball.
  void assign(const BasicTable<Interval>& shape, double ball);

  /// Q. It is symmetric and positive semidefinite, or not finite.
  Table shape_;
  /// The bound on |e| by the second claim. It may be less than the root of the trace.
  double length_ = 0;
};

} // namespace pinncheck::proof
