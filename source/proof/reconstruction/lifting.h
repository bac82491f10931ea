#pragma once

/// Extends a function from some faces of the coarse mesh into the domain, with explicit bounds.
///
/// Theorem. Let G be a union of closed faces of coarse cells. Let m be continuous on G, with |m| <= M, and
/// with a derivative of at most D by each unit coordinate along each face. For any width h in (0, 1/2], there
/// is a continuous z on the domain that equals m on G, and satisfies, for each unit coordinate t,
///   |z| <= a M,      |dz/dt| <= b D + c M / h,
/// where (a, b, c) is (1, 0, 1), (3, 1, 2) and (8, 3, 5) for d = 1, 2 and 3. Within a coarse cell, z vanishes
/// except where each coordinate that is fixed on one of the cell's vertices, edges or faces in G lies within
/// h of its value there.

namespace pinncheck::proof {

/// Bounds on the supremum of a function, on that of its derivative by any unit coordinate, and on that of its
/// time derivative.
struct W1InfinityBound {
  double value = 0;
  double derivative = 0;
  double rate = 0;
};

/// For the sum of two functions, rounded up; and for either of the two.
W1InfinityBound operator+(const W1InfinityBound& a, const W1InfinityBound& b);
W1InfinityBound larger(const W1InfinityBound& a, const W1InfinityBound& b);

/// The largest width: with it, what comes from opposite faces of a cell does not overlap.
constexpr double max_lifting_width = 0.5;

/// The bounds on z, given M and D as `data`, and h as `width`.
W1InfinityBound bound_lifting(const W1InfinityBound& data, double width, int dim);

} // namespace pinncheck::proof
